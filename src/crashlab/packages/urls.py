"""The places that packages come from: URLs, or paths on this machine."""

import os
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

_USER = re.compile(r"(?<=://)[^\s/]*@")
_QUERY = re.compile(r"(://[^\s?]*)\?[^\s`'\")]*")


def is_remote(place: str) -> bool:
    return "://" in place and not place.startswith("file:")


def local_path(place: str) -> Path:
    """The file or folder behind a path or a `file:` URL."""
    if not place.startswith("file:"):
        return Path(place)
    path = unquote(urlsplit(place).path)
    return Path(path.lstrip("/") if os.name == "nt" else path)


def anchored(place: str, folder: Path) -> str:
    """A place that means the same from any working folder."""
    if "://" in place:
        return place
    return os.path.normpath(folder / local_path(place).expanduser())


def same_place(one: str, other: str) -> bool:
    if is_remote(one) or is_remote(other):
        return without_login(one).rstrip("/") == without_login(other).rstrip("/")
    return local_path(one).resolve() == local_path(other).resolve()


def host_of(place: str) -> str:
    """With its port, if it names one."""
    return urlsplit(without_login(place)).netloc


def login_in(url: str) -> tuple[str, str] | None:
    found = _USER.search(url)
    if found is None:
        return None
    user, _, password = found[0].removesuffix("@").partition(":")
    return unquote(user), unquote(password)


def without_login(text: str) -> str:
    return _USER.sub("", text)


def without_secrets(text: str) -> str:
    """Text that can be shown. A token can stand as a URL's user name, and a signature in its query."""
    return _QUERY.sub(r"\1", without_login(text))


def repository_url(repository: str, revision: object, subdirectory: object, system: str = "git") -> str:
    """A place in a repository, as a requirement spells it."""
    url = f"{system}+{repository.removeprefix(f'{system}+')}"
    return within(f"{url}@{revision}" if revision else url, subdirectory)


def within(url: str, subdirectory: object) -> str:
    return f"{url}#subdirectory={subdirectory}" if subdirectory else url
