"""The Python and the releases that a project runs on."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from crashlab.model import Environment, InputError, Version

from .config_files import read_text, read_toml
from .pins import Pin, as_list, exact_pins, locked_pins, required_pins, versions_of
from .script_header import script_metadata
from .virtual_environment import find_virtual_environment, installed_environment

_PYTHON_VERSION = re.compile(r"^\s*(?:c?python[-@]?)?(3\.\d+(?:\.\d+)?)", re.MULTILINE)
_MOST_SCRIPTS = 200


def read_environment(
    path: Path, *, python: Version | None = None, scripts: Sequence[Path] = ()
) -> Environment:
    """Read a folder's or a script's versions from the best source that it has.

    `python` is the interpreter that is known to have run, which decides between forked pins. `scripts` are
    the files that are known to have run, whose PEP 723 headers count before any other script's.
    """
    if not path.exists():
        raise InputError(f"There is no project at {path}.", "Name the folder that holds the app's code.")
    folder = path if path.is_dir() else path.parent
    if path.is_file() and (own := _headers([path])):
        return _from_headers(own, python)
    venv = find_virtual_environment(folder)
    installed = installed_environment(venv) if venv else Environment()
    if installed.packages:
        return installed
    headers = _headers(scripts) or _headers(sorted(folder.glob("*.py"), key=str)[:_MOST_SCRIPTS])
    pyproject = (
        _table(read_toml(folder / "pyproject.toml"), "project")
        if (folder / "pyproject.toml").is_file()
        else {}
    )
    from_headers = _from_headers(headers, python)
    declared = (
        installed.python
        or from_headers.python
        or _python_version_file(folder)
        or _only_python(pyproject.get("requires-python"), "pyproject.toml")
    )
    for source, pins in _declarations(folder, pyproject):
        if packages := versions_of(pins, python or declared, source):
            return Environment(declared, packages)
    return Environment(declared, from_headers.packages)


def _declarations(folder: Path, pyproject: dict[str, Any]) -> Iterator[tuple[str, Iterator[Pin]]]:
    for pattern in ("uv.lock", "poetry.lock", "pylock.toml", "pylock.*.toml"):
        for path in sorted(folder.glob(pattern)):
            yield path.name, locked_pins(path)
    for pattern in ("requirements.lock", "requirements.txt", "*requirements*.txt", "requirements/*.txt"):
        if paths := [path for path in sorted(folder.glob(pattern)) if path.is_file()]:
            names = ", ".join(path.relative_to(folder).as_posix() for path in paths)
            yield names, (pin for path in paths for pin in required_pins(path))
            # Beside a main file without pins, the other files describe other environments.
            break
    yield "pyproject.toml", exact_pins(as_list(pyproject.get("dependencies")))


def _headers(scripts: Sequence[Path]) -> dict[str, dict[str, Any]]:
    found = {script.name: script_metadata(read_text(script)) for script in scripts if script.is_file()}
    return {name: header for name, header in found.items() if header is not None}


def _from_headers(headers: dict[str, dict[str, Any]], python: Version | None) -> Environment:
    """What the scripts agree on: nothing says which of them ran."""
    source = f"the header of {', '.join(list(headers)[:3])}"
    pythons = {_only_python(header.get("requires-python"), source) for header in headers.values()}
    declared = pythons.pop() if len(pythons) == 1 else None
    pins: list[Pin] = []
    for header in headers.values():
        overrides = list(
            exact_pins(as_list(_table(_table(header, "tool"), "uv").get("override-dependencies")))
        )
        overridden = {pin.name for pin in overrides}
        pins += overrides
        pins += [pin for pin in exact_pins(as_list(header.get("dependencies"))) if pin.name not in overridden]
    return Environment(declared, versions_of(pins, python or declared, source))


def _table(table: dict[str, Any], key: str) -> dict[str, Any]:
    value = table.get(key)
    return value if isinstance(value, dict) else {}


def _python_version_file(folder: Path) -> Version | None:
    path = folder / ".python-version"
    found = _PYTHON_VERSION.search(read_text(path)) if path.is_file() else None
    return Version(found[1], "inferred", path.name) if found else None


def _only_python(requires: object, source: str) -> Version | None:
    """The minor version that `requires-python` allows, if it allows just one."""
    try:
        allowed = SpecifierSet(str(requires or ""))
    except InvalidSpecifier:
        return None
    minors = [f"3.{n}" for n in range(6, 30) if any(f"3.{n}.{patch}" in allowed for patch in range(30))]
    return Version(minors[0], "inferred", source) if len(minors) == 1 else None
