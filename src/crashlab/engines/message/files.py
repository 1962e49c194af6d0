"""The files of a project, of every kind. Nothing outside its folder is read, and no secret is shown."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from crashlab.model import Evidence, Location
from crashlab.runtime.redaction import MARK, is_secret_name
from crashlab.runtime.redaction.names import may_be_secret_setting
from crashlab.storage.text import decode

if TYPE_CHECKING:
    from crashlab.code.modules import Module
    from crashlab.code.project import Project

_MOST_FILES = 50_000
_MOST_SETTINGS = 200
_LARGEST_FILE = 2_000_000
_LONGEST_LINE = 160
_SETTINGS = (
    r"\.(toml|ya?ml|ini|cfg|conf|sh)$|(^|/)(Dockerfile|Procfile|Makefile)|(config|settings"
    r"|langgraph)[^/]*\.json$"
)
_DOTENV = r"(^|/)(\.?env(\.(?!py)[\w.-]+)?|[\w.-]*\.env(\.[\w-]+)?)$"
WRITES = (
    r"""open\(.*["'][wax]b?\+?["']|write_(text|bytes)|\.to_\w+\(|\bsave\w*\(|FileHandler|mkdir\(|touch\("""
)
_SAMPLE = r"(?i)example|sample|template|\.dist|\.tpl"


class Line(NamedTuple):
    """A line of one of the project's files."""

    file: str
    number: int
    text: str = ""

    def __str__(self) -> str:
        return f"{self.file}:{self.number}" if self.number else self.file

    @property
    def location(self) -> Location:
        return Location(self.file, self.number or None)

    def saying(self, text: str) -> Evidence:
        return Evidence("source", f"{self} {text}", self.location)

    @property
    def quoted(self) -> Evidence:
        return self.saying(f"reads `{_without_secrets(self)}`")


def _without_secrets(line: Line) -> str:
    """A broken line has lost the quotes by which the usual redaction finds where a secret ends."""
    text = line.text.strip()[: 4 * _LONGEST_LINE]
    is_all_secret = is_dotenv(line.file) or re.search(r"(?i)secret|credential", line.file)
    for name in re.finditer(r"[\w-]+", text):
        is_secret = is_all_secret or is_secret_name(name[0]) or may_be_secret_setting(name[0])
        value = text[name.end() :]
        is_code = line.file.endswith(".py") and not re.match(r"""["']?\]?\s*[:=]\s*["']""", value)
        if is_secret and value.strip("\"':=, {[") and not is_code:
            text = f"{text[: name.end()]} {MARK}"
            break
    text = re.sub(r"(?<=://)\S*@|(?=[\w+/=-]*\d)[\w+/=-]{24,}", MARK, text)
    return text if len(text) <= _LONGEST_LINE else text[:_LONGEST_LINE] + "..."


def is_dotenv(name: str) -> bool:
    return bool(re.search(_DOTENV, name))


def is_sample(name: str) -> bool:
    """Whether a file is there to be copied, as .env.example is."""
    return bool(re.search(_SAMPLE, base_name(name)))


def parts_of(path: str) -> list[str]:
    """Of a path from any system."""
    return [part for part in re.split(r"[\\/]+", path) if part not in ("", ".")]


def base_name(path: str) -> str:
    return "".join(parts_of(path)[-1:])


def short_name(path: str) -> str:
    """How to call a source file that was not found in the project."""
    return "/".join(parts_of(path)[-2:]) if path.endswith("__init__.py") else base_name(path)


def is_absolute(path: str) -> bool:
    return bool(re.match(r"[\\/~]|[A-Za-z]:", path))


class Files:
    """Names are relative to the project, with forward slashes."""

    def __init__(self, project: "Project", *, is_folder: bool) -> None:
        self.project = project
        self._root = project.modules.root
        self._is_folder = is_folder
        self._lines: dict[str, list[Line]] = {}

    @cached_property
    def names(self) -> list[str]:
        """What git ignores is included: .env and local settings usually are."""
        from crashlab.code.python_files import python_files

        paths = python_files(self._root, (), self._root, [], obey_git=False, suffixes=("",))
        listed = islice(paths, _MOST_FILES) if self._is_folder else self.project.files
        names = (path.relative_to(self._root).as_posix() for path in listed)
        return sorted(names, key=lambda name: (name.count("/"), name))

    @property
    def is_whole(self) -> bool:
        """Whether a file that is not listed is not there."""
        return self._is_folder and len(self.names) < _MOST_FILES

    def is_inside(self, name: str) -> bool:
        """A link can lead out of the project."""
        return Path(os.path.realpath(self._root / name)).is_relative_to(self._root)

    def data(self, name: str) -> bytes | None:
        path = self._root / name
        with suppress(OSError):
            if self.is_inside(name) and path.is_file() and path.stat().st_size <= _LARGEST_FILE:
                return path.read_bytes()
        return None

    def lines(self, name: str) -> list[Line]:
        if name not in self._lines:
            module = self.project.modules.known.get(self._root / name)
            data = self.data(name) or b""
            text = module.text if data and module and name.endswith(".py") else decode(data)
            self._lines[name] = [Line(name, *each) for each in enumerate(re.split(r"\r\n?|\n", text), 1)]
        return self._lines[name]

    def line(self, name: str, number: int) -> Line:
        lines = self.lines(name)
        return lines[number - 1] if 0 < number <= len(lines) else Line(name, number)

    def module(self, name: str) -> "Module | None":
        return self.project.modules.parse(self._root / name) if self.data(name) else None

    def ending_like(self, path: str) -> list[str]:
        """The files of this name that share the most folders with a path from another machine."""
        parts = parts_of(path)
        found = self._by_base_name.get(base_name(path), [])
        for depth in range(len(parts), 1, -1):
            if closer := [name for name in found if name.split("/")[-depth:] == parts[-depth:]]:
                return closer
        return found

    @cached_property
    def _by_base_name(self) -> dict[str, list[str]]:
        grouped: dict[str, list[str]] = {}
        for name in self.names:
            grouped.setdefault(name.rpartition("/")[2], []).append(name)
        return grouped

    def in_code(self, word: str, pattern: str = "") -> Iterator[Line]:
        """The lines of Python that hold a word and match a pattern. Comments do not count."""
        modules = self.project.modules
        holders = (file for file in self.project.files if word in modules[file].text)
        names = (each.name for each in map(modules.parse, holders) if each)
        return self._search((name for name in names if name.endswith(".py")), word, pattern)

    def in_settings(self, word: str, pattern: str = "") -> Iterator[Line]:
        """The same for the files that configure and start the app."""
        return self._search(self._settings, word, pattern)

    @cached_property
    def _settings(self) -> list[str]:
        names = (name for name in self.names if is_dotenv(name) or re.search(_SETTINGS, name))
        in_force = (name for name in names if not is_sample(name) and not re.match(r"\.git|tests?/", name))
        return list(islice(in_force, _MOST_SETTINGS))

    def _search(self, names: Iterable[str], word: str, pattern: str) -> Iterator[Line]:
        for name in names:
            for line in self.lines(name):
                is_live = word in line.text and not line.text.lstrip().startswith("#")
                if is_live and re.search(pattern, line.text[:1000]):
                    yield line
