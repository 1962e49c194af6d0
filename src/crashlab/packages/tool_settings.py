"""The settings of uv and of pip, from the files and variables that each reads, spelled as in uv.toml."""

import configparser
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from crashlab.model import InputError

from .config_files import read_pyproject, read_text, read_toml, table
from .urls import anchored, is_remote, local_path

Settings = dict[str, Any]

_FALSE = ("", "0", "false", "f", "no", "n", "off")


class _Index(msgspec.Struct):
    url: str
    name: str = ""


class _Shape(msgspec.Struct, rename="kebab"):
    """The types of those settings that we take apart. uv checks the others."""

    index: tuple[_Index, ...] = ()
    index_url: str = ""
    index_strategy: str = ""
    extra_index_url: tuple[str, ...] = ()
    find_links: tuple[str, ...] = ()
    allow_insecure_host: tuple[str, ...] = ()
    constraint_dependencies: tuple[str, ...] = ()
    override_dependencies: tuple[str | dict[str, Any], ...] = ()
    pip: "_Shape | None" = None


def is_true(value: str | None) -> bool:
    return (value or "").lower() not in _FALSE


def checked(settings: Settings, folder: Path, source: str) -> Settings:
    """Settings that were written in this folder, with their paths made absolute."""
    try:
        msgspec.convert(settings, _Shape)
    except msgspec.ValidationError as error:
        raise InputError(f"{source} is not valid: {error}.", "Mend it and run again.") from error
    found = dict(settings)
    if "index" in found:
        found["index"] = [index | {"url": anchored(index["url"], folder)} for index in found["index"]]
    if "index-url" in found:
        found["index-url"] = anchored(found["index-url"], folder)
    for name in found.keys() & {"extra-index-url", "find-links"}:
        found[name] = [anchored(place, folder) for place in found[name]]
    if "pip" in found:
        found["pip"] = checked(found["pip"], folder, source)
    return found


def merged(*layers: Settings) -> Settings:
    """As uv merges: the first layer to give a value wins, and lists are joined."""
    result: Settings = {}
    for name, value in (item for layer in layers for item in layer.items()):
        held = result.get(name)
        if isinstance(held, list) and isinstance(value, list):
            result[name] = [*held, *value]
        elif isinstance(held, dict) and isinstance(value, dict):
            result[name] = merged(held, value)
        elif held is None:
            result[name] = value
    return result


def uv_file_settings(folder: Path) -> Settings:
    """The nearest settings at or above a folder, then the user's, then the system's."""
    if named := os.environ.get("UV_CONFIG_FILE"):
        return _uv_toml(Path(named).absolute())
    if is_true(os.environ.get("UV_NO_CONFIG")):
        return {}
    user, *system = (place / "uv" / "uv.toml" for place in (_config_home(), *_system_folders()))
    files = [user] if os.access(user, os.R_OK) else []
    if not is_true(os.environ.get("UV_NO_SYSTEM_CONFIG")):
        files += [file for file in system if os.access(file, os.R_OK)][:1]
    return merged(_nearest(folder), *map(_uv_toml, files))


def _nearest(folder: Path) -> Settings:
    for place in (folder, *folder.parents):
        if os.access(place / "uv.toml", os.R_OK):
            return _uv_toml(place / "uv.toml")
        tools = {}
        with suppress(InputError, OSError):  # uv passes over a pyproject.toml that it cannot parse.
            tools = table(read_pyproject(place), "tool")
        if "uv" in tools:
            return checked(table(tools, "uv"), place, f"[tool.uv] in {place / 'pyproject.toml'}")
    return {}


def _uv_toml(file: Path) -> Settings:
    return checked(read_toml(file), file.parent, str(file))


def uv_variable_settings(folder: Path, defined: list[Settings]) -> Settings:
    """`defined` are the indexes in files, which a variable may name."""

    def index(text: str) -> Settings:
        if named := re.fullmatch(r"([\w.-]+)=(.+)", text):
            return {"name": named[1], "url": named[2]}
        known = next((each for each in defined if each.get("name") == text), {"url": text})
        return known | {"explicit": False, "default": False}

    def words(name: str) -> list[str]:
        return os.environ.get(name, "").split()

    default = os.environ.get("UV_DEFAULT_INDEX")
    leading = [index(default) | {"default": True}] if default else []
    settings = {
        "index": [*leading, *map(index, words("UV_INDEX"))],
        "index-url": os.environ.get("UV_INDEX_URL"),
        "extra-index-url": words("UV_EXTRA_INDEX_URL"),
        "find-links": [place for place in os.environ.get("UV_FIND_LINKS", "").split(",") if place],
        "index-strategy": os.environ.get("UV_INDEX_STRATEGY"),
        "keyring-provider": os.environ.get("UV_KEYRING_PROVIDER"),
        "allow-insecure-host": words("UV_INSECURE_HOST"),
    }
    given: Settings = {name: value for name, value in settings.items() if value}
    if offline := os.environ.get("UV_OFFLINE"):
        given["offline"] = is_true(offline)
    return checked(given, folder, "A UV_ variable")


def pip_settings(folder: Path, environment: Path | None) -> Settings:
    """What pip would use in this folder and virtual environment. `cert` and `client-cert` are not uv's."""
    options = _pip_options(environment)

    def present(option: str) -> list[str]:
        # pip passes over a missing folder, where uv stops.
        places = [anchored(place, folder) for place in options.get(option, "").split()]
        return [place for place in places if is_remote(place) or local_path(place).exists()]

    settings = {
        "index-url": options.get("index-url") and anchored(options["index-url"], folder),
        "extra-index-url": present("extra-index-url"),
        "find-links": present("find-links"),
        "no-index": is_true(options.get("no-index")),
        "allow-insecure-host": options.get("trusted-host", "").split(),
        "keyring-provider": "subprocess" if options.get("keyring-provider") == "subprocess" else None,
        "http-proxy": options.get("proxy"),
        "https-proxy": options.get("proxy"),
        "cert": options.get("cert"),
        "client-cert": options.get("client-cert"),
        "constraint": options.get("constraint", "").split(),
    }
    return {name: value for name, value in settings.items() if value}


def _pip_options(environment: Path | None) -> dict[str, str]:
    parser = configparser.RawConfigParser(strict=False)
    for file in _pip_files(environment):
        try:
            parser.read_string(read_text(file) if os.access(file, os.R_OK) else "")
        except configparser.Error as error:
            # Its own message quotes the line, which may hold a password.
            raise InputError(
                f"pip's settings in {file} cannot be read: {type(error).__name__}.",
                "Run `pip config list` to see the line, and mend it.",
            ) from error
    options = {
        name.removeprefix("--").replace("_", "-"): value
        for section in filter(parser.has_section, ("global", "install"))
        for name, value in parser.items(section)
        if value
    }
    variables = {name[4:]: value for name, value in os.environ.items() if name.startswith("PIP_") and value}
    return options | {name.lower().replace("_", "-"): value for name, value in variables.items()}


def _pip_files(environment: Path | None) -> Iterator[Path]:
    """A later one overrides an earlier."""
    named = os.environ.get("PIP_CONFIG_FILE")
    if named == os.devnull:
        return
    name = "pip.ini" if os.name == "nt" else "pip.conf"
    yield from (folder / "pip" / name for folder in _system_folders()[:-1])
    yield Path("/etc", name)
    yield Path("/Library/Application Support/pip", name)
    if not (named and Path(named).exists()):
        yield Path.home() / ("pip" if os.name == "nt" else ".pip") / name
        yield Path.home() / "Library" / "Application Support" / "pip" / name
        yield _config_home() / "pip" / name
    yield Path(environment or os.environ.get("VIRTUAL_ENV") or sys.prefix, name)
    if named:
        yield Path(named)


def _config_home() -> Path:
    variable = "APPDATA" if os.name == "nt" else "XDG_CONFIG_HOME"
    return Path(os.environ.get(variable) or Path.home() / ".config")


def _system_folders() -> list[Path]:
    listed = os.environ.get("PROGRAMDATA" if os.name == "nt" else "XDG_CONFIG_DIRS") or "/etc/xdg"
    return [*map(Path, listed.split(os.pathsep)), Path("/etc")]
