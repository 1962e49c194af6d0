"""Facts about packages that do not fit: a name is missing across their boundary, or an import fails there."""

import re
from collections.abc import Iterator
from itertools import groupby, takewhile

from crashlab.model import Environment, Fact, Frame, distribution_of
from crashlab.model.stack import Stack, describe

from . import facts
from .missing_names import MODULE, Missing, asked_for, is_known_library, is_standard

_IMPORT = re.compile(r"^(?:from \S+ )?import |\b(?:import_module|_gcd_import|__import__)\(")
# Families that are released together and only work within one major version.
_FAMILIES = ("langchain", "langgraph", "llama-index", "autogen", "pydantic-ai", "opentelemetry")


def skew_facts(stack: Stack, environment: Environment) -> Iterator[Fact]:
    yield from _name_facts(stack, environment)
    yield from _import_facts(stack, environment)


def _import_facts(stack: Stack, environment: Environment) -> Iterator[Fact]:
    """`stack.library-fails-on-import` when one library's top-level code fails inside another library."""
    frames = [frame for frame in stack.frames if not frame.file.startswith("<frozen ")]
    start = max((index for index, frame in enumerate(frames) if frame.function == "<module>"), default=0)
    # A module that nothing imports is a program, such as a server's __main__.
    if not start or not stack.gapless or not _IMPORT.search(frames[start - 1].code):
        return
    below = [frame for frame in frames[start:] if frame.owner.origin != "stdlib"]
    if not below or below[0] is not frames[start] or any(frame.owner.origin == "user" for frame in below):
        return
    caller, provider = below[0].owner.package, below[-1].owner.package
    if caller and provider and caller != provider:
        details = _sides(caller, provider, environment)
        text = (
            f"Importing {details['caller_release']} runs {describe(below[0])}, which fails inside "
            f"{details['provider_release']} with none of your code between"
        )
        yield facts.LIBRARY_FAILS_ON_IMPORT.seen(text, **details)


def _name_facts(stack: Stack, environment: Environment) -> Iterator[Fact]:
    """`stack.library-lacks-name` when a library asked, `stack.app-lacks-name` when the user's code did."""
    missing, askers = asked_for(stack)
    if missing is None:
        yield from (name.ruled_out() for name in (facts.LIBRARY_LACKS_NAME, facts.APP_LACKS_NAME))
        module = MODULE.search(stack.raised.message)
        if module and not module[2] and is_known_library(module[1], None):
            text = f"{module[1]} comes from the package {distribution_of(module[1])}"
            yield facts.PACKAGE_MISSING.seen(text)
        return
    yield facts.PACKAGE_MISSING.ruled_out()
    if missing.provider or (askers and askers[-1].owner.package):
        yield facts.PACKAGE_INVOLVED.seen(f"A package asks for {missing.what}, or should have it")
    if not askers:
        return
    caller = askers[-1].owner.package
    name, other = facts.LIBRARY_LACKS_NAME, facts.APP_LACKS_NAME
    if caller is None:
        name, other = other, name
    yield other.ruled_out()
    if caller is not None and caller == missing.provider:
        yield name.ruled_out()
    elif caller is not None and missing.kind and not _is_importing(askers):
        yield name.ruled_out()
        if not is_standard(missing.kind) and not _is_own(missing, askers[-1]):
            details = _details(caller, missing, environment) | {"kind": missing.kind}
            text = f"{details['caller_release']} asks for {missing.what} in {describe(askers[-1])}"
            yield facts.OBJECT_LACKS_ATTRIBUTE.seen(text, **details)
    elif missing.certain:
        details = _details(caller, missing, environment)
        who = details.get("caller_release") or _own_code(askers)
        text = f"{who} asks for {missing.what} in {describe(askers[-1])}"
        if missing.provider:
            text += f"; {details['provider_release']} does not have it"
        yield name.seen(text, **details)


def _own_code(askers: list[Frame]) -> str:
    """A library in a checkout looks like the user's code, so an imported file goes by its name.

    So does one whose path was shortened, which may have been in site-packages.
    """
    if askers[-1].file == askers[0].file and not re.search(r"\.\.\.|…", askers[-1].file):
        return "Your code"
    *folders, name = askers[-1].owner.path.split("/")
    return f"{folders[-1]}/{name}" if folders and name == "__init__.py" else name


def _is_importing(frames: list[Frame]) -> bool:
    """Whether a library's top-level code is running, where no object of the app's has come yet."""
    below = takewhile(lambda frame: frame.owner.origin != "user", reversed(frames))
    return any(f.function == "<module>" and not f.file.endswith("__main__.py") for f in below)


def _is_own(missing: Missing, asker: Frame) -> bool:
    """Whether the object is the asker's `self`, which nobody passed to it."""
    return bool(re.search(rf"\bself\.{missing.what.rpartition('.')[2]}\b|\bgetattr\(self,", asker.code))


def skew_values(stack: Stack, environment: Environment) -> dict[str, str]:
    """The same names as placeholders, also where the traceback cannot establish the fact."""
    missing, askers = asked_for(stack)
    values = _details(askers[-1].owner.package if askers else None, missing, environment) if missing else {}
    if missing and askers:
        values["asker"] = values.get("caller_release") or _own_code(askers)
    if module := MODULE.search(stack.raised.message):
        values["distribution"] = distribution_of(module[1])
    packages = (frame.owner.package for frame in reversed(stack.frames) if frame.owner.origin != "stdlib")
    innermost = takewhile(bool, (package for package, _ in groupby(packages)))
    for role, package in zip(("library", "outer_library"), innermost if stack.gapless else (), strict=False):
        values |= {role: str(package), f"{role}_release": environment.release(str(package))}
    return values


def _details(caller: str | None, missing: Missing, environment: Environment) -> dict[str, str]:
    details = {"missing": missing.what} | _sides(caller, missing.provider, environment)
    provider = missing.provider
    # Within a family, private names are shared on purpose, and either side may be the one that is behind.
    if caller and provider and re.search(r"\._[a-z]", missing.what) and not _are_family(caller, provider):
        details["move"] = f"Upgrade {caller}: it relies on a private name, which {provider} is free to drop."
    return details


def _sides(caller: str | None, provider: str | None, environment: Environment) -> dict[str, str]:
    details: dict[str, str] = {}
    for role, package in (("caller", caller), ("provider", provider)):
        if package:
            details |= {role: package, f"{role}_release": environment.release(package)}
    if caller and provider:
        both = f"Upgrade both in one command, as either may be behind: `pip install -U {caller} {provider}`."
        details["move"] = _side_to_move(caller, provider, environment) or both
    return details


def _are_family(caller: str, provider: str) -> bool:
    return any(caller.startswith(family) and provider.startswith(family) for family in _FAMILIES)


def _side_to_move(caller: str, provider: str, environment: Environment) -> str | None:
    versions = [environment.packages.get(package) for package in (caller, provider)]
    if versions[0] is None or versions[1] is None:
        return None
    if not _are_family(caller, provider):
        return None
    # These count their releases apart from their families.
    if re.search("checkpoint|community|instrumentation|semantic|util|workflows", f"{caller} {provider}"):
        return None
    majors = [re.split(r"\D", version.value)[0] for version in versions if version]
    if majors[0] == majors[1] or not all(majors):
        return None
    older, newer = (caller, provider) if int(majors[0]) < int(majors[1]) else (provider, caller)
    behind, ahead = environment.release(older), environment.release(newer)
    return f"Upgrade {older}: {behind} is a major version behind {ahead}."
