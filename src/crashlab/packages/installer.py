"""Resolving requirements to exact releases, and cached virtual environments that hold them."""

import csv
import os
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib.metadata import Distribution, distributions
from pathlib import Path
from typing import Any, TypeVar

from packaging.requirements import Requirement

from crashlab.model import Environment, Version, canonical_name

from .cache import cache_folder, digest
from .index_settings import Index
from .pins import holds_here
from .placeholders import Placeholder
from .pythons import Python
from .requirements_file import read_requirements, requirement_name
from .uv import NotInstallable, Uv
from .virtual_environment import site_packages

Pins = Mapping[str, str]
"""Canonical names of packages, each with its version or, if it comes from no index, its URL."""

_Result = TypeVar("_Result")

_RESOLUTION_SECONDS = 24 * 3600
# These choose among releases, and pins have been chosen already.
_CHOOSING = ("exclude-newer", "exclude-newer-package", "exclude-dependencies", "override-dependencies")
_PLAIN_OUTPUT = ("--no-header", "--no-annotate", "--no-universal", "--no-generate-hashes", "--strip-extras")


def pinned(name: str, pin: str) -> str:
    """The requirement for exactly this release."""
    return f"{name} @ {pin}" if "://" in pin else f"{name}=={pin}"


@dataclass(frozen=True)
class Installation:
    """A virtual environment in the cache."""

    folder: Path
    base: Python

    @property
    def python(self) -> Path:
        return self.folder / "bin" / "python"

    @cached_property
    def site_packages(self) -> Path:
        return site_packages(self.folder)[0]

    @cached_property
    def packages(self) -> dict[str, Distribution]:
        return {canonical_name(found.name): found for found in distributions(path=[str(self.site_packages)])}

    @cached_property
    def owners(self) -> dict[str, str]:
        """The package that installed each Python file, by the file's path under site-packages."""
        return {path: name for name, found in self.packages.items() for path in _python_files(found)}

    @cached_property
    def environment(self) -> Environment:
        source = "the environment that crashlab built"
        versions = {name: Version(found.version, "observed", source) for name, found in self.packages.items()}
        return Environment(Version(self.base.version, "observed", source), versions, exhaustive=True)


@dataclass(frozen=True)
class _Request:
    python: Python
    requirements: list[str]
    overrides: list[str]
    constraints: list[str]
    preferred: Pins
    options: Mapping[str, Any]
    fresh: bool

    def applies(self, requirement: str) -> bool:
        marker = Requirement(requirement).marker
        return marker is None or holds_here((str(marker),), self.python.version)


class Installer:
    """Resolves and installs. Safe across threads and processes: an entry appears whole or not at all."""

    def __init__(self, uv: Uv) -> None:
        self.uv = uv

    def resolve(
        self,
        python: Python,
        requirements: Iterable[str],
        *,
        overrides: Iterable[str] = (),
        constraints: Iterable[str] = (),
        preferred: Pins | None = None,
        options: Mapping[str, Any] | None = None,
        fresh: bool = False,
    ) -> Pins:
        """Exact releases that meet the requirements, keeping those in `preferred` wherever possible."""
        required = list(requirements)
        if not required:
            return {}
        request = _Request(
            python, required, [*overrides], [*constraints], preferred or {}, options or {}, fresh
        )
        return self._with_fitting_wheels(
            partial(self._resolve, request), self._ties(python, self.uv.settings.ties)
        )

    def _resolve(self, request: _Request, ties: Mapping[str, Index]) -> Pins:
        """Resolve without asking another index for a tied package, or any for one of the user's own.

        uv obeys a tie only for a direct requirement that is not overridden. So the other names are overridden
        with placeholders, and a tied one that turns out to be needed becomes direct in a new round.
        """
        settings, required = self.uv.settings, [*request.requirements]
        direct = set(map(requirement_name, filter(request.applies, required)))
        overridden = set(map(requirement_name, filter(request.applies, request.overrides)))
        held = {name: Placeholder(name) for name in (*settings.own, *(ties.keys() - (direct - overridden)))}
        while True:
            pins = self._compile(replace(request, requirements=required), ties, held)
            needed = [name for name in pins if name in ties and name in held and held[name].pin is None]
            if not needed:
                break
            for name in needed:
                if name in overridden:
                    held[name] = self._overridden(name, request, ties)
                else:
                    del held[name]
                    required.append(name)
        found = {name: held[name].pin if name in held else pin for name, pin in pins.items()}
        return {name: pin for name, pin in found.items() if pin}

    def _with_fitting_wheels(
        self, work: Callable[[Mapping[str, Index]], _Result], ties: Mapping[str, Index]
    ) -> _Result:
        """Where uv stops at an extra index whose wheels do not fit, go on to the main one, as pip does."""
        settings = self.uv.settings
        try:
            return work(ties)
        except NotInstallable as error:
            name = error.without_wheel
            if settings.first_index_only or settings.general is None or name is None or name in ties:
                raise
            return self._with_fitting_wheels(work, {**ties, name: settings.general})

    def _ties(self, python: Python, packages: Iterable[str]) -> dict[str, Index]:
        """Those that make a difference."""
        settings = self.uv.settings
        ties = {
            name: settings.tie(name, python.version) for name in {*packages} - settings.own - settings.located
        }
        untied = [*settings.searched, *settings.links]
        return {name: index for name, index in sorted(ties.items()) if index and [index] != untied}

    def _overridden(self, name: str, request: _Request, ties: Mapping[str, Index]) -> Placeholder:
        """A placeholder with the version and the requirements of the release that an override selects."""
        wanted = [text for text in request.overrides if requirement_name(text) == name]
        pin = self._compile(replace(request, requirements=wanted, overrides=[]), ties, {}, "--no-deps")[name]
        release = self.install(request.python, {name: pin}).packages[name]
        return Placeholder(name, pin, release.read_text("METADATA"))

    def _compile(
        self, request: _Request, ties: Mapping[str, Index], held: Mapping[str, Placeholder], *flags: str
    ) -> Pins:
        def free(lines: Iterable[str]) -> list[str]:
            return [line for line in lines if requirement_name(line) not in held]

        inputs = {
            "overrides": [*free(request.overrides), *(held[name].requirement() for name in sorted(held))],
            "constraints": free(request.constraints),
            # uv keeps the releases that it finds in its output file.
            "output": free(pinned(*pin) for pin in request.preferred.items() if "://" not in pin[1]),
        }
        asked = (request.python, request.requirements, inputs, request.options, flags)
        cached = cache_folder("resolutions") / digest(*asked, self.uv.settings.options, *self._places(ties))
        refusal = cached.with_suffix(".refused")
        if request.fresh or not _is_recent(cached):
            if not request.fresh and _is_recent(refusal):
                raise NotInstallable(refusal.read_text(encoding="utf-8"))
            with tempfile.TemporaryDirectory(dir=cached.parent) as scratch:
                files = {name: Path(scratch, f"{name}.txt") for name in inputs}
                for name, lines in inputs.items():
                    files[name].write_text("\n".join(lines), encoding="utf-8")
                project = self.uv.write_project(Path(scratch), request.requirements, ties)
                limits = [f"--{name}={files[name]}" for name in ("overrides", "constraints") if inputs[name]]
                output = [
                    f"--output-file={files['output']}",
                    f"--python={request.python.path}",
                    *_PLAIN_OUTPUT,
                ]
                try:
                    self.uv.run("pip", "compile", project, *limits, *output, *flags, options=request.options)
                except NotInstallable as error:
                    # Every study asks for each Python again, and ruling one out can take seconds.
                    if error.misfit and request.preferred:
                        files["output"].write_text(str(error), encoding="utf-8")
                        files["output"].replace(refusal)
                    raise
                files["output"].chmod(0o600)  # The URL of a repository can hold a token.
                files["output"].replace(cached)
        resolved = [Requirement(line.text) for line in read_requirements(cached).requirements]
        return {canonical_name(each.name): each.url or str(each.specifier).lstrip("=") for each in resolved}

    def _places(self, ties: Mapping[str, Index]) -> list[object]:
        """For the keys of the cache: two indexes can hold different files under one name and version."""
        settings = self.uv.settings
        places = [("index", each.url) for each in settings.searched]
        places += [("links", each.url) for each in settings.links]
        return [places, *((name, index.url) for name, index in ties.items())]

    def install(self, python: Python, pins: Pins, patched: Mapping[str, bytes] | None = None) -> Installation:
        """An environment with exactly these releases. `patched` replaces files under site-packages."""
        ties = self._ties(python, (name for name, pin in pins.items() if "://" not in pin))
        key = digest(python, sorted(pins.items()), sorted((patched or {}).items()), *self._places(ties))
        ready = Installation(cache_folder("environments") / key, python)
        if not ready.python.exists():
            with tempfile.TemporaryDirectory(dir=ready.folder.parent) as scratch:
                draft = Installation(Path(scratch, "environment"), python)
                self._fill(draft, pins, ties, patched or {})
                try:
                    draft.folder.rename(ready.folder)
                except OSError:
                    if not ready.python.exists():  # Otherwise another run has just built the same.
                        shutil.rmtree(ready.folder)
                        draft.folder.rename(ready.folder)
        os.utime(ready.folder)
        return ready

    def _fill(
        self, draft: Installation, pins: Pins, ties: Mapping[str, Index], patched: Mapping[str, bytes]
    ) -> None:
        self.uv.run("venv", "--no-project", "--relocatable", "--python", draft.base.path, draft.folder)
        if pins:
            self._with_fitting_wheels(partial(self._add, draft, pins), ties)
        self._share_bytecode(draft, ties, unshared={os.path.dirname(path) for path in patched})  # noqa: PTH120
        for path, content in patched.items():
            file = draft.site_packages / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.unlink(missing_ok=True)  # It is a hard link into the cache.
            file.write_bytes(content)

    def _add(self, draft: Installation, pins: Pins, ties: Mapping[str, Index]) -> None:
        project = self.uv.write_project(draft.folder.parent, (pinned(*pin) for pin in pins.items()), ties)
        command = ("pip", "install", "--no-deps", "--python", draft.python, "--requirements", project)
        self.uv.run(*command, options=dict.fromkeys(_CHOOSING))

    def _share_bytecode(self, draft: Installation, ties: Mapping[str, Index], unshared: set[str]) -> None:
        """Link each `__pycache__` to one that all environments with the same releases use.

        Compiling takes several times as long as a run, and two experiments differ in a package or two.
        """
        providers: dict[str, set[str]] = defaultdict(set)
        versions = {name: found.version for name, found in draft.packages.items()}
        for path, name in draft.owners.items():
            providers[path.rpartition("/")[0]].add(pinned(name, versions[name]))
        store = cache_folder("bytecode") / digest(draft.base, *self._places(ties))
        for folder, releases in providers.items():
            if folder not in unshared:
                shared = store / digest(folder, sorted(releases))
                with suppress(OSError):  # Slower without the link, and no less right.
                    shared.mkdir(parents=True, exist_ok=True)
                    (draft.site_packages / folder / "__pycache__").symlink_to(shared)


def _is_recent(file: Path) -> bool:
    return file.exists() and time.time() - file.stat().st_mtime <= _RESOLUTION_SECONDS


def _python_files(package: Distribution) -> list[str]:
    # Distribution.files would ask the file system about each one.
    rows = csv.reader((package.read_text("RECORD") or "").splitlines())
    return [row[0] for row in rows if row and row[0].endswith(".py") and not row[0].startswith("..")]
