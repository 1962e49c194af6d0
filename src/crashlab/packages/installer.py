"""Resolving requirements to exact releases, and cached virtual environments that hold them."""

import csv
import os
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import Distribution, distributions
from pathlib import Path

from packaging.requirements import Requirement

from crashlab.model import Environment, Version, canonical_name

from .cache import cache_folder, digest
from .pythons import Python
from .uv import Uv

Pins = Mapping[str, str]
"""Canonical names of packages, each with its version or, if it comes from no index, its URL."""

_RESOLUTION_SECONDS = 24 * 3600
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
        return next(self.folder.glob("lib/*/site-packages"))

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
        flags: Sequence[str] = (),
        fresh: bool = False,
    ) -> Pins:
        """Exact releases that meet the requirements, keeping those in `preferred` wherever possible."""
        inputs = {
            "requirements": "\n".join(requirements),
            "overrides": "\n".join(overrides),
            "constraints": "\n".join(constraints),
            # uv keeps the releases that it finds in its output file.
            "output": "\n".join(pinned(*pin) for pin in (preferred or {}).items()),
        }
        if not inputs["requirements"]:
            return {}
        cached = cache_folder("resolutions") / digest(python, inputs, flags, self.uv.locations)
        if fresh or not cached.exists() or time.time() - cached.stat().st_mtime > _RESOLUTION_SECONDS:
            with tempfile.TemporaryDirectory(dir=cached.parent) as scratch:
                files = {name: Path(scratch, f"{name}.txt") for name in inputs}
                for name, text in inputs.items():
                    files[name].write_text(text, encoding="utf-8")
                limits = [f"--{name}={files[name]}" for name in ("overrides", "constraints") if inputs[name]]
                options = [f"--output-file={files['output']}", f"--python={python.path}", *limits, *flags]
                self.uv.run("pip", "compile", files["requirements"], *options, *_PLAIN_OUTPUT)
                files["output"].replace(cached)
        lines = cached.read_text(encoding="utf-8").splitlines()
        resolved = [Requirement(line) for line in lines if line[:1].isalnum()]
        return {canonical_name(each.name): each.url or str(each.specifier).lstrip("=") for each in resolved}

    def install(self, python: Python, pins: Pins, patched: Mapping[str, bytes] | None = None) -> Installation:
        """An environment with exactly these releases. `patched` replaces files under site-packages."""
        key = digest(python, sorted(pins.items()), sorted((patched or {}).items()), self.uv.locations)
        ready = Installation(cache_folder("environments") / key, python)
        if not ready.python.exists():
            with tempfile.TemporaryDirectory(dir=ready.folder.parent) as scratch:
                draft = Installation(Path(scratch, "environment"), python)
                self._fill(draft, pins, patched or {})
                try:
                    draft.folder.rename(ready.folder)
                except OSError:
                    if not ready.python.exists():  # Otherwise another run has just built the same.
                        shutil.rmtree(ready.folder)
                        draft.folder.rename(ready.folder)
        os.utime(ready.folder)
        return ready

    def _fill(self, draft: Installation, pins: Pins, patched: Mapping[str, bytes]) -> None:
        self.uv.run("venv", "--no-project", "--relocatable", "--python", draft.base.path, draft.folder)
        if pins:
            listed = draft.folder.with_name("pins.txt")
            listed.write_text("\n".join(pinned(*pin) for pin in pins.items()), encoding="utf-8")
            self.uv.run("pip", "install", "--no-deps", "--python", draft.python, "--requirements", listed)
        self._share_bytecode(draft, unshared={os.path.dirname(path) for path in patched})  # noqa: PTH120
        for path, content in patched.items():
            file = draft.site_packages / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.unlink(missing_ok=True)  # It is a hard link into the cache.
            file.write_bytes(content)

    def _share_bytecode(self, draft: Installation, unshared: set[str]) -> None:
        """Link each `__pycache__` to one that all environments with the same releases use.

        Compiling takes several times as long as a run, and two experiments differ in a package or two.
        """
        providers: dict[str, set[str]] = defaultdict(set)
        versions = {name: found.version for name, found in draft.packages.items()}
        for path, name in draft.owners.items():
            providers[path.rpartition("/")[0]].add(pinned(name, versions[name]))
        store = cache_folder("bytecode") / digest(draft.base, self.uv.locations)
        for folder, releases in providers.items():
            if folder not in unshared:
                shared = store / digest(folder, sorted(releases))
                with suppress(OSError):  # Slower without the link, and no less right.
                    shared.mkdir(parents=True, exist_ok=True)
                    (draft.site_packages / folder / "__pycache__").symlink_to(shared)


def _python_files(package: Distribution) -> list[str]:
    # Distribution.files would ask the file system about each one.
    rows = csv.reader((package.read_text("RECORD") or "").splitlines())
    return [row[0] for row in rows if row and row[0].endswith(".py") and not row[0].startswith("..")]
