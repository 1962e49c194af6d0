"""Bringing a published site up to date, writing only what changed."""

import re
import time
from collections.abc import Callable, Iterable
from urllib.parse import urlsplit

import msgspec

from crashlab.model import InputError, cleaned
from crashlab.storage import Caching, open_destination

from .index import FORMAT_VERSION, Entry, Index, IssueReport, entry_for, read_index, stem_of
from .pages import pages

_INDEX = "index.json"
_REPORT = re.compile(r"reports/(.+)/(\d+)\.(?:html|json)")


class Site:
    """The site in a folder or bucket, served at `url` if that is known."""

    def __init__(self, address: str, url: str | None = None) -> None:
        if url is not None and not _is_public_address(url):
            raise InputError(
                f"{cleaned(url)} is not the address of a site.",
                "Give --site-url as https://HOST/PATH, without a password, query or spaces.",
            )
        self._address = address
        self._url = url.rstrip("/") if url else None
        self._destination = open_destination(address)

    def link(self, repository: str, number: int) -> str | None:
        return self._url and f"{self._url}/{stem_of(repository, number)}.html"

    def open_issues(self, repository: str) -> set[int]:
        """The issues of a repository that were open when their reports were published."""
        return {one.number for one in self._index().reports if one.repository == repository and one.is_open}

    def publish(self, reports: Iterable[IssueReport], withdrawn: Callable[[str, int], bool]) -> int:
        """Add or renew reports, and remove the withdrawn. Others stay. Returns how many files changed."""
        old = self._index()
        present = self._destination.names()
        if not old.files and "index.html" in present and not self._wrote("index.html"):
            raise InputError(
                f"{self._address} already holds an index.html that crashlab did not write.",
                "Give --site a folder or prefix of its own.",
            )
        given = {stem_of(report.repository, report.number): report for report in reports}
        entries = _merge(old.reports, given, withdrawn)

        listed = {entry.stem for entry in entries}
        files = {name: digest for name, digest in old.files.items() if name.rpartition(".")[0] in listed}
        changed = 0
        for page in pages(entries, given, self._url):
            files[page.name] = page.digest
            if old.files.get(page.name) != page.digest or page.name not in present:
                self._destination.write(page.name, page.render().encode(), page.caching)
                changed += 1
        # Stylesheets stay, since cached pages and those that we only carry along still link to them.
        for name in present - files.keys():
            # An interrupted run can have left a report that the index does not list.
            report = _REPORT.fullmatch(name)
            unlisted = report is not None and withdrawn(report[1], int(report[2]))
            if unlisted or (name in old.files and name.startswith(("reports/", "causes/"))):
                self._destination.delete(name)
                changed += 1
        # Last, so that an interrupted run is taken up again.
        if (new := Index(FORMAT_VERSION, tuple(entries), files)) != old:
            self._destination.write(_INDEX, msgspec.json.encode(new), Caching.BRIEFLY)
        return changed

    def _index(self) -> Index:
        return read_index(self._destination.read(_INDEX), self._address)

    def _wrote(self, name: str) -> bool:
        return b'<meta name="generator" content="crashlab">' in (self._destination.read(name) or b"")


def _merge(
    old: Iterable[Entry], reports: dict[str, IssueReport], withdrawn: Callable[[str, int], bool]
) -> list[Entry]:
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    entries = {entry.stem: entry for entry in old if not withdrawn(entry.repository, entry.number)}
    entries |= {stem: entry_for(report, entries.get(stem), now) for stem, report in reports.items()}
    return sorted(entries.values(), key=lambda entry: (entry.repository, entry.number))


def _is_public_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    plain = not any(character in url for character in ' \t\r\n<>"?#') and "@" not in parts.netloc
    return parts.scheme in ("http", "https") and bool(parts.hostname) and plain
