"""What a script's header or a project's files ask for, and where they say that it comes from."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from crashlab.model import InputError, canonical_name

from .config_files import as_list, read_pyproject, table, tables
from .lock_files import Locked, find_locks, read_lock
from .pins import declared_pins, holds_here
from .poetry import poetry_group_requirements, poetry_indexes, poetry_sources
from .project_root import workspace_members, workspace_root
from .pyproject import (
    default_groups,
    dependencies_of,
    indexes_defined_in,
    lists_its_dependencies,
    project_name,
    source_url,
    uv_sources,
)
from .requirements_file import Line, read_requirements, requirement_name
from .tool_settings import Settings, checked, merged, pip_settings, uv_file_settings
from .urls import anchored, is_remote, local_path, without_secrets
from .virtual_environment import installer_of

_PATH = re.compile(r"(?P<place>[^\[;]+?)(?:\[(?P<extras>[^\]]*)\])?\s*(?:;\s*(?P<marker>.*))?")
_OF_A_PROJECT = ("override-dependencies", "exclude-dependencies")
_CHOICE_OF_RELEASES = ("exclude-newer", "exclude-newer-package", "prerelease", "resolution")
_LISTING = 'List requirements as in dependencies = ["langgraph==1.0.7"].'
_INSTALL_FIRST = "Install the project in a virtual environment first: crashlab then copies that."


class IndexSource(NamedTuple):
    """That a package comes from the index of this name."""

    package: str
    index_name: str
    defined: list[Settings]
    """The indexes of the project that says so."""
    markers: tuple[str, ...]
    optional: bool
    """Whether it holds only with an extra or a group."""


@dataclass
class Declarations:
    folder: Path
    """Where uv starts to look for settings."""
    for_uv: bool
    """Whether the user is known to install with uv. If not, it may be with pip."""
    uv_settings: Settings
    """From the header and uv's files."""
    pip_settings: Settings
    choice: Settings = field(default_factory=dict)
    """How a header has its releases chosen. Like its pins, that does not bind an experiment."""
    installed_by_pip: bool = False
    requires_python: str = ""
    requirements: list[Requirement] = field(default_factory=list)
    constraints: list[str] = field(default_factory=list)
    """Lines of a constraints file."""
    overrides: list[Requirement] = field(default_factory=list)
    locked: list[Locked] = field(default_factory=list)
    located: list[Requirement] = field(default_factory=list)
    """Packages that come from an archive or a repository, if anything requires them."""
    local: list[Path] = field(default_factory=list)
    """The folders of those of the user's own packages that are required."""
    own: set[str] = field(default_factory=set)
    """The names of the user's own packages. One of such a name on an index would be a stranger's."""
    index_sources: list[IndexSource] = field(default_factory=list)
    file_settings: Settings = field(default_factory=dict)
    """The options in requirements files."""
    poetry_indexes: list[Settings] = field(default_factory=list)
    problems: list[InputError] = field(default_factory=list)
    """What stands in the way of building an environment from this, but not of copying one."""


def header_declarations(header: dict[str, Any], script: Path) -> Declarations:
    folder, source = script.parent, f"the header of {script.name}"
    own = checked(table(header, "tool", "uv"), folder, f"[tool.uv] in {source}")
    # A script is no part of the project around it, and shares only its settings.
    around = {name: value for name, value in uv_file_settings(folder).items() if name not in _OF_A_PROJECT}
    choice = {name: own.pop(name) for name in _CHOICE_OF_RELEASES if name in own}
    found = Declarations(folder, True, merged(own, around), pip_settings(folder, None), choice)
    found.requires_python = str(header.get("requires-python", ""))
    if (lock := script.with_name(f"{script.name}.lock")).is_file():
        found.locked += read_lock(lock)
    reader = _Reader(found)
    sources = reader.sources(header, folder)
    reader.require(header.get("dependencies", []), sources, source)
    reader.limit(own, source)
    reader.finish()
    return found


def project_declarations(root: Path, environment: Path | None = None) -> Declarations:
    """`environment` is the project's virtual environment, which shows whether uv or pip is in use."""
    workspace, document = workspace_root(root), read_pyproject(root)
    locks = find_locks(workspace)
    uv_project = (workspace / "uv.lock").exists() or "uv" in table(read_pyproject(workspace), "tool")
    installer = installer_of(environment) if environment else None
    for_uv = uv_project or (root / "uv.toml").exists() or installer == "uv"
    listed = bool(dependencies_of(document, frozenset()))
    # Beside a lock, a requirements file is an export of it.
    with_file = (root / "requirements.txt").is_file() and not (listed and locks)
    settings = uv_file_settings(workspace)
    if with_file or not uv_project:
        settings = merged(table(settings, "pip"), settings)
    found = Declarations(workspace, for_uv, settings, pip_settings(root, environment))
    found.installed_by_pip = installer == "pip"
    found.requires_python = str(table(document, "project").get("requires-python", ""))
    found.locked += read_lock(locks[0]) if locks else ()
    if not (workspace / "uv.lock").exists():
        found.poetry_indexes = poetry_indexes(table(document, "tool", "poetry"))

    reader = _Reader(found)
    reader.enter_workspace(workspace)
    reader.project(root)
    groups = default_groups(document) if uv_project else []
    groups += poetry_group_requirements(table(document, "tool", "poetry"))
    reader.require(groups, reader.sources_of(root), f"the dependency groups of {root}")
    if with_file:
        reader.requirements_file(root / "requirements.txt", root)
        reader.limit_by_variables(root)
    if not locks and (lock := root / "requirements.lock").is_file():
        reader.requirements_lock(lock)
    reader.limit(merged(table(read_pyproject(workspace), "tool", "uv"), settings), f"the settings of {root}")
    if not found.requirements and len(found.local) == 1:
        reader.require_all_locked()
    reader.finish()
    # A folder in which a crash is reproduced may be named after the package that it installs.
    found.own -= {project_name(document)} & {canonical_name(each.name) for each in found.requirements}
    return found


_Sources = dict[str, Path | None]
"""The packages that have a source, each with its folder if it is one of the user's own."""


class _Reader:
    """Follows requirements into the user's own packages, which are never built, and collects the rest."""

    def __init__(self, found: Declarations) -> None:
        self._found = found
        self._members: dict[str, Path] = {}
        self._shared: _Sources = {}
        self._shared_indexes: list[Settings] = []
        self._sources: dict[Path, _Sources] = {}
        self._entered: set[tuple[Path, frozenset[str]]] = set()

    def enter_workspace(self, root: Path) -> None:
        for folder in (root, *workspace_members(root)):
            if name := project_name(read_pyproject(folder)):
                self._members[name] = folder
        self._found.own |= self._members.keys()
        members: _Sources = {name: folder for name, folder in self._members.items() if folder != root}
        self._shared = members | self.sources(read_pyproject(root), root)
        self._sources[root] = self._shared
        self._shared_indexes = indexes_defined_in(read_pyproject(root), root)

    def sources_of(self, folder: Path) -> _Sources:
        if folder not in self._sources:
            self._sources[folder] = self._shared | self.sources(read_pyproject(folder), folder)
        return self._sources[folder]

    def sources(self, document: dict[str, Any], folder: Path) -> _Sources:
        """Note what a project ties to an index or a URL. Return the packages that it finds in folders."""
        listed = poetry_sources(table(document, "tool", "poetry")) | uv_sources(document)
        defined = [*indexes_defined_in(document, folder), *self._shared_indexes]
        always_required = {
            requirement_name(str(text)) for text in as_list(dependencies_of(document, frozenset()))
        }
        local: _Sources = {}
        ties: list[IndexSource] = []
        for name, choices in listed.items():
            package = canonical_name(name)
            local[package] = None
            for source in tables(choices):
                markers = (str(source["marker"]),) if source.get("marker") else ()
                optional = "extra" in source or "group" in source
                if optional and package in always_required:
                    continue
                if "index" in source:
                    ties.append(IndexSource(package, str(source["index"]), defined, markers, optional))
                elif not holds_here(markers, None) or (optional and package in self._located_names()):
                    continue
                elif url := source_url(source, folder):
                    self._found.located += self._parsed(
                        [" ; ".join([f"{package} @ {url}", *markers])], "sources"
                    )
                elif place := self._folder_of(package, source, folder):
                    local[package] = place
                    self._found.own.add(package)
        # A member's word comes before that of its workspace, which was read first.
        self._found.index_sources[:0] = ties
        return local

    def _located_names(self) -> set[str]:
        return {requirement.name for requirement in self._found.located}

    def _folder_of(self, package: str, source: dict[str, Any], folder: Path) -> Path | None:
        if "path" in source:
            return (folder / str(source["path"])).resolve()
        if package not in self._members:
            self._found.own.add(package)
            self._problem(f"{package} is not a member of the uv workspace of {folder}.", _INSTALL_FIRST)
        return self._members.get(package)

    def _local_package(self, folder: Path, extras: frozenset[str]) -> None:
        if folder not in self._found.local and not lists_its_dependencies(read_pyproject(folder)):
            self._problem(f"{folder} has no pyproject.toml that lists its dependencies.", _INSTALL_FIRST)
        self.project(folder, extras)

    def project(self, folder: Path, extras: frozenset[str] = frozenset()) -> None:
        if (folder, extras) in self._entered:
            return
        self._entered.add((folder, extras))
        document = read_pyproject(folder)
        if folder not in self._found.local:
            self._found.local.append(folder)
        sources = self.sources_of(folder)
        if name := project_name(document):
            self._found.own.add(name)
            sources = sources | {name: folder}
        self.require(dependencies_of(document, extras), sources, f"the requirements of {folder}")
        dynamic = table(document, "tool", "setuptools", "dynamic", "dependencies")
        for file in as_list(dynamic.get("file")):
            if (folder / str(file)).is_file():
                self.requirements_file(folder / str(file), folder)

    def require(self, listed: object, sources: _Sources, origin: str) -> None:
        for requirement in self._parsed(listed, origin):
            folder = sources.get(canonical_name(requirement.name))
            if requirement.url and not is_remote(requirement.url) and local_path(requirement.url).is_dir():
                folder = local_path(requirement.url).resolve()
            if folder is None:
                self._found.requirements.append(requirement)
            elif requirement.marker is None or holds_here((str(requirement.marker),), None):
                self._local_package(folder, frozenset(requirement.extras))

    def requirements_file(self, path: Path, root: Path) -> None:
        file = read_requirements(path, like_pip=not self._found.for_uv)
        self._found.file_settings = merged(self._found.file_settings, file.settings)
        self._found.constraints += [line.text for line in file.constraints]
        self._found.constraints += [f"-c {place}" for place in file.constraint_files if is_remote(place)]
        for line in file.unread:
            self._problem(f"{_where(line)} includes {line.text}, which is not a file here.", _INSTALL_FIRST)
        for line in file.requirements:
            self._require_line(line, root)

    def limit_by_variables(self, root: Path) -> None:
        """The files that `pip install` or `uv pip install` is told to obey."""
        constraints = os.environ.get("UV_CONSTRAINT", "").split()
        if not self._found.for_uv:
            constraints += self._found.pip_settings.get("constraint", [])
        for place in constraints:
            if is_remote(place):
                self._found.constraints.append(f"-c {place}")
            else:
                file = read_requirements(root / local_path(place))
                self._found.constraints += [line.text for line in (*file.requirements, *file.constraints)]
        for place in os.environ.get("UV_OVERRIDE", "").split():
            overrides = read_requirements(root / place).requirements
            self._found.overrides += self._parsed([line.text for line in overrides], place)

    def _require_line(self, line: Line, root: Path) -> None:
        """A line may hold a path or a URL without a name."""
        text, found = line.text, _PATH.fullmatch(line.text)
        if found and re.match(r"[./~]|[\w+]+:|[^@\s]+(/|\.whl$)", found["place"]):
            place = anchored(found["place"], root)
            extras, markers = found["extras"] or "", (found["marker"],) if found["marker"] else ()
            if not is_remote(place) and local_path(place).is_dir():
                if holds_here(markers, None):
                    self._local_package(
                        local_path(place).resolve(), frozenset(re.findall(r"[\w.-]+", extras))
                    )
                return
            url = place if "://" in place else Path(place).as_uri()
            try:
                name = parse_wheel_filename(re.split(r"[?#]", url)[0].rpartition("/")[2])[0]
            except InvalidWheelFilename:
                self._problem(f"{_where(line)} does not name the package at {text}.", "Write `NAME @ URL`.")
                return
            text = " ; ".join([f"{name}[{extras}] @ {url}", *markers])
        self.require([text], self.sources_of(root), _where(line))

    def requirements_lock(self, path: Path) -> None:
        file = read_requirements(path)
        self._found.file_settings = merged(self._found.file_settings, file.settings)
        self._found.locked += [Locked(*pin) for pin in declared_pins(line.text for line in file.requirements)]

    def require_all_locked(self) -> None:
        for locked in self._found.locked:
            if locked.folder is None:
                text = f"{locked.name} @ {locked.url}" if locked.url else locked.name
                marker = " or ".join(f"({marker})" for marker in locked.markers)
                self.require([f"{text} ; {marker}" if marker else text], {}, "the lock file")

    def limit(self, settings: Settings, origin: str) -> None:
        self._found.constraints += map(str, as_list(settings.get("constraint-dependencies")))
        # An override in the form of a table holds for one package's dependencies, and is left to uv.
        overrides = [each for each in as_list(settings.get("override-dependencies")) if isinstance(each, str)]
        self._found.overrides += self._parsed([*dict.fromkeys(overrides)], origin)

    def finish(self) -> None:
        found = self._found
        found.own |= {locked.name for locked in found.locked if locked.folder}
        # A repository stays at the commit in the lock.
        commits = {locked.asked: locked.url for locked in found.locked if locked.asked}
        for requirement in (*found.requirements, *found.located, *found.overrides):
            requirement.url = commits.get(requirement.url or "", requirement.url)
        # A source takes the place of a requirement's versions.
        located = {canonical_name(each.name) for each in found.located if each.marker is None}
        for requirement in found.requirements:
            if canonical_name(requirement.name) in located:
                requirement.specifier = SpecifierSet()

    def _parsed(self, listed: object, origin: str) -> Iterator[Requirement]:
        if not isinstance(listed, list):
            self._problem(f"The dependencies in {origin} are not a list.", _LISTING)
            return
        for text in listed:
            try:
                yield Requirement(str(text))
            except InvalidRequirement as error:
                self._problem(f"A requirement in {origin} is not valid: {error}", _LISTING)

    def _problem(self, reason: str, advice: str) -> None:
        self._found.problems.append(InputError(without_secrets(reason), advice))


def _where(line: Line) -> str:
    return f"{line.file}, line {line.number},"
