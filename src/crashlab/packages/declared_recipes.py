"""Recipes from what a PEP 723 header or a project's files ask for."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec
import tomli
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet

from crashlab.model import InputError, canonical_name

from .config_files import read_text
from .environment import read_environment
from .recipe import Recipe
from .script_header import script_metadata

LOCK_FILES = ("uv.lock", "poetry.lock", "pylock.toml", "requirements.lock")
_OPTION = re.compile(r"(-[a-z]|--[a-z-]+)[\s=]*(.*)")
_LIST_OPTIONS = {"--extra-index-url": "extra-index-url", "--find-links": "find-links", "-f": "find-links"}


class _Index(msgspec.Struct):
    url: str


class _Settings(msgspec.Struct, rename="kebab"):
    """The types of those `[tool.uv]` settings of a header that we take apart. uv checks the others."""

    index: tuple[_Index, ...] = ()
    index_url: str = ""
    index_strategy: str = ""
    extra_index_url: tuple[str, ...] = ()
    find_links: tuple[str, ...] = ()
    allow_insecure_host: tuple[str, ...] = ()
    constraint_dependencies: tuple[str, ...] = ()
    exclude_newer_package: dict[str, Any] = {}


def header_recipe(text: str, folder: Path, name: str) -> Recipe | None:
    """What the PEP 723 header of a script asks for, if it has one."""
    header = script_metadata(text)
    if header is None:
        return None
    source, settings = f"the header of {name}", _table(header, "tool", "uv")
    try:
        msgspec.convert(settings, _Settings)
        _parsed(settings.get("override-dependencies", []), source)
    except msgspec.ValidationError as error:
        raise InputError(f"[tool.uv] in {source} is not valid: {error}.", "Mend the header.") from error
    requirements, local = _with_sources(header.get("dependencies", []), settings, folder, source)
    requires = str(header.get("requires-python", ""))
    return Recipe(
        folder, source, requirements, requires, _pinned_python(folder), settings=settings, local=local
    )


def declared_recipe(root: Path) -> Recipe:
    """What a project's files ask for. Its lock file, if any, chooses the releases."""
    document = _read_toml(root / "pyproject.toml")
    project, uv = _table(document, "project"), _table(document, "tool", "uv")
    # uv reads the rest of these settings by itself.
    settings = {name: uv[name] for name in ("override-dependencies",) if name in uv}
    listed = [*project.get("dependencies", [])]
    if (root / "requirements.txt").is_file():
        listed += _read_requirements(root / "requirements.txt", settings, set())
    known = read_environment(root) if any((root / name).exists() for name in LOCK_FILES) else None
    pins = {name: version.value for name, version in known.packages.items()} if known else {}
    pins.pop(canonical_name(str(project.get("name") or _table(document, "tool", "poetry").get("name"))), None)
    source = f"the requirements of {root}" if listed or pins else "no requirements, since none are declared"
    listed = listed or [
        name for name in _table(document, "tool", "poetry", "dependencies") if name != "python"
    ]
    requirements, local = _with_sources(listed or list(pins), uv, root, source)
    requires = str(project.get("requires-python", ""))
    return Recipe(
        root, source, requirements, requires, _pinned_python(root), pins, False, settings, (root, *local)
    )


def _with_sources(
    listed: Any, settings: Mapping[str, Any], folder: Path, source: str
) -> tuple[tuple[str, ...], tuple[Path, ...]]:
    """Apply `[tool.uv.sources]`. A local package gives its folder and its own requirements."""
    sources = {canonical_name(name): where for name, where in _table(settings, "sources").items()}
    requirements: list[str] = []
    local: list[Path] = []
    for requirement in _parsed(listed, source):
        where = sources.get(canonical_name(requirement.name))
        where = where if isinstance(where, dict) else {}
        if "path" in where and (folder / where["path"]).is_dir():
            local.append((folder / where["path"]).resolve())
            requirements += _table(_read_toml(local[-1] / "pyproject.toml"), "project").get(
                "dependencies", []
            )
            continue
        if where.get("workspace"):
            # A package of that name on the index would be a stranger's.
            raise InputError(
                f"{requirement.name}, in {source}, is a member of a uv workspace.",
                "Run `uv sync` first: crashlab then copies the workspace's environment.",
            )
        if "git" in where:
            revision = where.get("rev") or where.get("tag") or where.get("branch")
            inner = f"#subdirectory={where['subdirectory']}" if "subdirectory" in where else ""
            requirement.url = f"git+{where['git']}{f'@{revision}' if revision else ''}{inner}"
        elif "path" in where or "url" in where:
            requirement.url = where.get("url") or (folder / where["path"]).resolve().as_uri()
        if requirement.url:
            requirement.specifier = SpecifierSet()
        requirements.append(str(requirement))
    return tuple(requirements), tuple(local)


def _parsed(listed: Any, source: str) -> list[Requirement]:
    advice = 'List requirements as in dependencies = ["langgraph==1.0.7"].'
    if not isinstance(listed, list):
        raise InputError(f"The dependencies in {source} are not a list.", advice)
    try:
        return [Requirement(str(text)) for text in listed]
    except InvalidRequirement as error:
        raise InputError(f"A requirement in {source} is not valid: {error}", advice) from error


def _read_requirements(file: Path, settings: dict[str, Any], seen: set[Path]) -> Iterator[str]:
    """The requirements in a file and those that it includes. Its options are added to `settings`."""
    if file.resolve() in seen:
        return
    seen.add(file.resolve())
    for raw in read_text(file).replace("\\\n", " ").splitlines():
        line = re.sub(r"(^|\s)#.*|\s--hash[=\s]\S+", "", raw).strip()
        option, value = found.groups() if (found := _OPTION.fullmatch(line)) else (None, line)
        if option in ("-r", "--requirement"):
            yield from _read_requirements(file.parent / value, settings, seen)
        elif option in ("-c", "--constraint"):
            limits = list(_read_requirements(file.parent / value, settings, seen))
            settings.setdefault("constraint-dependencies", []).extend(limits)
        elif option in ("-i", "--index-url"):
            settings["index-url"] = value
        elif option == "--no-index":
            settings["no-index"] = True
        elif option in _LIST_OPTIONS:
            settings.setdefault(_LIST_OPTIONS[option], []).append(value)
        elif option in (None, "-e", "--editable") and value and not re.fullmatch(r"\./?(\[.*\])?", value):
            named = re.fullmatch(r"(\S+://\S+)#egg=([\w.-]+)", value)
            yield f"{named[2]} @ {named[1]}" if named else value


def _pinned_python(folder: Path) -> str | None:
    file = folder / ".python-version"
    found = re.search(r"^3(\.\d+){1,2}", read_text(file), re.M) if file.is_file() else None
    return found[0] if found else None


def _read_toml(file: Path) -> dict[str, Any]:
    try:
        return tomli.loads(read_text(file)) if file.is_file() else {}
    except tomli.TOMLDecodeError as error:
        raise InputError(f"{file} is not valid TOML: {error}.", "Correct it and run again.") from error


def _table(document: Mapping[str, Any], *keys: str) -> Mapping[str, Any]:
    for key in keys:
        inner = document.get(key)
        document = inner if isinstance(inner, dict) else {}
    return document
