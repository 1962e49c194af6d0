"""The releases of a package, from the user's index (PEP 503, 691 and 700)."""

import json
import netrc
import os
import re
import ssl
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from html.parser import HTMLParser
from typing import Any
from urllib.parse import unquote, urlsplit

import httpx
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from crashlab.model import cleaned

from .pythons import Python
from .uv import Uv

_ACCEPT = "application/vnd.pypi.simple.v1+json, text/html;q=0.1"
_TIMEOUT_SECONDS = 20
_File = Mapping[str, Any]


class NoReleaseList(Exception):
    """The index did not say which releases there are. The message is the reason."""


@dataclass(frozen=True)
class Release:
    version: Version
    uploaded: str = ""
    """In ISO 8601, if the index says."""
    yanked: bool = False


def list_releases(package: str, python: Python, uv: Uv) -> list[Release]:
    """The final releases that support this Python, oldest first."""
    files: list[_File] = []
    indexed = False
    for kind, where in uv.locations:
        if kind == "links":
            files += _files_at(where, uv)
        # uv stops at the first index that has a package, lest a public one shadow a private one.
        elif not indexed or uv.variables.get("UV_INDEX_STRATEGY", "").startswith("unsafe"):
            listed = _files_at(f"{where.rstrip('/')}/{package}/", uv) or _flat_files(where, package, uv)
            files += listed
            indexed |= bool(listed)
    releases: dict[Version, Release] = {}
    for file in files:
        version = _version_of(file, package)
        if version and not version.is_prerelease and _supports(file, python):
            uploaded = str(file.get("upload-time") or "")
            if version not in releases or (uploaded and not releases[version].uploaded):
                releases[version] = Release(version, uploaded, bool(file.get("yanked")))
    if not releases:
        raise NoReleaseList("the package index lists none")
    return [releases[version] for version in sorted(releases)]


def _flat_files(where: str, package: str, uv: Uv) -> list[_File]:
    """uv does not tell us whether a local index is a plain folder of wheels."""
    return [] if _is_remote(where) else [file for file in _files_at(where, uv) if _version_of(file, package)]


def _is_remote(where: str) -> bool:
    return where.startswith(("http://", "https://"))


def _files_at(where: str, uv: Uv) -> list[_File]:
    uv.budget.check()
    try:
        if _is_remote(where):
            return _download(where, uv)
        path = uv.folder / (unquote(urlsplit(where).path) if where.startswith("file:") else where)
        page = path / "index.html" if path.is_dir() else path
        if page.is_file():
            return _Links(page.read_text(encoding="utf-8", errors="replace")).files
        return [{"filename": file.name} for file in path.glob("*")]
    except httpx.HTTPStatusError as error:
        raise NoReleaseList(f"the package index answered {error.response.status_code}") from error
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, KeyError, TypeError) as error:
        raise NoReleaseList(cleaned(f"the package index cannot be read: {error}")) from error


def _download(url: str, uv: Uv) -> list[_File]:
    if uv.offline:
        raise NoReleaseList("uv is set to work offline")
    parts = urlsplit(url)
    insecure = {parts.hostname, f"{parts.hostname}:{parts.port}"} & {
        *uv.variables.get("UV_INSECURE_HOST", "").split()
    }
    response = httpx.get(
        url,
        headers={"Accept": _ACCEPT},
        auth=None if parts.username else next(_credentials(url, uv), None),
        verify=False if insecure else _trusted_certificates(uv),
        follow_redirects=True,
        timeout=_TIMEOUT_SECONDS,
    )
    if response.status_code == httpx.codes.NOT_FOUND:
        return []
    response.raise_for_status()
    if "json" in response.headers.get("content-type", ""):
        return [dict(file) for file in json.loads(response.content)["files"]]
    return _Links(response.text).files


def _trusted_certificates(uv: Uv) -> ssl.SSLContext:
    """The usual roots, the system's, and the bundle that uv or pip was told to use."""
    context = httpx.create_ssl_context()
    context.load_default_certs()
    if bundle := uv.variables.get("SSL_CERT_FILE"):
        context.load_verify_locations(bundle)
    return context


def _credentials(url: str, uv: Uv) -> Iterator[tuple[str, str]]:
    for name, index in uv.named_indexes().items():
        prefix = f"UV_INDEX_{re.sub(r'[^A-Z0-9]', '_', name.upper())}"
        login = uv.variables.get(f"{prefix}_USERNAME", ""), uv.variables.get(f"{prefix}_PASSWORD", "")
        if any(login) and url.startswith(index.rstrip("/") + "/"):
            yield login
    with suppress(OSError, netrc.NetrcParseError):
        if entry := netrc.netrc(os.environ.get("NETRC")).authenticators(urlsplit(url).hostname or ""):
            yield entry[0], entry[2] or ""


def _version_of(file: _File, package: str) -> Version | None:
    filename = str(file.get("filename"))
    try:
        name, version, *_ = (parse_wheel_filename if filename.endswith(".whl") else parse_sdist_filename)(
            filename
        )
    except ValueError:
        return None
    return version if name == package else None


def _supports(file: _File, python: Python) -> bool:
    try:
        return python.version in SpecifierSet(str(file.get("requires-python") or ""))
    except InvalidSpecifier:
        return True


class _Links(HTMLParser):
    """The files on an HTML index page, under the keys of the JSON form."""

    def __init__(self, page: str) -> None:
        super().__init__()
        self.files: list[_File] = []
        self.feed(page)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        link = dict(attrs)
        if tag == "a":
            self.files.append(
                {
                    "filename": unquote(urlsplit(link.get("href") or "").path.rpartition("/")[2]),
                    "requires-python": link.get("data-requires-python"),
                    "upload-time": link.get("data-upload-time"),
                    "yanked": "data-yanked" in link,
                }
            )
