"""Reading the crashes in a GitHub issue."""

import os
import re
from contextlib import closing

from crashlab.model import Crash, InputError

REPOSITORY_NAME = r"\w[\w-]*/(?!\.\.?(?![\w.-]))[\w.-]+"

_SHORT = re.compile(rf"(?P<repository>{REPOSITORY_NAME})#(?P<number>\d{{1,10}})", re.ASCII)
_URL = re.compile(
    r"(?:(?P<address>https?://[\w.:\[\]-]+)|(?:www\.)?github\.com)(?:(?:/api/v3)?/repos)?"
    rf"/(?P<repository>{REPOSITORY_NAME})/(?:issues|pull)/(?P<number>\d{{1,10}})(?:[/?#]\S*)?",
    re.ASCII | re.IGNORECASE,
)
_FORMS = "Give an issue as https://github.com/OWNER/REPO/issues/N or as OWNER/REPO#N."


def is_issue_reference(source: str) -> bool:
    """Whether a source is for `read_issue`: OWNER/REPO#N or a web address, and not the name of a file."""
    fits = source.lower().startswith(("http://", "https://")) or _parse(source)
    return bool(fits) and not os.path.exists(source)  # noqa: PTH110 - Path.exists raises on a long name


def issue_named(source: str) -> tuple[str, int] | None:
    """The repository and the number in an issue's reference."""
    reference = _parse(source)
    return (reference["repository"], int(reference["number"])) if reference else None


def read_issue(source: str) -> list[Crash]:
    """The crashes in an issue's title, body and comments, the reporter's first. Never empty."""
    from crashlab.model import cleaned
    from crashlab.readers.github import GitHub, crashes_in

    reference = _parse(source)
    if reference is None:
        raise InputError(f"{cleaned(source)} is not a GitHub issue.", _FORMS)
    address = reference["address"] or "https://github.com" if reference.re is _URL else None
    with closing(GitHub.from_environment(address)) as github:
        issue = github.issue(reference["repository"], int(reference["number"]))
        repository = issue.repository or reference["repository"]
        comments = github.comments(repository, issue.number) if issue.comments != 0 else []
    crashes = [posted.crash for posted in crashes_in(issue, comments)]
    if not crashes:
        raise InputError(
            f"No crash was found in {repository}#{issue.number} or its comments.",
            "Ask the reporter for the whole traceback, as text. Screenshots and attachments are not read.",
        )
    return crashes


def _parse(source: str) -> re.Match[str] | None:
    return _SHORT.fullmatch(source.strip()) or _URL.fullmatch(source.strip())
