"""The user's own shell commands, run in a scratch copy: a coding agent, or the project's tests.

They need the user's keys, home and network, so unlike a replay they are not confined.
"""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from crashlab.packages.budget import Budget

from .process import Exit, supervise

# Each of these would lead a command back to the user's own tree.
_WAYS_BACK = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "OLDPWD", "UV_PROJECT", "VIRTUAL_ENV")


def run_command(
    command: str, folder: Path, python: Path, limit: float, stdin: str = "", more: Mapping[str, str] = {}
) -> Exit:
    """`python` and `pytest` are then those of the interpreter's environment."""
    path = os.pathsep.join([str(python.parent), *os.get_exec_path()])
    variables = {**_variables(), "PATH": path, "PWD": str(folder), **more}
    with tempfile.NamedTemporaryFile() as file:
        file.write(stdin.encode())
        file.flush()
        shell = ["/bin/sh", "-c", 'exec /bin/sh -c "$0" <"$1"', command, file.name]
        return supervise(shell, folder=folder, variables=variables, limit=limit, budget=Budget())


def start_repository(folder: Path) -> None:
    """Some agents work only in a git repository, and most look at their own `git diff`."""
    if git := shutil.which("git"):
        variables = {**_variables(), "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        author = ["-c", "user.name=crashlab", "-c", "user.email=crashlab@localhost"]
        for words in (["init"], ["add", "--all"], [*author, "commit", "-m", "The project as it crashed"]):
            subprocess.run([git, *words], cwd=folder, env=variables, capture_output=True)


def _variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _WAYS_BACK}
