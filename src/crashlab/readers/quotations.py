"""Taking the backticks, emphasis or quotation marks off a traceback that a writer has put between them."""

import re
from itertools import pairwise

from . import syntax

_START = (
    r"(?:Traceback \(|\+ Exception Group|File [\"“'\[/~\w]|Cell In|-{20}|\w+ +Traceback \("
    r"|\[?[^\s`\"]{1,500}\.py(?:\", line |:\d+\]?, in |\]? in ))"
)
_OPENING = re.compile(rf"(?<![^\s:(])(`{{1,3}}|\"(?!\")|'(?!')|“|(?:\*\*?|_)(?=[TF]))(?= *{_START})")
_WHOLE_LINE = re.compile(r"( *)(?:(?:[-*>]|\d+\.) +)?(`{1,3})(?!`)(.*[^`])\2 *")
_CUE = re.compile(rf"[`\"'“*_] *{_START}")
_ENDS_OPEN = re.compile(r"(?<!`)[`“]$")
_LONGEST_LEAD = 400


def unquoted(lines: list[str]) -> list[str]:
    result: list[str] = []
    closer = ""
    line_by_line = False
    for line, following in pairwise([*lines, ""]):
        # The opening mark may end its line.
        start = line[:_LONGEST_LEAD] + (following[:_LONGEST_LEAD] if _ENDS_OPEN.search(line[-2:]) else "")
        if not (closer or line_by_line or _CUE.search(start)):
            result.append(line)
            continue
        whole = _WHOLE_LINE.fullmatch(line)
        if whole and not closer and (line_by_line or _is_first_line(whole[3])):
            result.append(whole[1] + whole[3])
            line_by_line = True
            continue
        line_by_line = line_by_line and not line.strip()
        if line.lstrip().startswith("```") and closer != "```":
            # The quotation was never closed.
            closer = ""
        if closer:
            if (end := _end_of_quotation(line, closer)) is not None:
                result += [line[:end], syntax.END, line[end + len(closer) :]]
                closer = ""
                continue
        elif opening := _OPENING.search(start):
            mark, lead, rest = opening[1].replace("“", "”"), line[: opening.start()], line[opening.end() :]
            if _end_of_quotation(rest, mark) is None and (mark not in "\"'" or not rest.count(mark) % 2):
                closer = mark
                # Words go on a line of their own. A prefix such as `> ` stays with its line.
                result += [lead, rest] if re.search(r"[^\W\d]", lead) else [lead + rest]
                continue
        result.append(line)
    return result


def _is_first_line(text: str) -> bool:
    return "`" not in text and bool(re.match(_START, text.lstrip()))


def _end_of_quotation(line: str, mark: str) -> int | None:
    """Marks of the same kind inside the traceback come in pairs."""
    if mark[0] in "`\"'" and line.count(mark) % 2 == 0:
        return None
    if mark[0] != "`":
        return len(line.rstrip()) - len(mark) if line.rstrip().endswith(mark) else None
    return line.rfind(mark)
