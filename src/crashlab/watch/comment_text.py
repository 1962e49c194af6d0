"""The one comment that crashlab keeps on an issue."""

from urllib.parse import quote

from crashlab.readers.github import COMMENT_MARKER
from crashlab.report import markdown_code, markdown_text

from .site import established
from .state import IssueRecord

_FOOTER = "<sub>Automated diagnosis by crashlab. It is edited in place when the issue changes.</sub>"
_LONGEST_PART = 700


def cause_comment(record: IssueRecord, link: str | None) -> str | None:
    """The cause and the fix, or None unless some crash has a likely or proven cause."""
    for diagnosis, source, by_reporter in zip(
        record.diagnoses, record.sources, record.by_reporter, strict=True
    ):
        cause = established(diagnosis)
        if cause is None or diagnosis.crash is None:
            continue
        headline = markdown_code(_short(diagnosis.crash.exception.headline, 160))
        # Equal errors have different causes, so another person's crash must not pass for the reporter's.
        where = "" if by_reporter else f" in {_link('this comment', source)}"
        parts = [f"**Cause ({cause.certainty})** of {headline}{where}: {_prose(cause.title)}"]
        parts += [f"**Fix:** {_prose(fix.text)}" for fix in cause.fixes[:1]]
        return _framed(*parts, link=link)
    return None


def withdrawal_comment(link: str | None) -> str:
    return _framed("The earlier diagnosis is withdrawn: the issue no longer shows its cause.", link=link)


def _framed(*parts: str, link: str | None) -> str:
    report = [_link("Full report", link)] if link else []
    return "\n\n".join([COMMENT_MARKER, *parts, *report, _FOOTER])


def _link(text: str, url: str) -> str:
    return f"[{text}]({quote(url, safe=':/#%~+=,')})"


def _prose(text: str) -> str:
    """Rules fill their text with names from the crash, so it is no more trusted than the issue."""
    return markdown_text(_short(text, _LONGEST_PART))


def _short(text: str, longest: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= longest else line[: longest - 1] + "…"
