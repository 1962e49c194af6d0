"""What is installed in a project's virtual environment, read from its files."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from crashlab.model import Environment, Version, canonical_name

from .config_files import read_text

_SEEDS = ("pip", "setuptools", "wheel")
_PYTHON = re.compile(r"^version(?:_info)?\s*=\s*(\d+\.\d+(?:\.\d+)?)", re.MULTILINE)
_SYSTEM_PACKAGES = re.compile(r"^include-system-site-packages\s*=\s*true", re.MULTILINE | re.IGNORECASE)
_DISTRIBUTION = re.compile(r"([^-]+)-(\d[^-]*)(?:-.*)?\.(?:dist|egg)-info")


def find_virtual_environment(folder: Path) -> Path | None:
    """The virtual environment directly inside a folder; `.venv` if there are several."""
    found = [config.parent for config in folder.glob("*/pyvenv.cfg")]
    return min(found, key=lambda path: (path.name != ".venv", path.name != "venv", path.name), default=None)


def active_environments() -> list[Path]:
    """The virtual and the conda environment that the user's shell has activated."""
    return [Path(folder) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if (folder := os.environ.get(name))]


def python_in(environment: Path) -> Path | None:
    paths = (environment / name for name in ("bin/python", "Scripts/python.exe", "python.exe"))
    return next((path for path in paths if path.exists()), None)


def site_packages(environment: Path) -> list[Path]:
    return [*environment.glob("lib/*/site-packages"), *environment.glob("Lib/site-packages")]


def installer_of(environment: Path) -> str | None:
    """The tool that installed most of the packages, such as "pip" or "uv"."""
    records = (file for folder in site_packages(environment) for file in folder.glob("*.dist-info/INSTALLER"))
    tools = Counter(
        read_text(file).strip() for file in records if file.parent.name.split("-")[0] not in _SEEDS
    )
    return max(tools, key=tools.__getitem__, default=None)


def is_in_use(packages: Iterable[str]) -> bool:
    """One that nothing was installed into yet says nothing about what the project runs on."""
    return bool(set(packages) - set(_SEEDS))


def installed_environment(venv: Path) -> Environment:
    source = f"the virtual environment {venv.name}"
    config = read_text(venv / "pyvenv.cfg")
    python = _PYTHON.search(config)
    packages = {
        canonical_name(found[1]): Version(found[2], "observed", source)
        for folder in site_packages(venv)
        for path in sorted(folder.glob("*-info"))
        if (found := _DISTRIBUTION.fullmatch(path.name))
    }
    in_use = is_in_use(packages)
    return Environment(
        Version(python[1], "observed", source) if python else None,
        packages if in_use else {},
        exhaustive=in_use and not _SYSTEM_PACKAGES.search(config),
    )
