"""rich's boxes, as also printed by Typer, structlog's console renderer and RichHandler."""

import re

from crashlab.model import Frame

from .. import limits, syntax

_SIDES = "│|┃"
_TOP = re.compile(r"[╭┌+][─-]+(?: (Traceback \(most recent call last\)|Sub-exception #(\d+)) [─-]*)?[╮┐+]?")
_BOTTOM = re.compile(r"[╰└]─|\+-+\+$")
_LOCATION = re.compile(r"(?P<file>.+):(?P<line>\d{1,9}) in (?P<function>\S+)")
_SOURCELESS = re.compile(r"in (?P<function>\S+):(?P<line>\d{1,9})")
_SOURCE = re.compile(r"(?P<marker>(?:[❱>?]|\\u2771) +)?\d+(?: [ │|]*(?P<code>[^│╭╰]*).*)?")
_NOTE = "[NOTE] "
_LONGEST_LOCATION = 1000


def may_be_in(text: str) -> bool:
    return "❱" in text or "call last) ─" in text or "call last) -" in text or "Sub-exception #" in text


def rewrite(lines: list[str], width: int = 0, depth: int = 0) -> list[str]:
    if depth > limits.NESTING:
        raise limits.too_deep()
    result: list[str] = []
    position = 0
    if width and lines and not _TOP.fullmatch(lines[0].strip()):
        position = _copy_message(lines, 0, 0, width, result)
    while position < len(lines):
        line = lines[position]
        text = line.strip()
        top = _TOP.fullmatch(text)
        if not (top[1] if top else text.startswith("│") and _is_frame_row(text)):
            result.append(line)
            position += 1
            continue
        column = len(line) - len(line.lstrip())
        rows, position = _box(lines, position + bool(top))
        if top and top[2]:
            result += syntax.member_lines(int(top[2]), rewrite(rows, len(text) - 4, depth + 1))
            continue
        result += [syntax.HEADER] * bool(top) + _frames(rows, len(text) - 4)
        if (
            position < len(lines)
            and (untitled := _TOP.fullmatch(lines[position].strip()))
            and not untitled[1]
        ):
            # A SyntaxError shows its source in a second box.
            _, position = _box(lines, position + 1)
        position = _copy_message(lines, position, column, max(width, len(text)), result)
    return result


def _is_frame_row(text: str) -> bool:
    row = text.strip("│ ")
    return row.startswith("❱") or bool(_LOCATION.fullmatch(row))


def _box(lines: list[str], start: int) -> tuple[list[str], int]:
    """The rows of a box without its sides, and the position after it."""
    rows = []
    for position in range(start, len(lines)):
        text = lines[position].strip()
        if text and text[0] in _SIDES:
            rows.append(text[1:].removeprefix(" ").removesuffix(text[0]).rstrip())
        elif _BOTTOM.match(text):
            return rows, position + 1
        elif syntax.is_gap(text):
            rows.append(text)
        elif text and not syntax.is_log_record(text):
            return rows, position
    return rows, len(lines)


def _frames(rows: list[str], width: int) -> list[str]:
    result: list[str] = []
    location = previous = ""
    for row in rows:
        text = row.strip()
        if not text or text[0] in "╭│╰┌└+|":
            location = ""
        elif not location and (source := _SOURCE.fullmatch(text)):
            if source["marker"] and source["code"]:
                result.append(f"    {source['code'].strip()}")
        elif syntax.is_gap(text) and not _LOCATION.fullmatch(text):
            result.append(syntax.GAP)
        else:
            location = (_rejoined(location, previous, text, width) if location else text)[-_LONGEST_LOCATION:]
            if found := _LOCATION.fullmatch(location) or _SOURCELESS.fullmatch(location):
                file = found.groupdict().get("file", "<string>")
                result += syntax.frame_lines(Frame(file, int(found["line"]), found["function"]))
                location = ""
        previous = text
    return result


def _rejoined(start: str, previous_row: str, row: str, width: int) -> str:
    """rich wraps between words, and splits only a word that is longer than a whole row."""
    split_word = len(previous_row) >= width and " " not in previous_row and not row.startswith("in ")
    return start + row if split_word else f"{start} {row}"


def _copy_message(lines: list[str], start: int, column: int, width: int, result: list[str]) -> int:
    """Copy the error line and its notes with the wrapping undone, and return the position after them."""
    previous = ""
    end = min(len(lines), start + limits.MESSAGE_LINES)
    for position in range(start, end):
        line = lines[position]
        text = line.strip()
        if not text or line[:column].strip() or _TOP.fullmatch(text) or syntax.is_log_record(text):
            return position
        if len(previous) <= width < len(previous) + 1 + len(text.partition(" ")[0]) and not (
            position == start or text.startswith((_NOTE, "For troubleshooting", "For further"))
        ):
            result[-1] = _rejoined(result[-1], previous, text, width)
        else:
            result.append(line[column:].rstrip().removeprefix(_NOTE))
        previous = line[column:].rstrip()
    return end
