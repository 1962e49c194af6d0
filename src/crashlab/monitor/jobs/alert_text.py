"""What an alert says: the cause, the first fix and a link."""

import re

from crashlab.model import Diagnosis
from crashlab.report import printable

_TITLE_CHARACTERS = 150
_LINE_CHARACTERS = 500
# Chat services act on these even in plain text: @everyone, <!channel>, <@user>, <url|text> and [text](url).
_ACTIVE = re.compile(r"(?<!\w)@(?=\w)|<(?=[!@#]|\w+:)|\](?=\()")


def crash_alert(
    name: str, project: str, title: str, place: str, detail: str, diagnosis: Diagnosis | None, link: str
) -> tuple[str, str]:
    lines = [title, f"In {place}" if place else "", detail]
    findings = diagnosis.findings if diagnosis else ()
    if findings and findings[0].engine:
        best = findings[0]
        lines.append(f"Cause ({best.certainty}): {best.title}")
        if best.fixes:
            lines.append(f"{'If so, fix' if best.certainty == 'possible' else 'Fix'}: {best.fixes[0].text}")
        if best.certainty == "possible" and best.to_confirm:
            lines.append(f"To confirm: {best.to_confirm}")
    else:
        lines.append("Cause: not known yet.")
        if diagnosis and diagnosis.next_step:
            lines.append(f"Next: {diagnosis.next_step}")
    return _alert(f"[{project}] {name}: {title}", lines, link)


def heartbeat_alert(project: str, detail: str, link: str) -> tuple[str, str]:
    lines = [
        detail,
        "Cause (possible): it was killed, hangs, or cannot reach the monitor. It reported no clean exit.",
        "Fix: check that it is running. If it is gone, look for an out-of-memory kill or a reboot.",
    ]
    return _alert(f"[{project}] Missed heartbeat", lines, link)


def trial_alert(project: str, link: str) -> tuple[str, str]:
    return _alert(f"[{project}] Test alert", ["This project's alerts will arrive here."], link)


def _alert(title: str, lines: list[str], link: str) -> tuple[str, str]:
    body = [_inert(line, _LINE_CHARACTERS) for line in lines if line]
    return _inert(title, _TITLE_CHARACTERS), "\n".join([*body, f"Report: {link}"])


def _inert(text: str, limit: int) -> str:
    line = _ACTIVE.sub("\\g<0>\u200b", printable(" ".join(text.split())))
    return line if len(line) <= limit else f"{line[: limit - 3]}..."
