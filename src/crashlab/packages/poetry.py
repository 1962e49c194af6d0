"""Poetry's tables of a pyproject.toml, in the standard's spelling and uv's."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .config_files import as_list, read_toml, table, tables

_LOCATION_KEYS = ("git", "rev", "tag", "branch", "subdirectory", "path", "url")
_BOUND = re.compile(r"(\^|~=|~|[<>!=]=?=?)?\s*(\d[\w.*+!-]*)")
_PRIORITIES = ("default", "primary", "secondary", "supplemental", "explicit")


def poetry_requirements(poetry: dict[str, Any], extras: frozenset[str] = frozenset()) -> list[str]:
    """The main dependencies, with the optional ones that these extras name."""
    wanted = {name for extra in extras for name in as_list(table(poetry, "extras").get(extra))}
    return [
        _requirement(name, choice)
        for name, choice in _choices(table(poetry, "dependencies"))
        if not choice.get("optional") or name in wanted
    ]


def poetry_group_requirements(poetry: dict[str, Any]) -> list[str]:
    """What `poetry install` adds to the main dependencies."""
    groups = [group for group in tables([*table(poetry, "group").values()]) if not group.get("optional")]
    listed = [table(poetry, "dev-dependencies"), *(table(group, "dependencies") for group in groups)]
    return [_requirement(name, choice) for each in listed for name, choice in _choices(each)]


def poetry_sources(poetry: dict[str, Any]) -> dict[str, list[dict[str, Any]]]:
    """As in `[tool.uv.sources]`."""
    listed = [table(poetry, "dependencies"), table(poetry, "dev-dependencies")]
    listed += [table(group, "dependencies") for group in table(poetry, "group").values()]
    sources: dict[str, list[dict[str, Any]]] = {}
    for name, choice in (pair for each in listed for pair in _choices(each)):
        source = {key: choice[key] for key in _LOCATION_KEYS if key in choice}
        if "source" in choice:
            source["index"] = str(choice["source"]).lower()
        if source:
            sources.setdefault(name, []).append(source | {"marker": _marker(choice)})
    return sources


def poetry_indexes(poetry: dict[str, Any]) -> list[dict[str, Any]]:
    """As in `[[tool.uv.index]]`, in the order of the search. The public index is the one without a URL."""
    sources = tables(poetry.get("source"))
    if sources and not any(str(source.get("name")).lower() == "pypi" for source in sources):
        replaced = any(_priority(source) in ("default", "primary") for source in sources)
        sources.insert(0, {"name": "pypi", "priority": "explicit" if replaced else "primary"})
    sources.sort(key=lambda source: _PRIORITIES.index(_priority(source)))
    return [
        {
            "name": str(source.get("name")).lower(),
            "url": source.get("url"),
            "explicit": _priority(source) == "explicit",
            "format": "flat" if str(source.get("url")).endswith(".html") else "simple",
        }
        for source in sources
    ]


def poetry_login(name: str) -> tuple[str, str] | None:
    """The credentials of a source, from Poetry's variables or its auth.toml."""
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    if sys.platform == "darwin":
        config = Path.home() / "Library" / "Application Support"
    file = Path(os.environ.get("POETRY_CONFIG_DIR") or config / "pypoetry", "auth.toml")
    stored = table(read_toml(file), "http-basic") if file.is_file() else {}
    entry = table({key.lower(): value for key, value in stored.items()}, name)
    prefix = f"POETRY_HTTP_BASIC_{re.sub(r'[^A-Z0-9]', '_', name.upper())}"
    user = os.environ.get(f"{prefix}_USERNAME") or str(entry.get("username", ""))
    password = os.environ.get(f"{prefix}_PASSWORD") or str(entry.get("password", ""))
    return (user, password) if user or password else None


def _priority(source: dict[str, Any]) -> str:
    if source.get("priority") in _PRIORITIES:
        return str(source["priority"])
    return next((flag for flag in ("default", "secondary") if source.get(flag)), "primary")


def _choices(dependencies: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    for name, declared in dependencies.items():
        for choice in as_list(declared) if name != "python" else ():
            yield name, choice if isinstance(choice, dict) else {"version": choice}


def _requirement(name: str, choice: dict[str, Any]) -> str:
    extras = f"[{','.join(as_list(choice['extras']))}]" if choice.get("extras") else ""
    bounds = ",".join(operator + version for operator, version in _bounds(choice.get("version")))
    marker = _marker(choice)
    return f"{name}{extras}{bounds}; {marker}" if marker else f"{name}{extras}{bounds}"


def _marker(choice: dict[str, Any]) -> str:
    conditions = [
        f"{'python_version' if version.count('.') < 2 else 'python_full_version'} {operator} '{version}'"
        for operator, version in _bounds(choice.get("python"))
    ]
    if "platform" in choice:
        conditions.append(f"sys_platform == '{choice['platform']}'")
    if "markers" in choice:
        conditions.append(f"({choice['markers']})")
    return " and ".join(conditions)


def _bounds(constraint: object) -> Iterator[tuple[str, str]]:
    """The standard has no "or", so a union of ranges is left open."""
    if "|" in str(constraint):
        return
    for operator, version in _BOUND.findall(str(constraint)):
        if operator in ("^", "~"):
            yield ">=", version
            yield "<", _next_incompatible(operator, version)
        else:
            yield "==" if operator in ("", "=") else operator, version


def _next_incompatible(operator: str, version: str) -> str:
    release = re.split(r"[^\d.]", version)[0]
    numbers = [int(number) for number in release.split(".") if number]
    if operator == "~":
        place = min(1, len(numbers) - 1)
    else:
        place = next((place for place, number in enumerate(numbers) if number), len(numbers) - 1)
    return ".".join(map(str, [*numbers[:place], numbers[place] + 1]))
