"""pip's requirements files."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from crashlab.model import canonical_name

from .config_files import read_text
from .urls import anchored, is_remote, local_path

_COMMENT = re.compile(r"(^|\s)#.*")
_VARIABLE = re.compile(r"\$\{([A-Z0-9_]+)\}")
_BEFORE_OPTION = re.compile(r"\s+(?=--?[a-zA-Z])")
_OPTION = re.compile(r"(--[a-z-]+|-[a-zA-Z])[\s=]*(.*)")
_EGG = re.compile(r"([\w+]+://[^#\s]+)#(?:(\S+)&)?egg=([\w.\[\],-]+)(?:&(\S+))?")
_LONG_NAMES = {
    "-r": "--requirement",
    "-c": "--constraint",
    "-e": "--editable",
    "-i": "--index-url",
    "-f": "--find-links",
}


class Line(NamedTuple):
    text: str
    """A requirement or a path, without comments and options."""
    file: Path
    number: int


@dataclass
class RequirementsFile:
    """All that a file says, with the files that it includes."""

    requirements: list[Line] = field(default_factory=list)
    constraints: list[Line] = field(default_factory=list)
    """They narrow the releases of a package, and never cause it to be installed."""
    constraint_files: list[str] = field(default_factory=list)
    """The paths and URLs that `-c` names."""
    unread: list[Line] = field(default_factory=list)
    """Included files that are missing, and requirements that would have to be downloaded."""
    settings: dict[str, Any] = field(default_factory=dict)
    """Its options, spelled as in uv.toml."""


def read_requirements(file: Path, *, like_pip: bool = False) -> RequirementsFile:
    """A `-r` in a constraints file brings requirements `like_pip`, and otherwise constraints, as for uv."""
    found = RequirementsFile()
    seen: set[tuple[Path, bool]] = set()

    def include(line: Line, *, constraining: bool) -> None:
        place = anchored(line.text, line.file.parent)
        if constraining:
            found.constraint_files.append(place)
        if not is_remote(place) and local_path(place).is_file():
            read(local_path(place), constraining=constraining)
        elif not (constraining and is_remote(place)):
            found.unread.append(line)

    def read(path: Path, *, constraining: bool) -> None:
        if (path.resolve(), constraining) in seen:
            return
        seen.add((path.resolve(), constraining))
        for option, line in _entries(path):
            if option == "--constraint":
                include(line, constraining=True)
            elif option == "--requirement":
                include(line, constraining=constraining and not like_pip)
            elif option in (None, "--editable"):
                listed = found.constraints if constraining else found.requirements
                listed.append(line._replace(text=_named(line.text)))
            else:
                _set(found.settings, str(option), line.text, path.parent, file.parent)

    read(file, constraining=False)
    return found


def requirement_name(text: str) -> str:
    """The package that a requirement begins with, valid or not."""
    return canonical_name(re.split(r"[^\w.-]", text.strip(), maxsplit=1)[0])


def _entries(file: Path) -> Iterator[tuple[str | None, Line]]:
    """Each option with its value, and each requirement with None."""
    for number, text in _joined_lines(read_text(file)):
        expanded = _VARIABLE.sub(lambda found: os.environ.get(found[1]) or found[0], text)
        for part in filter(None, _BEFORE_OPTION.split(expanded)):
            if option := _OPTION.fullmatch(part):
                yield _LONG_NAMES.get(option[1], option[1]), Line(_unquoted(option[2]), file, number)
            else:
                yield None, Line(part, file, number)


def _joined_lines(text: str) -> Iterator[tuple[int, str]]:
    pending, first = "", 0
    for number, raw in enumerate([*text.split("\n"), ""], start=1):
        first = first or number
        line = _COMMENT.sub("", raw).rstrip()
        pending += line.removesuffix("\\")
        if not line.endswith("\\"):
            yield first, pending.strip()
            pending, first = "", 0


def _unquoted(value: str) -> str:
    return value.strip("'\"") if value.startswith(("'", '"')) else value


def _named(text: str) -> str:
    """Turn the old `URL#egg=name` into `name @ URL`."""
    found = _EGG.fullmatch(text)
    if found is None:
        return text
    url, before, name, after = found.groups()
    fragment = "&".join(filter(None, (before, after)))
    return f"{name} @ {url}#{fragment}" if fragment else f"{name} @ {url}"


def _set(settings: dict[str, Any], option: str, value: str, beside: Path, project: Path) -> None:
    if option == "--index-url":
        settings["index-url"] = anchored(value, project)
    elif option == "--extra-index-url":
        settings.setdefault("extra-index-url", []).append(anchored(value, project))
    elif option == "--find-links":
        folder = beside if os.path.lexists(beside / value) else project
        settings.setdefault("find-links", []).append(anchored(value, folder))
    elif option == "--trusted-host":
        settings.setdefault("allow-insecure-host", []).append(value)
    elif option == "--no-index":
        settings["no-index"] = True
    elif option == "--pre":
        settings["prerelease"] = "allow"
    elif option == "--only-binary" and value == ":all:":
        settings["no-build"] = True
    elif option == "--only-binary" and value != ":none:":
        settings.setdefault("no-build-package", []).extend(value.split(","))
