"""Call chains that someone typed out by hand, such as `langgraph/types.py:515 → interrupt`."""

import re

from crashlab.model import Frame

from .. import syntax

_ARROW = r"(?:→|->|-->|=>|⇒|➜|➔|↳|›|>|←|<-)"
_LOCATION = re.compile(
    r"(?<![\w./\\~…-])(?P<file>(?:[A-Za-z]:)?[\w./\\~…@+-]{1,500}\.pyx?)"
    r"(?::|#L|,? line |:L)(?P<line>\d{1,9})(?:-\d+)?"
)
_NAME = r"(?:<\w+>|[A-Za-z_][\w.]*)(?:\([^()]{0,200}\))?"
_CALLS = re.compile(
    rf"[,:)]? *(?:{_ARROW}|[-–—]|\(?in\b)? *\(?(?P<function>{_NAME})?\)?"
    rf"(?P<rest>(?: *{_ARROW} *{_NAME})*)(?P<message>: .*)?"
    rf"(?: *{_ARROW}| +(?:#|←|<-|[-–—] |\().*)?[ ,.;]*"
)
_BULLET = re.compile(rf"(?:[-*•│└├─ ]|\d{{1,3}}[.)]|{_ARROW}|at |in |File |(?:called )?(?:from|by) )*")
_POINTS_BACK = re.compile(r"(?:←|<-|called (?:from|by)) *(?:\S+\.py|$)")
_CUES = re.compile(r"\.pyx?(?::|#L|,? line )L?\d")
_LONGEST_LINE = 2000


def may_be_in(text: str) -> bool:
    return bool(_CUES.search(text))


def rewrite(lines: list[str]) -> list[str]:
    result: list[str] = []
    frames: list[Frame] = []
    error = ""
    backwards = False
    for line in [*lines, ""]:
        step = _step(line.replace("`", "").strip()) if ".py" in line and len(line) < _LONGEST_LINE else None
        if frames and (not step or step[0]):
            for frame in reversed(frames) if backwards else frames:
                result += [*syntax.frame_lines(frame), syntax.GAP]
            result += [error, syntax.END] * bool(error)
            frames, error, backwards = [], "", False
        if step:
            lead, found, named = step
            # An error named on the first of several lines means that the chain starts at the raise.
            backwards = backwards or bool(error) or bool(_POINTS_BACK.search(line))
            result += [lead] * bool(lead)
            frames += found
            error = error or named
        else:
            result.append(line)
    return result[:-1]


def _step(text: str) -> tuple[str, list[Frame], str] | None:
    """The words before the chain, the frames of one line, and the error that it names."""
    locations = list(_LOCATION.finditer(text))
    if not locations or syntax.frame_of(text) or syntax.is_log_record(text) or syntax.warning_of(text):
        return None
    lead = text[: locations[0].start()]
    if _BULLET.fullmatch(lead):
        lead = ""
    elif not re.search(_ARROW, text[locations[0].end() :]):
        return None
    frames, error = [], ""
    for location, end in zip(
        locations, [*(other.start() for other in locations[1:]), len(text)], strict=True
    ):
        calls = _CALLS.fullmatch(" ".join(text[location.end() : end].split()))
        if not calls:
            return None
        names = [name for name in (calls["function"], *re.findall(_NAME, calls["rest"])) if name]
        if names and syntax.names_an_error(names[-1]):
            error = names.pop() + (calls["message"] or "")
        function = names[0].partition("(")[0] if names else ""
        frames.append(Frame(location["file"], int(location["line"]), function, "".join(names[1:2])))
    return re.sub(r"(?: (?:at|in|via|from))?[ (:]*$", "", lead), frames, error
