"""Finding the crashes in an issue, each with the versions of the person who posted it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct, structs

from crashlab.model import CUT_OFF, Crash, Environment, InputError

from .. import read_text, read_versions
from .resources import Comment, Issue, author_of

_MOST_CRASHES = 20


class PostedCrash(Struct, frozen=True):
    crash: Crash
    url: str
    """Of the issue or the comment that holds it."""
    by_reporter: bool


class _Post(NamedTuple):
    author: str
    url: str
    text: str


def crashes_in(issue: Issue, comments: Sequence[Comment]) -> list[PostedCrash]:
    """The distinct crashes, the reporter's first. `count` is the number of people who posted each."""
    body = _Post(author_of(issue) or "", issue.html_url, issue.body or "")
    title = body._replace(text=issue.title)
    if any(crash.exception.message == CUT_OFF for crash in _read(body.text)):
        # The error of these frames may be in the title.
        body = body._replace(text=f"# {issue.title}\n\n{body.text}")
    replies = [
        _Post(author_of(comment) or f"#{comment.id}", comment.html_url, comment.body or "")
        for comment in comments
        # Our own comment quotes the error, and must not come back as a crash.
        if not comment.is_marked
    ]
    posts = sorted([body, *replies], key=lambda post: post.author != body.author)
    found = [(post, crash) for post in posts for crash in _read(post.text)]
    if not any(post.author == body.author for post, _ in found):
        # A title that names no exception only looks like an error, next to someone's traceback.
        found[:0] = [(title, crash) for crash in _read(title.text) if crash.exception.type or not found]
    found.sort(key=lambda item: (item[0].author != body.author, not item[1].stack()))

    traced = [(post, crash) for post, crash in found if crash.exception.frames]
    distinct: list[tuple[_Post, Crash, set[str]]] = []
    for post, crash in found:
        if not crash.exception.frames and _is_echo(post, crash, traced, body.author):
            continue
        crash = _with_versions(crash, post, [*posts, title], stated_in=(body, title))
        for _, known, authors in distinct:
            if known.fingerprint == crash.fingerprint and _agree(known.environment, crash.environment):
                authors.add(post.author)
                break
        else:
            distinct.append((post, crash, {post.author}))
        if len(distinct) == _MOST_CRASHES:
            break
    return [
        PostedCrash(structs.replace(crash, count=len(authors)), post.url, post.author == body.author)
        for post, crash, authors in distinct
    ]


def _read(text: str) -> list[Crash]:
    try:
        return read_text(text)[:_MOST_CRASHES]
    except InputError:
        # One comment past the reader's limits must not hide the crashes in the others.
        return []


def _is_echo(post: _Post, crash: Crash, traced: list[tuple[_Post, Crash]], reporter: str) -> bool:
    """Whether an error line only repeats a traceback of its own author or of the reporter."""
    return any(
        raised.name == crash.exception.name and raised.message.startswith(crash.exception.message[:40])
        for other_post, other in traced
        if other_post.author in (post.author, reporter)
        for raised in other.exceptions
    )


def _with_versions(crash: Crash, post: _Post, posts: list[_Post], stated_in: tuple[_Post, ...]) -> Crash:
    environment = crash.environment
    for other in posts:
        if other is post or other.author != post.author:
            continue
        versions = _versions_in(other.text)
        if other not in stated_in:
            # A version that is merely named in a reply is as often one that works, or one to try.
            versions = _observed(versions)
        if _agree(environment, versions):
            environment = environment.completed_by(versions)
    return structs.replace(crash, environment=environment)


@lru_cache(maxsize=256)
def _versions_in(text: str) -> Environment:
    """A traceback's paths show versions too."""
    crashes = _read(text)
    return crashes[0].environment if crashes else read_versions(text)


def _observed(environment: Environment) -> Environment:
    python = environment.python if environment.python and environment.python.basis == "observed" else None
    packages = {name: known for name, known in environment.packages.items() if known.basis == "observed"}
    return Environment(python, packages, environment.exhaustive)


def _agree(one: Environment, other: Environment) -> bool:
    """Whether both can describe one installation."""
    pairs = [(one.python, other.python)]
    pairs += [(version, other.packages.get(name)) for name, version in one.packages.items()]
    return all(first.agrees_with(second) for first, second in pairs if first and second)
