"""The outside world for tests: data, interpreters, environments and the command line."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
from uv import find_uv_bin

from crashlab.catalog.proofs import proofs_in

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
PROOFS = ROOT / "tests" / "proofs"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "crashlab-tests"
EXCLUDE_NEWER = "2026-12-25T00:00:00Z"


def missing(reason):
    """Skip for want of a server or an interpreter. CI provides them all, so there it is a failure."""
    if os.environ.get("CRASHLAB_TESTS_REQUIRE_ALL"):
        pytest.fail(reason)
    pytest.skip(reason)


@cache
def _proofs_by_name():
    return {each.name: each for each in proofs_in(PROOFS)}


def proof(name):
    """The catalog's proof of this name.

    Read its `rule`, `label`, `crash`, `repro` and `fixed`. To run it, take the script that `write(folder)` or
    `write(folder, fixed=True)` returns: many proofs import stand-ins, which that puts beside it.
    """
    return _proofs_by_name()[name]


def proofs():
    return list(_proofs_by_name().values())


def case(name):
    """The folder of a proof: repro.py, fix.diff, crash.txt and case.json. Its parent is the rule's slug."""
    return proof(name).folder


def cases():
    return [each.folder for each in proofs()]


def crashlab(*arguments, **options):
    """Run the real command."""
    command = [sys.executable, "-m", "crashlab", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", **options)


def interpreter(version):
    """The path of a Python such as "3.10", from PATH or pyenv."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    for path in [*pyenv.glob(f"versions/{version}.*/bin/python"), shutil.which(f"python{version}")]:
        if path and subprocess.run([path, "-V"], capture_output=True).returncode == 0:
            return Path(path)
    return missing(f"Python {version} is not installed")


def environment(version, *requirements):
    """The interpreter of a cached virtual environment that holds these releases, and no crashlab."""
    base = interpreter(version)
    folder = CACHE / hashlib.sha256(repr((str(base), sorted(requirements))).encode()).hexdigest()[:16]
    python = folder / "bin" / "python"
    CACHE.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "ready").exists():
            uv = [find_uv_bin(), "--quiet", "--no-config"]
            subprocess.run([*uv, "venv", "--clear", "--python", base, folder], check=True)
            if requirements:
                install = ["pip", "install", "--python", python, "--exclude-newer", EXCLUDE_NEWER]
                subprocess.run([*uv, *install, *requirements], check=True)
            (folder / "ready").touch()
    return python
