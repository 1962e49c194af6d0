"""The Python interpreters on this machine."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from packaging.specifiers import SpecifierSet

from crashlab.model import InputError

_OLDEST = (3, 8)
_NAME = re.compile(r"python(3(\.\d+)?)?")
_PROBE = (
    "import json, os, sys; print(json.dumps([os.path.realpath(getattr(sys, '_base_executable', '')"
    " or sys.executable), sys.version_info[:3], sys.base_prefix,"
    " sys.implementation.name == 'cpython' and 't' not in sys.abiflags]))"
)


@dataclass(frozen=True)
class Python:
    """A base interpreter, never a virtual environment's link to one."""

    path: Path
    release: tuple[int, ...]
    prefix: str
    ordinary: bool
    """Whether it is CPython with the GIL, so that trying it changes nothing but the version."""

    @property
    def version(self) -> str:
        return ".".join(map(str, self.release))

    @property
    def series(self) -> str:
        return ".".join(map(str, self.release[:2]))


@cache
def probe(executable: Path) -> Python | None:
    """Ask an executable which Python it is. None if it is not one that uv can use."""
    try:
        answer = subprocess.run(
            [executable, "-I", "-S", "-B", "-c", _PROBE], capture_output=True, timeout=60, check=True
        )
        path, release, prefix, ordinary = json.loads(answer.stdout)
    except (OSError, ValueError, subprocess.SubprocessError):
        return None
    return Python(Path(path), tuple(release), prefix, ordinary) if tuple(release) >= _OLDEST else None


def installed_pythons() -> Iterator[Python]:
    """Those on PATH, in its order, and then ours, uv's, pyenv's and conda's."""
    seen: set[Path] = set()
    for executable in _candidates():
        python = probe(executable.resolve())
        if python and python.path not in seen:
            seen.add(python.path)
            yield python


def other_pythons(control: Python) -> list[Python]:
    """The latest patch release of each other series, oldest series first."""
    ordinary = sorted((python for python in installed_pythons() if python.ordinary), key=lambda p: p.release)
    latest = {python.series: python for python in ordinary}
    return [python for series, python in latest.items() if series != control.series]


def choose_python(requires: SpecifierSet, preferred: str | None = None) -> Python:
    """The interpreter for a script. `preferred` is a path or a version, and yields to `requires`."""
    if preferred and (python := find_python(preferred)) and python.version in requires:
        return python
    for python in installed_pythons():
        if python.version in requires:
            return python
    raise InputError(
        f"The script needs Python {requires}, and none is installed.",
        f"Install one, for example with `uv python install '{requires}'`.",
    )


def find_python(wanted: str) -> Python | None:
    """The interpreter with this path, command name or version; failing the version, one of its series."""
    if not re.fullmatch(r"\d+(\.\d+){1,2}", wanted):
        return probe(Path(shutil.which(wanted) or wanted).absolute())
    release = tuple(map(int, wanted.split(".")))
    series = (python for python in installed_pythons() if python.release[:2] == release[:2])
    if len(release) == 2:
        return next(series, None)
    return max(series, key=lambda python: python.release == release, default=None)


def _candidates() -> Iterator[Path]:
    for folder in filter(Path.is_absolute, map(Path, os.get_exec_path())):
        # A version manager has a slow shim for every version, and most of them only print an error.
        for path in sorted(folder.glob("python3" if folder.name == "shims" else "python*")):
            if _NAME.fullmatch(path.name):
                yield path
    yield Path(sys.executable)
    for prefix in _managed_prefixes():
        if os.access(prefix / "bin" / "python3", os.X_OK):
            yield prefix / "bin" / "python3"


def _managed_prefixes() -> Iterator[Path]:
    home, setting = Path.home(), os.environ.get
    data = Path(setting("XDG_DATA_HOME") or home / ".local" / "share")
    yield from _newest_first(Path(setting("UV_PYTHON_INSTALL_DIR") or data / "uv" / "python"))
    yield from _newest_first(Path(setting("PYENV_ROOT") or home / ".pyenv", "versions"))
    condas = [home / name for name in (".conda", "miniconda3", "anaconda3", "miniforge3", "micromamba")]
    condas += map(Path, filter(None, map(setting, ("CONDA_PREFIX", "MAMBA_ROOT_PREFIX"))))
    if executable := setting("CONDA_EXE"):
        condas.append(Path(executable).parent.parent)
    for root in condas:
        yield root
        yield from _newest_first(root / "envs")
    registry = home / ".conda" / "environments.txt"
    if os.access(registry, os.R_OK):
        yield from map(Path, filter(None, registry.read_text(errors="replace").splitlines()))


def _newest_first(folder: Path) -> list[Path]:
    return sorted(folder.glob("*"), key=lambda p: [int(n) for n in re.findall(r"\d+", p.name)], reverse=True)
