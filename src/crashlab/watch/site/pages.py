"""The files of the site. Each says what it is made from, so that an unchanged one is not even rendered."""

import json
import re
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from crashlab.model import counted
from crashlab.report import html_fragment, stylesheet, to_document
from crashlab.storage import Caching

from .index import Entry, Group, IssueReport, by_cause, digest_of, unexplained

_TEMPLATES = Path(__file__).parent / "templates"
_FEED_LENGTH = 50
_RELATED_SHOWN = 10
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class Page(NamedTuple):
    name: str
    digest: str
    render: Callable[[], str]
    caching: Caching = Caching.BRIEFLY


def pages(entries: Sequence[Entry], reports: Mapping[str, IssueReport], url: str | None) -> Iterator[Page]:
    """Every file for these entries, a file before those that link to it. `reports` are keyed by stem."""
    css = stylesheet() + (_TEMPLATES / "site.css").read_text(encoding="utf-8")
    style = f"assets/{digest_of(css)}.css"
    yield Page(style, "", lambda: css, Caching.FOREVER)
    # Without this, GitHub Pages runs Jekyll, which drops repositories whose names start with . or _.
    yield Page(".nojekyll", "", str)

    def page(name: str, template: str, **values: Any) -> Page:
        values.update(root="../" * name.count("/"), style=style)
        return Page(name, digest_of(_template_digest(), values), partial(_render, template, values))

    causes = by_cause(entries)
    for entry in entries:
        if report := reports.get(entry.stem):
            related = _related(entry, causes)
            yield Page(f"{entry.stem}.json", entry.digest, partial(_document, report))
            yield page(f"{entry.stem}.html", "report.html", entry=entry, report=report, related=related)
    for cause in causes:
        yield page(f"causes/{cause.sample.key}.html", "cause.html", cause=cause)
    work = unexplained(entries)
    yield page("unexplained.html", "unexplained.html", groups=work)
    newest = sorted(entries, key=lambda entry: (entry.updated, entry.number), reverse=True)[:_FEED_LENGTH]
    yield page("atom.xml", "atom.xml", entries=newest, base=f"{url}/" if url else "")
    repositories = {name: list(group) for name, group in groupby(entries, lambda entry: entry.repository)}
    yield page(
        "index.html",
        "index.html",
        total=len(entries),
        causes=causes,
        unexplained=work,
        repositories={
            name: {
                "causes": by_cause(group),
                "undecided": [one for one in group if not any(crash.is_explained for crash in one.crashes)],
            }
            for name, group in repositories.items()
        },
    )


def _related(entry: Entry, causes: Sequence[Group]) -> dict[str, list[tuple[str, str, str]]]:
    """Only the oldest few for each cause, so that a new issue does not rewrite every other report."""
    keys = {crash.key for crash in entry.crashes if crash.is_explained}
    return {
        str(cause.sample.key): [
            (other.stem, other.name, other.title)
            for other in cause.entries[:_RELATED_SHOWN]
            if other is not entry
        ]
        for cause in causes
        if cause.sample.key in keys
    }


def _document(report: IssueReport) -> str:
    issue = {"repository": report.repository, "number": report.number, "title": report.title}
    document = {**to_document(report.diagnoses), "issue": issue | {"url": report.url}}
    return json.dumps(document, ensure_ascii=False, indent=2) + "\n"


def _render(template: str, values: dict[str, Any]) -> str:
    return _NOT_IN_XML.sub("\ufffd", _environment().get_template(template).render(values))


@cache
def _template_digest() -> str:
    return digest_of([path.read_bytes() for path in sorted(_TEMPLATES.iterdir())])


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        fragment=lambda diagnosis: Markup(html_fragment(diagnosis, with_brief=False)),
        web_link=lambda url: url if url.startswith(("https://", "http://")) else "#",
        urn=lambda name: uuid.uuid5(uuid.NAMESPACE_URL, name).urn,
        counted=counted,
    )
    return environment
