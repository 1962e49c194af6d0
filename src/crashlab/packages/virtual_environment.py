"""What is installed in a project's virtual environment, read from its files."""

import re
from pathlib import Path

from crashlab.model import Environment, Version, canonical_name

from .config_files import read_text

_PYTHON = re.compile(r"^version(?:_info)?\s*=\s*(\d+\.\d+(?:\.\d+)?)", re.MULTILINE)
_SYSTEM_PACKAGES = re.compile(r"^include-system-site-packages\s*=\s*true", re.MULTILINE | re.IGNORECASE)
_DISTRIBUTION = re.compile(r"([^-]+)-(\d[^-]*)(?:-.*)?\.(?:dist|egg)-info")


def find_virtual_environment(folder: Path) -> Path | None:
    """The virtual environment directly inside a folder; `.venv` if there are several."""
    found = [config.parent for config in folder.glob("*/pyvenv.cfg")]
    return min(found, key=lambda path: (path.name != ".venv", path.name != "venv", path.name), default=None)


def installed_environment(venv: Path) -> Environment:
    source = f"the virtual environment {venv.name}"
    config = read_text(venv / "pyvenv.cfg")
    python = _PYTHON.search(config)
    packages = {
        canonical_name(found[1]): Version(found[2], "observed", source)
        for pattern in ("lib/*/site-packages/*-info", "Lib/site-packages/*-info")
        for path in sorted(venv.glob(pattern))
        if (found := _DISTRIBUTION.fullmatch(path.name))
    }
    # One that nothing was installed into yet says nothing about what the project runs on.
    in_use = bool(packages.keys() - {"pip", "setuptools", "wheel"})
    return Environment(
        Version(python[1], "observed", source) if python else None,
        packages if in_use else {},
        exhaustive=in_use and not _SYSTEM_PACKAGES.search(config),
    )
