"""An exception as VS Code's debugger shows it: its type, its message, and the innermost call first."""

import re

from .. import syntax

_TITLE = re.compile(r"Exception has occurred: ([\w.]+)(?: +\(note: .*)?")
_LONGEST_MESSAGE = 20


def may_be_in(text: str) -> bool:
    return "Exception has occurred: " in text


def rewrite(lines: list[str]) -> list[str]:
    result: list[str] = []
    position = 0
    while position < len(lines):
        title = _TITLE.fullmatch(lines[position].strip())
        box = _box(lines, position + 1, title[1]) if title else None
        rewritten, position = box or ([lines[position]], position + 1)
        result += rewritten
    return result


def _box(lines: list[str], start: int, kind: str) -> tuple[list[str], int] | None:
    """Its lines in CPython's order, and where it ends. None for a chain, which has other errors' frames."""
    near = range(start, min(start + _LONGEST_MESSAGE, len(lines)))
    first = next((n for n in near if syntax.frame_of(lines[n].strip())), None)
    message = [line.strip() for line in lines[start:first]] if first else []
    if first is None or {syntax.HEADER, syntax.CAUSE, syntax.CONTEXT} & set(message):
        return None
    frames: list[list[str]] = []
    end = first
    for line in (lines[n] for n in range(first, len(lines))):
        if syntax.frame_of(line.strip()):
            frames.append([line])
        elif line[:1].isspace() or (len(frames[-1]) == 1 and not _is_error(line)):
            frames[-1].append(line)
        else:
            break
        end += 1
    stack = [syntax.HEADER, *(line for frame in reversed(frames) for line in frame)]
    if end < len(lines) and _is_error(lines[end]):
        # Later versions repeat the error below the frames.
        return (stack, end) if lines[end].partition(":")[0].endswith(kind) else None
    headline, *rest = message or [""]
    return [*stack, f"{kind}: {headline}", *rest, syntax.END], end


def _is_error(line: str) -> bool:
    error = syntax.error_of(line.strip())
    return error is not None and syntax.names_an_error(error[0])
