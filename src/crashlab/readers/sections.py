"""Cutting lines into sections: single exceptions, the marks that join them, and other text."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from msgspec.structs import replace

from crashlab.model import Frame

from . import closing, limits, syntax
from .tree import ExceptionTree

Kind = Literal["exception", "cause", "context", "member", "close", "text"]

_MARGIN = re.compile(r"\||[+*•-](?= Exception Group Traceback)")
_MEMBER = re.compile(r"(?:\+-)?\+-{4,} (\d{1,6}|\.\.\.) -{4,}")
_CLOSE = re.compile(r"\+-{12,}")
_CARETS = re.compile(r"[~^]+")
_DECORATION = re.compile(
    r"[~^ ]+|\[Previous line repeated \d+ more times?\]|\.\.\.<\d+ lines?>\.\.\."
    r"|[│└|].*|-> .*"  # loguru's values
    r"|At \S.{0,300}:\d+ char:\d+|\+ .*"  # PowerShell's remarks on the first line of standard error
)
_AFTER_THE_MESSAGE = re.compile(
    # Markup, shells and their wrappers.
    r"```|~~~|\"\"\"$|</?(?:details|summary|pre|code)\b|#{1,4} [A-Z]|[=_-]{8,}|={3,} |##\[|\{\""
    r"|\$ |>>> |In \[\d|PS \w:|\([\w.-]+\) \S*[ @:$>]|[\w.-]+@[\w.-]+[: ]|\S+ exited with code"
    r"|Error: Process completed|make(?:\[\d+\])?: |Output is truncated|NOTE: If your import|FAILED \S+\.py"
    # What Python prints before another traceback.
    r"|Process (?:finished|\S+:$)|Exception (?:ignored|in) |(?:Task|Future) exception was never"
    r"|Task was destroyed|(?:future|task|handle|asyncgen): <|an error occurred during closing"
    r"|unhandled exception during|Stack \(most recent|Call stack:"
    # The reporter's own words.
    r"|(?:I|We)(?:'\w+)? [a-z]|(?:My|Our|Any(?:one|body)?|Thanks?|Has anyone|Steps to|How (?:do|can))\b"
    r"|(?:Description|Environment|Versions?|Additional context|(?:Expected|Actual) [Bb]ehaviou?r):?$"
    r"|System Info|Python:? \d\.\d|[\w.-]+ ?== ?\d|Package +Version"
)
_VERSION_OR_QUESTION = re.compile(r"(?i:python|lang\w+)\W{1,4}\d+\.\d|\?$|\b(?:I|[Ww]e)\b")
_STILL_THE_MESSAGE = re.compile(
    r"For (?:further|more) information|For troubleshooting|(?:During|Before) task with name|`?pip install "
)
# The whole output was set as inline code, and the writer's sentence may go on after it.
_END_OF_INLINE_CODE = re.compile(r"(?<!`)`+$|(?<=[^\s`])`[,.]? [^`\n]*$")
_LONGEST_INTERRUPTION = 8
# The sentence that joins two exceptions may be wrapped, or follow a logger's words.
_WRAPPED = 34
_LONGEST_LEAD = 200
_LONGEST_PAUSE = 4


class Line(NamedTuple):
    text: str
    """Without its indentation and the margin of an exception group."""
    indent: int
    margin: int | None
    """The column of the group's `|` or `+`."""
    raw: str


class Section(NamedTuple):
    kind: Kind
    start: int
    end: int
    line: Line
    tree: ExceptionTree | None = None
    number: int | None = None
    """Which member of a group follows. None for the mark that stands for all the rest."""


def sections(raw_lines: list[str]) -> Iterator[Section]:
    lines = [_line(raw) for raw in raw_lines]
    position = 0
    expected = False
    while position < len(lines):
        line = lines[position]
        if not line.text or line.text == '"""':
            position += 1
            continue
        section = _mark(line, position) or _exception(lines, position, expected)
        yield section
        expected = section.kind in ("cause", "context", "member")
        position = section.end


def _line(raw: str) -> Line:
    text = raw.lstrip(" \t")
    indent = len(raw) - len(text)
    if text[:1] in "|+*•-" and _MARGIN.match(text):
        inner = text[1:].lstrip(" \t")
        return Line(inner.rstrip(" \t"), max(len(text) - len(inner) - 2, 0), indent, raw)
    return Line(text.rstrip(" \t"), indent, None, raw)


def _mark(line: Line, position: int) -> Section | None:
    text = line.text
    if "above exc" in text:
        if syntax.CAUSE[:_WRAPPED] in text[:_LONGEST_LEAD]:
            return Section("cause", position, position + 1, line)
        if syntax.CONTEXT[:_WRAPPED] in text[:_LONGEST_LEAD]:
            return Section("context", position, position + 1, line)
    if text.startswith("+-"):
        if found := _MEMBER.fullmatch(text):
            number = int(found[1]) if found[1].isdigit() else None
            return Section("member", position, position + 1, line, number=number)
        if _CLOSE.fullmatch(text):
            return Section("close", position, position + 1, line)
    return None


def _exception(lines: list[Line], start: int, expected: bool) -> Section:
    line = lines[start]
    tree = ExceptionTree("", top_seen=syntax.is_header(line.text))
    if tree.top_seen or syntax.frame_of(line.text):
        end, error = _read_frames(lines, start + tree.top_seen, tree)
        if error and not tree.top_seen and _is_between_errors(lines, start, end):
            error, tree.gapless = None, False
    else:
        end, error = start, syntax.error_of(line.text)
        if not error or not (syntax.names_an_error(error[0]) or _is_linked(lines, start, error[0], expected)):
            return Section("text", start, start + 1, line)
    if error:
        tree.type, first_line = error
        end = _read_message(lines, end, first_line, tree)
    return Section("exception", start, end, line, tree)


def _is_between_errors(lines: list[Line], start: int, end: int) -> bool:
    """In a list of errors that each stand above their frames, the next error does not close these frames."""
    above = [line.text for line in lines[max(start - 4, 0) : start] if line.text]
    error = syntax.error_of(above[-1]) if above else None
    following = _next_filled(lines, end)
    if not (error and syntax.names_an_error(error[0]) and following and syntax.frame_of(following.text)):
        return False
    return not lines[end - 1].text or not any(map(syntax.frame_of, above))


def _is_linked(lines: list[Line], position: int, name: str, expected: bool) -> bool:
    """An exception that was never raised has no frames, but a chain or a group still vouches for it."""
    if closing.NOT_AN_ERROR.fullmatch(name) or closing.HEADING.fullmatch(name):
        return False
    following = _next_filled(lines, position)
    return expected or (following is not None and _mark(following, 0) is not None)


def _read_frames(lines: list[Line], start: int, tree: ExceptionTree) -> tuple[int, tuple[str, str] | None]:
    """Fill in the frames. Returns the error line and its position, or else the position after the frames."""
    frames: list[Frame] = []
    tree.frames, tree.gapless = frames, True
    frame_indent, end, interruptions = 0, start, 0
    error = None
    for position in range(start, len(lines)):
        line = lines[position]
        text = line.text
        if not text:
            continue
        if frame := syntax.frame_of(text):
            if len(frames) == limits.FRAMES:
                raise limits.too_many("frames", limits.FRAMES)
            tree.gapless &= position == end or _only_log_records(lines[end:position])
            frames.append(frame)
            frame_indent = line.indent
        elif text == syntax.END or syntax.is_header(text) or _mark(line, position):
            break
        elif error := _closing_error(lines, position, frame_indent, frames, adjacent=position == end):
            tree.gapless &= _only_log_records(lines[end:position])
            end = position
            break
        elif syntax.is_gap(text):
            tree.gapless &= not frames
            tree.top_seen &= bool(frames)
        elif _DECORATION.fullmatch(text):
            if frames and _CARETS.fullmatch(text):
                frames[-1] = _underlined(frames[-1], lines[position - 1], line)
        elif frames and _is_source(line, frame_indent, lines[end:position], frames[-1]):
            if not frames[-1].code:
                frames[-1] = replace(frames[-1], code=text)
        else:
            interruptions += 1
            if interruptions > _LONGEST_INTERRUPTION or text.startswith(("```", "#")):
                break
            continue
        end, interruptions = position + 1, 0
    tree.gapless &= bool(frames and error)
    tree.top_seen &= bool(frames)
    return end, error


def _underlined(frame: Frame, above: Line, carets: Line) -> Frame:
    start = carets.indent - above.indent
    end = start + len(carets.text)
    fits = above.text == frame.code and start >= 0 and end <= len(frame.code)
    return replace(frame, carets=(start, end)) if fits else frame


def _only_log_records(lines: list[Line]) -> bool:
    """Another writer's records hide no frames. Any other text may stand in place of some."""
    return all(syntax.is_log_record(line.text) for line in lines if line.text)


def _is_source(line: Line, frame_indent: int, between: list[Line], frame: Frame) -> bool:
    if line.indent > frame_indent:
        return not between or _only_log_records(between)
    if line.indent < frame_indent or line.text.startswith("```") or syntax.is_log_record(line.text):
        return False
    if line.text[0].isupper() and closing.HEADING.fullmatch(line.text.rstrip(":")):
        return False
    # The indentation is lost. Since 3.13 a statement is shown in full, so it may take several lines.
    return not between and (not frame.code or frame.code.endswith(("(", "[", "{", ",")))


def _closing_error(
    lines: list[Line], position: int, frame_indent: int, frames: list[Frame], *, adjacent: bool
) -> tuple[str, str] | None:
    line = lines[position]
    error = syntax.error_of(line.text)
    if not error:
        return None
    following = _next_filled(lines, position)
    frames_go_on = following is not None and syntax.frame_of(following.text) is not None
    # `Exception` alone is as often a heading.
    if syntax.names_an_error(error[0]) and (adjacent or error != ("Exception", "")):
        source = frames_go_on or line.text.endswith(",") or not error[1]
        return None if line.indent > frame_indent and source else error
    if line.indent > frame_indent or frames_go_on:
        return None
    code = frames[-1].code if frames else ""
    return error if closing.is_class(*error, code, adjacent=adjacent) else None


def _next_filled(lines: list[Line], position: int) -> Line | None:
    return next((line for line in lines[position + 1 : position + 4] if line.text), None)


def _read_message(lines: list[Line], start: int, first_line: str, tree: ExceptionTree) -> int:
    """Fill in the message and the notes, and return the position after them."""
    first = lines[start]
    end = _end_of_message(lines, start, bool(tree.frames), first_line)
    message, notes = [first_line], []
    for line in lines[start + 1 : end]:
        if syntax.NOTE.match(line.text):
            notes.append(line.text)
        elif notes or (tree.type == "KeyError" and first_line.startswith("'")):
            # A key is printed as its repr, which is one line.
            if line.text:
                notes.append(line.text)
        elif line.margin is not None and first.margin is None:
            message.append(line.raw[min(first.indent, line.margin) :].rstrip())
        else:
            message.append(" " * (line.indent - first.indent) + line.text if line.text else "")
    tree.message, tree.notes = "\n".join(message).strip(), notes
    if tree.message.count("`") % 2:
        tree.message = _END_OF_INLINE_CODE.sub("", tree.message)
    return end


def _end_of_message(lines: list[Line], start: int, has_frames: bool, first_line: str) -> int:
    """Nothing marks the end of a message, so take only what is joined to it or closed off by a mark."""
    first = lines[start]
    sure = filled = start + 1
    joined = True
    open_ended = first_line.endswith(":") or (not first_line and first.text.endswith(":"))
    for position in range(start + 1, min(start + limits.MESSAGE_LINES, len(lines))):
        line = lines[position]
        text = line.text
        if first.margin is not None and line.margin is None and text:
            return filled if _mark(line, position) else sure
        if not text:
            if position - filled >= _LONGEST_PAUSE:
                return sure
            continue
        if text == syntax.END or _mark(line, position):
            return filled
        announced = open_ended and position == start + 1 and syntax.error_of(text)
        enclosed = first.margin is not None and not syntax.is_header(text)
        if not (announced or enclosed) and _starts_something_else(line, first):
            closes_a_fence = has_frames and text == "```" and position == filled
            return filled if closes_a_fence and _is_output(lines[sure:filled]) else sure
        if position > filled and first.margin is None and text.istitle() and closing.HEADING.fullmatch(text):
            return sure
        if position > filled and not (open_ended and filled == start + 1):
            joined = joined and line.indent > first.indent
        # Under a lone error line, people go straight on with their own words.
        if not has_frames and line.indent <= first.indent and " validation error" not in first_line:
            joined = joined and open_ended
        filled = position + 1
        if joined or first.margin is not None or _STILL_THE_MESSAGE.match(text):
            sure = filled
        if syntax.NOTE.match(text):
            joined = False
    # A text that starts with the header was captured, not written, so its last paragraphs are the message's.
    captured = has_frames and lines[0].text == syntax.HEADER and len(lines) - start < limits.MESSAGE_LINES
    return filled if captured and _is_output(lines[sure:filled]) else sure


def _is_output(lines: list[Line]) -> bool:
    return not any(_VERSION_OR_QUESTION.search(line.text) for line in lines)


def _starts_something_else(line: Line, first: Line) -> bool:
    text = line.text
    if syntax.is_header(text) or syntax.frame_of(text) or syntax.is_log_record(text):
        return True
    if line.indent > first.indent:
        return False
    if _AFTER_THE_MESSAGE.match(text) or syntax.warning_of(text):
        return True
    error = syntax.error_of(text)
    return bool(error and error[1] and syntax.names_an_error(error[0]))
