"""uv, pointed at our cache and at the indexes that were chosen for a project."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import tomli_w
from uv import find_uv_bin

from crashlab.model import InputError, cleaned

from .budget import Budget
from .cache import cache_folder
from .index_settings import Index, IndexSettings

_LIMIT_SECONDS = 900
_BUDGET_CHECK_SECONDS = 0.1
_LONGEST_GIST = 160
# These are already in the settings that uv is handed, or would send an installation elsewhere.
_DROPPED_VARIABLES = re.compile(
    r"VIRTUAL_ENV|UV_(DEFAULT_INDEX|(EXTRA_)?INDEX.*|FIND_LINKS|CONFIG_FILE|NO_CONFIG|NO_SOURCES.*|CONSTRAINT"
    r"|OVERRIDE|PROJECT|WORKING_DIR.*|PYTHON|(PIP_)?SYSTEM_PYTHON|MANAGED_PYTHON|NO_CACHE|VENV_SEED)"
)


class NotInstallable(Exception):
    """uv could not resolve or install a set of releases. The message is its reason, on one line."""

    @property
    def without_wheel(self) -> str | None:
        """The package whose wanted release has wheels only for other machines, if that is the reason."""
        found = re.search(r"([\w.-]+)==\S+ has no wheels with a matching", str(self))
        return found[1] if found else None

    @property
    def misfit(self) -> str | None:
        """The reason, if it is that a release is not made for this Python or machine."""
        if found := re.search(r"(\S+==\S+) depends on (Python[<>=]\S+?),? ", str(self)):
            return f"{found[1]} needs {found[2]}"
        if found := re.search(
            r"([\w.-]+)[<>=]\S+(?: \S+[<>=]\S+)* ha(?:s|ve) no (?:usable )?wheels", str(self)
        ):
            return f"{found[1]} has no wheel that fits"
        return None

    @property
    def gist(self) -> str:
        """Short enough for a table."""
        return self.misfit or textwrap.shorten(str(self), _LONGEST_GIST, placeholder="...")


class Uv:
    """Runs uv on settings that we write, so that it reads none of the user's files by itself."""

    def __init__(self, settings: IndexSettings, budget: Budget) -> None:
        self.settings = settings
        self.budget = budget
        self._names = {index: f"index-{number}" for number, index in enumerate(settings.indexes)}
        variables = {
            name: value for name, value in os.environ.items() if not _DROPPED_VARIABLES.fullmatch(name)
        }
        self._variables = variables | {
            **settings.variables,
            "UV_CACHE_DIR": str(cache_folder("uv")),
            "UV_PYTHON_DOWNLOADS": "never",
            # Shared bytecode is valid only for sources with the same modification time.
            "UV_LINK_MODE": "hardlink",
            "UV_COMPILE_BYTECODE": "0",
            "UV_REQUIRE_HASHES": "0",
            "GIT_TERMINAL_PROMPT": "0",
        }
        # Variables keep passwords out of `ps`, of files and of uv's messages.
        for index, name in self._names.items():
            prefix = f"UV_INDEX_{name.upper().replace('-', '_')}"
            for part, value in zip(("USERNAME", "PASSWORD"), index.login or (), strict=False):
                if value:
                    self._variables[f"{prefix}_{part}"] = value

    def write_project(self, folder: Path, requirements: Iterable[str], ties: Mapping[str, Index]) -> Path:
        """A pyproject.toml, which is the one kind of input in which uv can tie a package to an index."""
        sources = {package: {"index": self._names[index]} for package, index in ties.items()}
        document = {
            "project": {"name": "crashlab-environment", "version": "0", "dependencies": [*requirements]},
            "tool": {"uv": {"workspace": {}, "sources": sources, "index": self._index_tables()}},
        }
        file = folder / "pyproject.toml"
        file.write_text(tomli_w.dumps(document), encoding="utf-8")
        return file

    def run(self, *arguments: str | Path, options: Mapping[str, Any] | None = None) -> None:
        """Run a uv command. `options` replace settings, and None removes one."""
        settings = {
            **self.settings.options,
            "index": self._index_tables(),
            "find-links": [_with_login(index) for index in self.settings.links],
            "no-index": not self.settings.searched and not self.settings.ties,
            **(options or {}),
        }
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch, "uv.toml")
            given = {name: value for name, value in settings.items() if value is not None}
            file.write_text(tomli_w.dumps(given), encoding="utf-8")
            command = [find_uv_bin(), "--quiet", "--color=never", "--config-file", file, *arguments]
            self._run(command, scratch)

    def _index_tables(self) -> list[dict[str, Any]]:
        searched = self.settings.searched
        # Some index must be the default, or uv adds the public one. It searches the default last.
        default = searched[-1] if searched else next(iter(self._names), None)
        return [
            {**index.options, "name": name, "url": index.url}
            | {"default": index == default, "explicit": index not in searched}
            for index, name in self._names.items()
        ]

    def _run(self, command: list[Any], folder: str) -> None:
        self.budget.check()
        # In a session of its own, uv cannot prompt for a password, and its builds can be ended with it.
        with subprocess.Popen(
            command,
            cwd=folder,
            env=self._variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        ) as process:
            try:
                stderr = self._errors_of(process)
            except BaseException:
                _end(process)
                raise
        if process.returncode:
            raise NotInstallable(_reason(self.settings.without_secrets(stderr)))

    def _errors_of(self, process: "subprocess.Popen[str]") -> str:
        deadline = time.monotonic() + _LIMIT_SECONDS
        while time.monotonic() < deadline:
            with suppress(subprocess.TimeoutExpired):
                return process.communicate(timeout=_BUDGET_CHECK_SECONDS)[1]
            self.budget.check()
        raise NotInstallable(f"uv did not finish in {_LIMIT_SECONDS} s")


@cache
def public_index_url() -> str:
    """Where uv looks when nothing is configured."""
    uv = Uv(IndexSettings(), Budget())
    command = ("pip", "compile", "-", "--emit-index-url", "--no-header", "--python", sys.executable)
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "settings.txt")
        try:
            uv.run(*command, "--output-file", output, options={"no-index": None})
        except NotInstallable as error:
            raise InputError(
                f"uv does not run: {error}", "Check the variables that start with UV_."
            ) from error
        return output.read_text(encoding="utf-8").split()[1]


def _with_login(index: Index) -> str:
    if index.login is None:
        return index.url
    login = ":".join(quote(part, safe="") for part in index.login).removesuffix(":")
    return index.url.replace("://", f"://{login}@", 1)


def _end(process: "subprocess.Popen[str]") -> None:
    if sys.platform == "win32":
        process.kill()
    else:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def _reason(stderr: str) -> str:
    text = " ".join(re.sub(r"[×╰├│─▶]|\berror:|\bcause:", " ", stderr).split())
    return cleaned(text.removeprefix("No solution found when resolving dependencies").lstrip(": "))
