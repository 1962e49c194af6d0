"""IPython's layout, as shown by Jupyter, Colab, Databricks and VS Code notebooks."""

import re

from crashlab.model import Frame

from .. import syntax

_HEADER = re.compile(r"(?:-+ *)?([A-Za-z_][\w.]*) *Traceback \(most recent call last\)")
_FUNCTION = r"(?P<function><[^>]{1,80}>|[^\s(]+).*"
_LOCATIONS = [
    re.compile(rf"File (?P<file>[^\"]{{1,1000}}?):(?P<line>\d{{1,9}})(?:,? in {_FUNCTION})?"),
    re.compile(rf"(?P<file>[^\"]{{1,1000}}?\.pyx?):(?P<line>\d{{1,9}}), in {_FUNCTION}"),
    re.compile(
        rf"(?P<file>(?:Cell|Input) In ?\[\d* ?\])(?:, line (?P<line>\d{{1,9}}))?(?:, in {_FUNCTION})?"
    ),
    re.compile(rf"(?P<file>.{{1,1000}}\.ipynb) Cell \d+(?: line (?P<line>\d{{1,9}}))?(?: in {_FUNCTION})?"),
    re.compile(
        rf"(?P<file><[\w -]{{1,80}}>|(?!File ).{{1,1000}}?\.(?:py[cx]?|pxi|so|pyd)\??) in {_FUNCTION}"
    ),
    # A page swallows `<ipython-input-7>` as a tag.
    re.compile(r"(?P<file>)in(?: (?P<function><[^>]{1,80}>|\w*)(?:\(.*\))?)?"),
]
# What is left of a link when its address has been taken off.
_BRACKETED = re.compile(r"(?:^|(?<=File )|(?<=, ))\[([^\[\]]{1,1000})\](?=,? in |$)")
_ARROW = re.compile(r"-*> *\[?(\d{1,9})\]?(?: (.*))?")
_NUMBERED = re.compile(r"\[?\d+\]?(?: .*)?|\(\.\.\.\).*|[~^]+")
_HIDDEN = re.compile(r"\d+ frames?")
_CUES = [
    re.compile(cue) for cue in (r"call last\)(?!:)", r"-> *\[?\d", r"In ?\[\d", r"File [^\"\n]{1,999}:\d")
]
_LONGEST_INTERRUPTION = 8


def may_be_in(text: str) -> bool:
    return any(cue.search(text) for cue in _CUES)


def rewrite(lines: list[str]) -> list[str]:
    result: list[str] = []
    position = 0
    while position < len(lines):
        text = lines[position].strip()
        if header := _HEADER.fullmatch(text):
            result.append(syntax.HEADER)
            position = _copy_frames(lines, position + 1, header[1], result)
        elif (frame := _location(text)) and _starts_frames(frame, lines, position):
            position = _copy_frames(lines, position, "", result)
        else:
            result.append(lines[position])
            position += 1
    return result


def _location(text: str) -> Frame | None:
    if "in " in text or text == "in" or text.startswith(("File ", "Cell ", "Input ")) or ".ipynb" in text:
        text = _BRACKETED.sub(r"\1", text)
        for pattern in _LOCATIONS:
            if found := pattern.fullmatch(text):
                line = found.groupdict().get("line")
                file = found["file"].rstrip("?") or "<ipython-input-0>"
                return Frame(file, int(line) if line else None, found["function"] or "")
    return None


def _starts_frames(frame: Frame, lines: list[str], position: int) -> bool:
    if frame.line and lines[position].lstrip().startswith(("File ", "Cell ", "Input ")):
        return True
    if frame.line and ".ipynb" in frame.file:
        return True
    return any(_ARROW.fullmatch(line.strip()) for line in lines[position + 1 : position + 8])


def _copy_frames(lines: list[str], start: int, name: str, result: list[str]) -> int:
    """Rewrite frames up to the error line, and return the position of the first line that is left."""
    frame: Frame | None = None
    end = start
    interruptions = 0
    for position in range(start, len(lines)):
        line = lines[position]
        text = line.strip()
        if not text:
            continue
        gap = _HIDDEN.fullmatch(text) or (syntax.is_gap(text) and not text.startswith("(...)"))
        if arrow := _ARROW.fullmatch(text):
            if frame:
                code = (arrow[2] or "").strip()
                result += syntax.frame_lines(
                    Frame(frame.file, int(arrow[1]), frame.function or "<module>", code)
                )
            frame = None
        elif not gap and _NUMBERED.fullmatch(text):
            pass
        elif (found := _location(text)) or gap:
            result += syntax.frame_lines(frame) if frame else []
            result += [syntax.GAP] * bool(gap or interruptions)
            frame = found
        elif _ends_the_frames(text, name) and (not line.startswith("    ") or not frame):
            break
        elif line.startswith("    ") and not interruptions:
            # Variables in verbose mode, or source with no number beside it.
            if frame and not frame.code:
                frame = Frame(frame.file, frame.line, frame.function, text)
        else:
            interruptions += 1
            if interruptions > _LONGEST_INTERRUPTION:
                break
            continue
        end, interruptions = position + 1, 0
    result += syntax.frame_lines(frame) if frame else []
    following = [line.strip() for line in lines[end : end + _LONGEST_INTERRUPTION + 2]]
    if name and (error := syntax.error_of(next(filter(None, following), ""))) and error[0] == name:
        # Right under its frames, a name such as `Timeout` is not taken for a heading.
        return end + following.index(next(filter(None, following)))
    if name and not any(syntax.error_of(text) and _ends_the_frames(text, name) for text in following):
        # The end is cut off, but the header has named the type.
        result += [syntax.GAP, name, syntax.END]
    return end


def _ends_the_frames(text: str, name: str) -> bool:
    if error := syntax.error_of(text):
        return error[0] == name or syntax.names_an_error(error[0])
    return text.startswith("```") or "most recent call last" in text or bool(syntax.frame_of(text))
