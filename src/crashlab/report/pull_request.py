"""The title and text of the pull request for a verified fix."""

import re
from collections.abc import Iterator

from crashlab.model import Diagnosis, cleaned

from . import phrases as phrases
from .escaping import markdown_block, markdown_code, markdown_text, printable
from .markdown import render_markdown

_OUTCOMES = {
    "passes": "ends without the error",
    "past-crash": "gets past the crash, and then needs a reply that was never recorded: the rest is untested",
}
_FOLDERS = re.compile(r"^(\w:)?/.*/")
_LONGEST_TITLE = 120
_LONGEST_REPORT = 50_000


def render_pull_request(
    diagnosis: Diagnosis, outcome: str, is_tested: bool, *, with_recording: bool
) -> tuple[str, str]:
    diagnosis = cleaned(diagnosis)
    assert diagnosis.crash is not None
    frame = diagnosis.user_frame
    where = f" in {frame.owner.path.rpartition('/')[2]}" if frame else ""
    title = printable(f"Fix {diagnosis.crash.exception.name}{where}")[:_LONGEST_TITLE]
    checks = [
        "Without this change, a replay of the recorded run ends in the crash.",
        f"With it, the replay {_OUTCOMES[outcome]}.",
        "The project's tests pass." if is_tested else "The project's tests were not run.",
    ]
    parts = ["### How crashlab verified it", "\n".join(f"- {check}" for check in checks)]
    if with_recording:
        report = render_markdown([diagnosis])
        parts += [report] if len(report) <= _LONGEST_REPORT else _evidence(diagnosis)
    else:
        parts += _evidence(diagnosis)
        parts.append("Recorded text is left out, and with it the error's message and the regression test.")
    return title, "\n\n".join(parts)


def _evidence(diagnosis: Diagnosis) -> Iterator[str]:
    """Places and kinds only, since a finding's sentences may quote a reply."""
    assert diagnosis.crash is not None
    finding = diagnosis.findings[0]
    if finding.engine:
        kind = finding.rule or finding.story or finding.engine
        yield f"### {phrases.heading(finding, diagnosis)}: {markdown_code(kind)}"
    if origin := finding.origin:
        yield f"The bad value was born in {phrases.BORN_IN[origin.kind]}, and passed:"
        yield markdown_block("\n".join(f"{step.place}  {step.code}" for step in phrases.way(origin)))
    yield from (markdown_text(phrases.boundary(boundary)) for boundary in diagnosis.boundaries)
    # A full path would show how the user's own machine is laid out.
    steps = (f"{_FOLDERS.sub('', step.place)} {step.function}" for step in phrases.chain(diagnosis))
    yield "### Error chain"
    yield markdown_block("\n".join([*steps, diagnosis.crash.exception.name]))
