"""The lock files of uv and Poetry, and the standard pylock.toml."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from crashlab.model import canonical_name

from .config_files import as_list, read_toml, table, tables
from .urls import anchored, repository_url, within

LOCK_FILES = ("uv.lock", "poetry.lock", "pylock.toml")


class Locked(NamedTuple):
    """A release in a lock. At most one of `registry`, `url` and `folder` says where it comes from."""

    name: str
    version: str | None
    markers: tuple[str, ...]
    """It applies where any of these holds, and everywhere if there are none."""
    registry: str | None = None
    url: str | None = None
    """An archive, or a repository at a commit."""
    asked: str | None = None
    """The repository at the branch or tag that led to that commit."""
    folder: Path | None = None


def find_locks(folder: Path) -> list[Path]:
    """The likeliest to be in use first."""
    return [path for pattern in (*LOCK_FILES, "pylock.*.toml") for path in sorted(folder.glob(pattern))]


def read_lock(path: Path) -> Iterator[Locked]:
    lock = read_toml(path)
    for entry in tables(lock.get("package") or lock.get("packages")):
        if "name" not in entry:
            continue
        markers = entry.get("resolution-markers") or entry.get("markers") or entry.get("marker")
        listed = markers.values() if isinstance(markers, dict) else as_list(markers)
        version = str(entry["version"]) if "version" in entry else None
        source = table(entry, "source")
        if "type" in source:
            origin = _poetry_origin(source, path.parent)
        elif source:
            origin = _uv_origin(source, path.parent)
        else:
            origin = _standard_origin(entry, path.parent)
        yield Locked(canonical_name(str(entry["name"])), version, tuple(map(str, listed)), **origin)


def _uv_origin(source: dict[str, Any], folder: Path) -> dict[str, Any]:
    if "registry" in source:
        return {"registry": anchored(str(source["registry"]), folder)}
    if "git" in source:
        url, _, commit = str(source["git"]).partition("#")
        repository, _, query = url.partition("?")
        asked = dict(parse_qsl(query))
        revision = asked.get("rev") or asked.get("tag") or asked.get("branch")
        return _in_repository(repository, revision, commit, asked.get("subdirectory"))
    if "url" in source:
        return {"url": within(str(source["url"]), source.get("subdirectory"))}
    if "path" in source:
        return {"url": _file_url(source["path"], folder)}
    return {
        "folder": folder / str(source.get("editable") or source.get("directory") or source.get("virtual"))
    }


def _poetry_origin(source: dict[str, Any], folder: Path) -> dict[str, Any]:
    kind, url = source["type"], str(source.get("url"))
    if kind == "git":
        revision = None if source.get("reference") == "HEAD" else source.get("reference")
        return _in_repository(url, revision, source.get("resolved_reference"), source.get("subdirectory"))
    if kind == "url":
        return {"url": within(url, source.get("subdirectory"))}
    if kind == "file":
        return {"url": _file_url(url, folder)}
    return {"folder": folder / url} if kind == "directory" else {"registry": url}


def _standard_origin(entry: dict[str, Any], folder: Path) -> dict[str, Any]:
    if vcs := table(entry, "vcs"):
        url = str(vcs.get("url") or _file_url(vcs.get("path"), folder))
        return _in_repository(
            url, vcs.get("requested-revision"), vcs.get("commit-id"), vcs.get("subdirectory")
        )
    if archive := table(entry, "archive"):
        url = str(archive.get("url") or _file_url(archive.get("path"), folder))
        return {"url": within(url, archive.get("subdirectory"))}
    if directory := table(entry, "directory"):
        return {"folder": folder / str(directory.get("path"))}
    return {"registry": str(entry["index"])} if "index" in entry else {}


def _in_repository(repository: str, revision: object, commit: object, subdirectory: object) -> dict[str, Any]:
    return {
        "url": repository_url(repository, commit or revision, subdirectory),
        "asked": repository_url(repository, revision, subdirectory),
    }


def _file_url(path: object, folder: Path) -> str:
    return (folder / str(path)).resolve().as_uri()
