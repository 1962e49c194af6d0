"""The releases of a package and their files, from the indexes that serve it to a project.

indexes = Indexes.of(project)
for release in indexes.releases("langgraph", in_use="1.0.7"):
    wheel = indexes.download(release.files[0], limit=50 << 20)
"""

import hashlib
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import httpx
from packaging.version import Version

from crashlab.model import canonical_name, cleaned

from .budget import Budget
from .index_client import IndexClient
from .index_pages import ReleaseFile, files_in_html, files_in_json, files_on_disk
from .index_settings import Index
from .script_environment import read_indexes
from .urls import is_remote, local_path
from .uv import NotInstallable, Uv

_ACCEPT = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1"
_NOT_THERE = (404,)
# When every index is searched, uv and pip pass over those that refuse them.
_NOT_FOR_US = (401, 403, 404, 407, 511)
_REFUSES_RANGE = (400, 405, 416, 501)


class Unavailable(Exception):
    """An index did not give what was asked for. The message is the reason, and holds no credentials."""


@dataclass(frozen=True)
class Release:
    version: Version
    files: tuple[ReleaseFile, ...]

    @property
    def uploaded(self) -> str:
        """When its first file came out, in ISO 8601, if the index says."""
        return min(filter(None, (file.uploaded for file in self.files)), default="")

    @property
    def yanked(self) -> bool:
        return all(file.yanked for file in self.files)


class Part(NamedTuple):
    """Some of a file's bytes. `size` is that of the whole file."""

    start: int
    content: bytes
    size: int

    @property
    def end(self) -> int:
        return self.start + len(self.content)


class Indexes:
    """Asks each index once for a package. Threads may share it."""

    def __init__(self, uv: Uv) -> None:
        self._uv = uv
        self._settings = uv.settings
        self._client = IndexClient(uv.settings)
        self._pages: dict[str, list[ReleaseFile]] = {}

    @classmethod
    def of(cls, project: Path, budget: Budget | None = None) -> "Indexes":
        """For a script or a folder. Outside any project, the user's own settings hold."""
        return cls(Uv(read_indexes(project), budget or Budget()))

    @property
    def general(self) -> Index | None:
        return self._settings.general

    def serving(self, package: str, python: str | None = None) -> list[Index]:
        """All that may be asked for a package, in order. None, if it does not come from an index."""
        return self._settings.serving(canonical_name(package), python)

    def releases(
        self, package: str, *, python: str | None = None, in_use: str | None = None, any_python: bool = False
    ) -> list[Release]:
        """Oldest first, with pre-releases and yanked ones. Given a Python, only the files that support it.

        `in_use` is the version that the project has. If the general index lacks it and there are others, the
        package there may be a stranger's of the same name, and its releases are left out. With `any_python`,
        the Python only chooses the indexes.
        """
        package = canonical_name(package)
        serving = self.serving(package, python)
        if not serving:
            raise Unavailable("it does not come from an index")
        pages = self._search(package, serving, python)
        general = self._settings.general
        if in_use and len(serving) > 1 and general in pages:
            held = {file.version for file in pages[general]}
            if Version(in_use) not in held:
                del pages[general]
        found: dict[Version, list[ReleaseFile]] = {}
        for file in (file for files in pages.values() for file in files):
            if python is None or any_python or file.supports(python):
                found.setdefault(file.version, []).append(file)
        if not found:
            raise Unavailable("the package index lists none")
        return [Release(version, tuple(found[version])) for version in sorted(found)]

    def download(self, file: ReleaseFile, *, limit: int) -> bytes:
        """A file of at most `limit` bytes, checked against the hashes that the index gave."""
        with self._asking(file.index):
            return self._whole(file, self._chunks(file), limit)

    def download_part(self, file: ReleaseFile, start: int, end: int | None, *, limit: int) -> Part:
        """The bytes from `start` up to `end`, or the last `-start`. An index may send the whole file."""
        if start < 0 and file.size:
            # Some caches refuse a range that counts from the end.
            start, end = max(file.size + start, 0), file.size
        if is_remote(file.url):
            wanted = f"bytes={start}" if end is None else f"bytes={start}-{end - 1}"
            headers = {"Range": wanted, "Accept-Encoding": "identity"}
            with self._asking(file.index), self._get(file.url, file.index, headers) as response:
                if response.status_code == httpx.codes.PARTIAL_CONTENT:
                    first, _, size = map(int, re.findall(r"\d+", response.headers["content-range"]))
                    return Part(first, self._gathered(file, response.iter_bytes(), limit), size)
                if response.status_code not in _REFUSES_RANGE:
                    response.raise_for_status()
                    content = self._whole(file, response.iter_bytes(), limit)
                    return Part(0, content, len(content))
        content = self.download(file, limit=limit)
        return Part(0, content, len(content))

    def _gathered(self, file: ReleaseFile, chunks: Iterable[bytes], limit: int, size: int = 0) -> bytes:
        content = bytearray()
        for chunk in chunks:
            self._uv.budget.check()
            content += chunk
            if max(len(content), size) > limit:
                raise Unavailable(f"{file.filename} is larger than {limit:,} bytes")
        return bytes(content)

    def _whole(self, file: ReleaseFile, chunks: Iterable[bytes], limit: int) -> bytes:
        content = self._gathered(file, chunks, limit, file.size or 0)
        for algorithm in file.hashes.keys() & {"md5", "sha256", "sha384", "sha512"}:
            if hashlib.new(algorithm, content).hexdigest() != str(file.hashes[algorithm]).lower():
                raise Unavailable(f"{file.filename} does not match the hash that {file.index.label} gives")
        return content

    def _chunks(self, file: ReleaseFile) -> Iterator[bytes]:
        if is_remote(file.url):
            with self._get(file.url, file.index, {}) as response:
                response.raise_for_status()
                yield from response.iter_bytes()
        elif is_remote(file.index.url):
            raise Unavailable(f"{file.index.label} points at a file on this machine")
        else:
            with local_path(file.url).open("rb") as stream:
                yield from iter(lambda: stream.read(1 << 20), b"")

    def _search(
        self, package: str, serving: list[Index], python: str | None
    ) -> dict[Index, list[ReleaseFile]]:
        links = [index for index in serving if index in self._settings.links and len(serving) > 1]
        indexes = [index for index in serving if index not in links]
        pages = {index: self._files(package, index, _NOT_THERE) for index in links}
        if len(indexes) > 1 and not self._settings.first_index_only:
            return {index: self._files(package, index, _NOT_FOR_US) for index in indexes} | pages
        try:
            first = [self._first_with(package, indexes, python)] if len(indexes) > 1 else indexes
            return {index: self._files(package, index, _NOT_THERE) for index in first} | pages
        except Unavailable:
            if not any(pages.values()):
                raise
            return pages

    def _first_with(self, package: str, indexes: list[Index], python: str | None) -> Index:
        """uv knows which errors of which index end a search, and may hold credentials that we cannot get."""
        # Without dependencies to find, uv reads no release's metadata, and so builds none.
        command = ["pip", "compile", "--no-deps", "--emit-index-annotation", "--python", sys.executable]
        command += ["--universal", f"--python-version={python}"] if python else ["--universal"]
        anything = {"find-links": None, "exclude-newer": None, "no-build": None, "prerelease": "allow"}
        with tempfile.TemporaryDirectory() as scratch:
            project, output = self._uv.write_project(Path(scratch), [package], {}), Path(scratch, "found.txt")
            try:
                self._uv.run(*command, project, "--no-header", "--output-file", output, options=anything)
            except NotInstallable as error:
                raise Unavailable(error.gist) from error
            named = [Index(url) for url in re.findall(r"# from (.+)", output.read_text(encoding="utf-8"))]
        found = next((index for index in indexes if index.is_among(named)), None)
        if found is None:
            raise Unavailable("uv takes it from an index that its settings do not list")
        return found

    def _files(self, package: str, index: Index, absent: tuple[int, ...]) -> list[ReleaseFile]:
        place = index.url if index.flat else f"{index.url.rstrip('/')}/{package}/"
        if place not in self._pages:
            with self._asking(index):
                self._pages[place] = self._read(place, index, absent)
        return [file for file in self._pages[place] if file.package == package]

    def _read(self, place: str, index: Index, absent: tuple[int, ...]) -> list[ReleaseFile]:
        if not is_remote(place):
            return files_on_disk(local_path(place), index)
        with self._get(place, index, {"Accept": _ACCEPT}) as response:
            if response.status_code in (*absent, *index.options.get("ignore-error-codes", ())):
                return []
            response.raise_for_status()
            response.read()
        if "json" in response.headers.get("content-type", ""):
            return files_in_json(response.content, str(response.url), index)
        return files_in_html(response.text, str(response.url), index)

    @contextmanager
    def _get(self, url: str, index: Index, headers: dict[str, str]) -> Iterator[httpx.Response]:
        if self._settings.options.get("offline"):
            raise Unavailable("uv is set to work offline")
        with self._client.get(url, index, headers) as response:
            yield response

    @contextmanager
    def _asking(self, index: Index) -> Iterator[None]:
        self._uv.budget.check()
        try:
            yield
        except httpx.HTTPStatusError as error:
            raise Unavailable(f"the index at {index.label} answered {error.response.status_code}") from error
        except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, KeyError, TypeError) as error:
            reason = cleaned(self._settings.without_secrets(str(error)))
            raise Unavailable(f"the index at {index.label} cannot be read: {reason}") from error
