"""A module or a name that is asked of the project's own package, which does not have it."""

import re
from itertools import chain

from crashlab.model import Hypothesis, distribution_of, owner_of
from crashlab.packages.missing_names import MODULE, MODULE_ATTRIBUTE, NAME

from .error import Error
from .files import Files
from .imports import home_of
from .spelling import nearest

_DYNAMIC = re.compile(r"import \*|__getattr__|globals\(\)|setattr\(")


def read(error: Error) -> Hypothesis | None:
    if error.name not in ("ImportError", "ModuleNotFoundError", "AttributeError"):
        return None
    found = (
        MODULE.search(error.message) or NAME.search(error.message) or MODULE_ATTRIBUTE.search(error.message)
    )
    files = error.files if found else None
    if not (found and files and files.is_whole):
        return None
    if found.re is MODULE:
        parent, _, name = found[1].rpartition(".")
        return _no_module(error, files, parent, name) if parent else None
    if found.re is MODULE_ATTRIBUTE:
        return _no_name(error, files, found[1], found[2], _file_of(files, found[1]))
    if not found[3] or owner_of(found[3]).origin != "user":
        return None
    return _no_name(error, files, found[2], found[1], next(iter(files.ending_like(found[3])), None))


def _stem(files: Files, module: str) -> str | None:
    home = home_of(files, module.partition(".")[0])
    return None if home is None else f"{home}/{module.replace('.', '/')}".lstrip("/")


def _file_of(files: Files, module: str) -> str | None:
    stem = _stem(files, module)
    return next((name for name in (f"{stem}.py", f"{stem}/__init__.py") if name in files.names), None)


def _is_a_packages_too(error: Error, module: str) -> bool:
    """Whether the project's folder may only be hiding the package that was meant."""
    top = module.partition(".")[0]
    is_asked_by_library = any(frame.owner.package for frame in error.raised.frames[-1:])
    return is_asked_by_library or distribution_of(top) in error.case.environment.packages


def _no_module(error: Error, files: Files, parent: str, name: str) -> Hypothesis | None:
    stem = _stem(files, parent)
    if stem is None or _is_a_packages_too(error, parent):
        return None
    if file := _file_of(files, f"{parent}.{name}"):
        return _left_out(error, files, parent, file)
    if f"{stem}.py" in files.names and "." in parent:
        title = f"{error.caller} takes {stem}.py for a package, with a module `{name}` in it"
        return error.answer("import", title, "It is a single file.", f"Write `from {parent} import {name}`.")
    inside = [each[len(stem) + 1 :] for each in files.names if each.startswith(f"{stem}/")]
    if not inside or any(each.startswith((f"{name}/", f"{name}.")) for each in inside):
        return None
    elsewhere = (
        next((each for each in files.ending_like(f"{name}.py") if each != error.sites[-1].line.file), "")
        if error.sites
        else ""
    )
    meant = nearest(name, (re.split(r"[/.]", each)[0] for each in inside))
    return error.answer(
        "import",
        f"{error.caller} imports {parent}.{name}, but the project has no {stem}/{name}.py",
        "The file was moved, renamed or never committed.",
        f"If `{meant}` is meant, import that." if meant else "",
        f"If {elsewhere} is meant, import it from there." if elsewhere else "",
        f"Otherwise add {stem}/{name}.py, and check that git does not ignore it.",
        # At the top, the project's folder may be hiding an installed package.
        doubt=""
        if "." in parent or meant
        else f"If `{parent}` is meant to be an installed package, rename {stem}.",
    )


def _left_out(error: Error, files: Files, parent: str, file: str) -> Hypothesis | None:
    """An installed script found the package, so what lacks the module is the installed copy."""
    if not any(re.search(r"/(bin|Scripts)/", frame.owner.path) for frame in error.stack.frames[:1]):
        return None
    listing = rf"""packages *= *\[ *["']{re.escape(parent)}["'] *\]"""
    builds = (line for name in ("setup.py", "pyproject.toml") for line in files.lines(name))
    line = next((each for each in builds if re.search(listing, each.text)), None)
    return error.answer(
        "import",
        f"The installed copy of {parent} lacks {file}"
        + (f", as {line} packs only the top folder" if line else ""),
        "The project has it, but the program runs from what was installed.",
        f"List the subpackages at {line}, or have them found." if line else "",
        "Install the project again.",
        at=line,
        doubt="" if line else "See whether the installed copy is older, or the build leaves that folder out.",
    )


def _no_name(error: Error, files: Files, module: str, name: str, file: str | None) -> Hypothesis | None:
    text = "\n".join(line.text for line in files.lines(file)) if file else ""
    if (
        not file
        or re.search(rf"\b{name}\b", text)
        or _DYNAMIC.search(text)
        or _is_a_packages_too(error, module)
    ):
        return None
    elsewhere = next(files.in_code(name, rf"^((async )?def {name}\b|class {name}\b|{name} *[:=])"), None)
    meant = nearest(name, re.findall(r"(?m)^(?:(?:async )?def |class )?(\w+)", text))
    # A registry or a settings file names it in a string, and other code imports that.
    dotted = rf"\b{re.escape(module)}[.:]{name}\b"
    is_by_name = error.site and name not in error.site.line.text
    naming = (
        next(chain(files.in_code(name, dotted), files.in_settings(name, dotted)), None)
        if is_by_name
        else None
    )
    return error.answer(
        "import",
        f"{naming or error.caller} asks {file} for `{name}`, which that file does not define",
        f"{elsewhere} defines it." if elsewhere else "No file of the project does.",
        f"Import it from {elsewhere.file}." if elsewhere else "",
        f"If `{meant}` is meant, write that." if meant else "",
        f"Otherwise define `{name}` in {file}.",
        at=naming,
        doubt=""
        if elsewhere or meant or naming
        else f"If an installed package has `{module}` too, {file} hides it.",
    )
