"""The folder and the variables that a run starts with."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .program import Program

# What an interpreter needs to start, and to check certificates. None of it is a secret.
_INHERITED = (
    *("LANG", "LC_ALL", "TZ", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE"),
)
_SETTINGS = {
    "PYTHONFAULTHANDLER": "1",
    "PYTHONIOENCODING": "utf-8:backslashreplace",
    "NO_COLOR": "1",
    # Hundreds of runs should reach neither a vendor's telemetry nor the user's own monitor.
    "DO_NOT_TRACK": "1",
    "ANONYMIZED_TELEMETRY": "false",
    "CREWAI_DISABLE_TELEMETRY": "true",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
}


def bare_variables(python: Path, folder: Path) -> dict[str, str]:
    """Those of a run in this working copy, with none of the user's keys."""
    return {
        **{name: os.environ[name] for name in _INHERITED if name in os.environ},
        "HOME": str(folder / "home"),
        "TMPDIR": str(folder / "tmp"),
        **_SETTINGS,
        "PATH": os.pathsep.join([str(python.parent), *os.get_exec_path()]),
    }


@contextmanager
def working_copy(program: Program) -> Iterator[Path]:
    """The program's files, beside an empty home folder and one for temporary files."""
    with tempfile.TemporaryDirectory(prefix="crashlab-", ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch).resolve()
        program.write(folder)
        (folder / "home").mkdir()
        (folder / "tmp").mkdir()
        yield folder
