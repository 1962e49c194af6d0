"""Where a project begins, and the uv workspace that it belongs to."""

import glob
import os
import tempfile
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from crashlab.model import InputError

from .config_files import as_list, read_pyproject, table
from .lock_files import LOCK_FILES

PACKAGE_MARKS = (
    "pyproject.toml",
    "requirements.txt",
    "requirements.lock",
    *LOCK_FILES,
    ".venv/pyvenv.cfg",
    "venv/pyvenv.cfg",
    ".git",
)
"""What shows that the packages of the code below a folder are settled there, or nowhere."""
_MARKS = (*PACKAGE_MARKS, "setup.py", "langgraph.json")


def find_project_root(folder: Path, marks: tuple[str, ...] = _MARKS) -> Path:
    """The project around a folder. The folder itself if there is none."""
    return next(iter(project_folders(folder, marks)), folder)


def project_folders(folder: Path, marks: tuple[str, ...] = _MARKS) -> list[Path]:
    """The project around a folder, and those around that."""
    above = [folder, *takewhile(lambda parent: not is_common_ground(parent), folder.parents)]
    return [path for path in above if any(os.path.lexists(path / mark) for mark in marks)]


def is_common_ground(folder: Path) -> bool:
    """Whether what lies in a folder belongs to no one project, as in the home folder."""
    shared = (Path.home(), Path(tempfile.gettempdir()), Path(folder.anchor))
    return folder.resolve() in [path.resolve() for path in shared]


def workspace_root(project: Path) -> Path:
    """The root of the uv workspace that a project is a member of; else the project."""
    for folder in project.parents:
        with suppress(InputError):
            if project.resolve() in workspace_members(folder):
                return folder
    return project


def workspace_members(root: Path) -> list[Path]:
    workspace = table(read_pyproject(root), "tool", "uv", "workspace")

    def matching(setting: str) -> set[Path]:
        patterns = [
            str(Path(glob.escape(str(root)), str(pattern))) for pattern in as_list(workspace.get(setting))
        ]
        return {Path(path).resolve() for pattern in patterns for path in glob.glob(pattern)}  # noqa: PTH207

    members = matching("members") - matching("exclude")
    return sorted(folder for folder in members if (folder / "pyproject.toml").is_file())
