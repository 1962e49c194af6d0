"""uv, pointed at our cache and at the user's package index."""

import configparser
import os
import re
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomli
from uv import find_uv_bin

from crashlab.model import cleaned
from crashlab.storage.text import read_text

from .budget import Budget
from .cache import cache_folder

_LIMIT_SECONDS = 900
_BUDGET_CHECK_SECONDS = 0.1
_LONGEST_GIST = 160
_INDEX_VARIABLES = (
    "UV_DEFAULT_INDEX",
    "UV_INDEX",
    "UV_INDEX_URL",
    "UV_EXTRA_INDEX_URL",
    "UV_FIND_LINKS",
    "UV_CONFIG_FILE",
)
_LOCATION = re.compile(r"^--(extra-index-url|index-url|find-links) (.+)", re.MULTILINE)
# These would send an installation elsewhere, or keep it from being shared.
_DROPPED_VARIABLES = frozenset(
    {"VIRTUAL_ENV", "UV_PYTHON", "UV_SYSTEM_PYTHON", "UV_NO_CACHE", "UV_MANAGED_PYTHON", "UV_VENV_SEED"}
)
_FALSE = ("", "0", "false", "no", "off")


class NotInstallable(Exception):
    """uv could not resolve or install a set of releases. The message is its reason, on one line."""

    @property
    def gist(self) -> str:
        """Short enough for a table."""
        if found := re.search(r"(\S+==\S+) depends on (Python[<>=]\S+?),? ", str(self)):
            return f"{found[1]} needs {found[2]}"
        if found := re.search(
            r"([\w.-]+)[<>=]\S+(?: \S+[<>=]\S+)* ha(?:s|ve) no (?:usable )?wheels", str(self)
        ):
            return f"{found[1]} has no wheel that fits"
        return textwrap.shorten(str(self), _LONGEST_GIST, placeholder="...")


class Uv:
    """Runs uv in the user's folder, so that it reads the settings and credentials that it would for them.

    The index is the first of these that names one: the script's own settings, uv's, pip's, uv's default.
    """

    def __init__(self, folder: Path, settings: Mapping[str, Any], budget: Budget) -> None:
        self.folder = folder
        self.budget = budget
        self.variables = {name: value for name, value in os.environ.items() if name not in _DROPPED_VARIABLES}
        self.variables |= {
            "UV_CACHE_DIR": str(cache_folder("uv")),
            "UV_PYTHON_DOWNLOADS": "never",
            # Shared bytecode is valid only for sources with the same modification time.
            "UV_LINK_MODE": "hardlink",
            "UV_COMPILE_BYTECODE": "0",
            "UV_REQUIRE_HASHES": "0",
            "GIT_TERMINAL_PROMPT": "0",
        }
        self._no_index = False
        self._adopt(settings)
        self.locations = self._locations(self.variables)
        """Where packages come from, in order of priority: `index` or `links`, and a URL or a path."""
        unconfigured = {name: value for name, value in self.variables.items() if name not in _INDEX_VARIABLES}
        if self.locations and self.locations == self._locations(unconfigured, "--no-config"):
            self._adopt(_pip_settings(default_index=self.locations[-1][1]))
            self.locations = self._locations(self.variables)

    @property
    def offline(self) -> bool:
        in_files = any(settings.get("offline") for settings in _uv_settings(self.folder))
        return in_files or self.variables.get("UV_OFFLINE", "").lower() not in _FALSE

    def named_indexes(self) -> dict[str, str]:
        """The URL of each index that has a name, by which uv finds its credentials."""
        listed = " ".join(self.variables.get(name, "") for name in ("UV_DEFAULT_INDEX", "UV_INDEX"))
        tables = [index for settings in _uv_settings(self.folder) for index in settings.get("index", ())]
        named = {index["name"]: index["url"] for index in reversed(tables) if {"name", "url"} <= index.keys()}
        return named | dict(re.findall(r"(?:^|\s)([\w.-]+)=(\S+)", listed))

    def run(self, *arguments: str | Path) -> str:
        """The standard output of a uv command."""
        return self._run(self.variables, *arguments)

    def _run(self, variables: Mapping[str, str], *arguments: str | Path) -> str:
        command = [find_uv_bin(), "--quiet", "--color=never", *arguments]
        if self._no_index:
            command.append("--no-index")
        self.budget.check()
        # In a session of its own, uv cannot prompt for a password, and its builds can be ended with it.
        with subprocess.Popen(
            command,
            cwd=self.folder,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        ) as process:
            try:
                stdout, stderr = self._output_of(process)
            except BaseException:
                _end(process)
                raise
        if process.returncode:
            raise NotInstallable(_reason(stderr))
        return stdout

    def _output_of(self, process: "subprocess.Popen[str]") -> tuple[str, str]:
        deadline = time.monotonic() + _LIMIT_SECONDS
        while time.monotonic() < deadline:
            with suppress(subprocess.TimeoutExpired):
                return process.communicate(timeout=_BUDGET_CHECK_SECONDS)
            self.budget.check()
        raise NotInstallable(f"uv did not finish in {_LIMIT_SECONDS} s")

    def _locations(self, variables: Mapping[str, str], *flags: str) -> list[tuple[str, str]]:
        emit = ("--emit-index-url", "--emit-find-links", "--no-header", "--python", sys.executable)
        # An output file named in the user's settings must not be the one that gets written.
        with tempfile.TemporaryDirectory() as scratch:
            output = Path(scratch, "settings.txt")
            self._run(variables, "pip", "compile", "-", "--output-file", output, *emit, *flags)
            found = _LOCATION.findall(output.read_text(encoding="utf-8"))
        found.sort(key=lambda option: option[0] == "index-url")
        return [
            *dict.fromkeys(("links" if kind == "find-links" else "index", where) for kind, where in found)
        ]

    def _adopt(self, settings: Mapping[str, Any]) -> None:
        """Take over index settings, spelled as in `[tool.uv]`. Variables keep passwords out of `ps`."""
        default, extra = settings.get("index-url"), list(settings.get("extra-index-url", ()))
        links = list(settings.get("find-links", ()))
        for index in settings.get("index", ()):
            url = f"{index['name']}={index['url']}" if index.get("name") else index["url"]
            if index.get("format") == "flat":
                links.append(index["url"])
            elif index.get("default"):
                default = url
            else:
                extra.append(url)
        self._no_index |= bool(settings.get("no-index"))
        adopted = {
            "UV_DEFAULT_INDEX": default,
            "UV_INDEX": " ".join(extra),
            "UV_FIND_LINKS": ",".join(links),
            "UV_INDEX_STRATEGY": settings.get("index-strategy"),
            "UV_INSECURE_HOST": " ".join(settings.get("allow-insecure-host", ())),
            "SSL_CERT_FILE": settings.get("cert"),
        }
        self.variables = {name: value for name, value in adopted.items() if value} | self.variables


def _end(process: "subprocess.Popen[str]") -> None:
    if sys.platform == "win32":
        process.kill()
    else:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def _uv_settings(folder: Path) -> Iterator[Mapping[str, Any]]:
    """uv's configuration files, nearest first, for the few settings that uv will not print."""
    user = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "uv")
    places = (folder, *folder.parents, user, Path("/etc/uv"))
    for file in (place / name for place in places for name in ("uv.toml", "pyproject.toml")):
        try:
            document = tomli.loads(read_text(file))
        except (OSError, ValueError):
            continue
        yield document if file.name == "uv.toml" else document.get("tool", {}).get("uv", {})


def _pip_settings(default_index: str) -> dict[str, Any]:
    """pip's index settings, from the files and variables that pip reads, in uv's spelling."""
    home, variable = Path.home(), os.environ.get
    files = [
        Path(folder, "pip", "pip.conf") for folder in (variable("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")
    ]
    files += [
        Path("/etc/pip.conf"),
        home / ".pip" / "pip.conf",
        home / "Library" / "Application Support" / "pip" / "pip.conf",
        Path(variable("XDG_CONFIG_HOME") or home / ".config", "pip", "pip.conf"),
        Path(variable("VIRTUAL_ENV") or sys.prefix, "pip.conf"),
    ]
    if named := variable("PIP_CONFIG_FILE"):
        files = [] if named == os.devnull else [*files, Path(named)]
    parser = configparser.RawConfigParser(strict=False)
    try:
        for file in files:
            with suppress(OSError):
                parser.read_string(read_text(file), str(file))
    except configparser.Error as error:
        raise NotInstallable(f"pip's settings cannot be read: {cleaned(str(error))}") from error
    options = {
        name.replace("_", "-"): value
        for section in filter(parser.has_section, ("global", "install"))
        for name, value in parser.items(section)
    }
    options |= {
        name[4:].lower().replace("_", "-"): value for name, value in os.environ.items() if name[:4] == "PIP_"
    }

    def present(option: str) -> list[str]:
        # pip passes over a missing folder, where uv stops.
        places = options.get(option, "").split()
        return [
            place
            for place in places
            if place.startswith("http") or Path(place.removeprefix("file://")).exists()
        ]

    # pip takes the best release from any index. To keep a pin, uv looks only at the first index that has
    # the version, so the main one leads: an extra one may hold it for one platform only.
    extra = present("extra-index-url")
    return {
        "index-url": options.get("index-url"),
        "extra-index-url": extra and [options.get("index-url", default_index), *extra],
        "index-strategy": "unsafe-best-match" if extra else None,
        "find-links": present("find-links"),
        "no-index": options.get("no-index", "").lower() not in _FALSE,
        "allow-insecure-host": options.get("trusted-host", "").split(),
        "cert": options.get("cert"),
    }


def _reason(stderr: str) -> str:
    text = " ".join(re.sub(r"[×╰├│─▶]|\berror:|\bcause:", " ", stderr).split())
    return cleaned(text.removeprefix("No solution found when resolving dependencies").lstrip(": "))
