"""The releases that lock files and requirements declare."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from packaging.markers import InvalidMarker, Marker, UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement

from crashlab.model import Version, canonical_name

from .config_files import read_text, read_toml

_INCLUDE = re.compile(r"(?:-r|-c|--requirement|--constraint)[\s=]*(\S.*)")


class Pin(NamedTuple):
    name: str
    version: str
    markers: tuple[str, ...] = ()
    """The pin applies where any of these holds, and everywhere if there are none."""


def locked_pins(path: Path) -> Iterator[Pin]:
    """uv.lock, poetry.lock and pylock.toml differ only in the names of their keys."""
    lock = read_toml(path)
    for entry in as_list(lock.get("package") or lock.get("packages")):
        if isinstance(entry, dict) and "name" in entry and "version" in entry:
            markers = entry.get("resolution-markers") or entry.get("markers") or entry.get("marker")
            listed = list(markers.values()) if isinstance(markers, dict) else as_list(markers)
            yield Pin(str(entry["name"]), str(entry["version"]), tuple(map(str, listed)))


def required_pins(path: Path, seen: frozenset[Path] = frozenset()) -> Iterator[Pin]:
    """The exact pins of a requirements file and of the files that it includes."""
    seen |= {path.resolve()}
    for raw in read_text(path).replace("\\\n", " ").splitlines():
        line = re.sub(r"(^|\s)#.*|\s--hash.*", "", raw).strip()
        if include := _INCLUDE.fullmatch(line):
            included = path.parent / include[1]
            if included.is_file() and included.resolve() not in seen:
                yield from required_pins(included, seen)
        else:
            yield from exact_pins([line])


def exact_pins(requirements: Iterable[object]) -> Iterator[Pin]:
    """A range says what may be installed, not what is, so only `==` counts."""
    for text in requirements:
        try:
            requirement = Requirement(str(text))
        except InvalidRequirement:
            continue
        markers = (str(requirement.marker),) if requirement.marker else ()
        for specifier in requirement.specifier:
            if specifier.operator in ("==", "===") and not specifier.version.endswith("*"):
                yield Pin(requirement.name, specifier.version, markers)


def versions_of(pins: Iterable[Pin], python: Version | None, source: str) -> dict[str, Version]:
    """Each package's one release on this Python. A package that could be either of two is left out."""
    choices: dict[str, set[str]] = {}
    for pin in pins:
        if not pin.markers or any(_may_hold(marker, python) for marker in pin.markers):
            choices.setdefault(canonical_name(pin.name), set()).add(pin.version)
    return {
        name: Version(found.pop(), "inferred", source) for name, found in choices.items() if len(found) == 1
    }


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _may_hold(marker: str, python: Version | None) -> bool:
    try:
        return any(Marker(marker).evaluate(dict(machine)) for machine in _machines(python))
    except (InvalidMarker, UndefinedComparison, UndefinedEnvironmentName, KeyError):
        return True


def _machines(python: Version | None) -> Iterator[Mapping[str, str]]:
    """Where the project might run. That need not be a machine like this one."""
    for release in [python.value] if python else [f"3.{minor}" for minor in range(8, 20)]:
        parts = release.split(".")
        for platform, system, name in (
            ("linux", "Linux", "posix"),
            ("darwin", "Darwin", "posix"),
            ("win32", "Windows", "nt"),
        ):
            yield {
                "python_version": ".".join(parts[:2]),
                "python_full_version": ".".join([*parts, "99"][:3]),
                "sys_platform": platform,
                "platform_system": system,
                "os_name": name,
            }
