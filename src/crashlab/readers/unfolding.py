"""Giving each line of a traceback a line of its own again, after JSON, repr() or a log shipper folded it."""

import re
from collections import Counter

from . import json_records, syntax
from .markup import plain_lines

_CRI = re.compile(r"(\S+ (?:stdout|stderr)) ([PF])(?: |$)")
_FRAME = re.compile(r"File \\*\"[^\"]{1,1000}\", line \d")
_ESCAPED_BREAK = re.compile(
    r"(?:\\[nr]|#012)(?: |\\t|\\xa0|\\u00a0|[|+>])*(?:File \\*\"|Traceback \()|last\):?(?:\\[nr]|#012)"
)
_ESCAPE = re.compile(r"\\(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "'": "'", "\\": "\\", "/": "/"}
_STRING_BODY = {quote: re.compile(rf"(?:[^\\{quote}]+|\\.)*") for quote in "'\""}
_OPENING_QUOTE = re.compile(r"(?:^|[=:(\[,] ?|\bb)'[^']*$")
_LIST_SEPARATOR = re.compile(r"(?<=\\n)['\"], ['\"]")
_LIST_END = re.compile(r"(?<=\\n)['\"]\]")
_JOINT = re.compile(
    rf"(?=File \"[^\"]{{1,1000}}\", line \d|(?<!Group )Traceback \(most recent call last\):"
    rf"|{syntax.CAUSE}|{syntax.CONTEXT}|During task with name '|For troubleshooting, |\[Previous line rep)"
)
_GROUP_JOINT = re.compile(r"(?<=\s)(?=\|(?: |$)|\+-[+-]|\+ Exception Group)")
_ERROR_START = re.compile(r"(?<=\s)(?<!raise )(?<!except )([A-Za-z_][\w.]{0,200})(?:: |:?\s*$)")
_CSV_CELL = re.compile(r'(?:^|(?<=,))"([^"]*(?:""[^"]*)*)"(?=,|\r?$)', re.MULTILINE)
_CARETS = re.compile(r" [~^]{2,}(?= |$)")
_PLAIN = re.compile(r"[\w .,:;=/()'-]*")
_BEFORE_LONG_PATH = re.compile(r'File ?\r?\n *"')
_WORD_WRAPPED = re.compile(r'^ *File "[^"]{1,1000}",(?: line(?: \d+,(?: in)?)?)? ?$')
_FUNCTION = re.compile(r"<\w+>|(?!raise$)[a-z_]\w*")
_LONGEST_UNWRAPPED = 20_000
_DEEPEST = 6


def unfolded_lines(text: str, depth: int = 0) -> list[str]:
    if depth > _DEEPEST:
        return plain_lines(text)
    if text.lstrip()[:1] in ("{", "[") and (document := json_records.decoded(text)) is not None:
        return _record_lines("", document, depth) or plain_lines(text)
    if "stderr P " in text or "stdout P " in text:
        text = "\n".join(_join_partial_lines(text.replace("\r\n", "\n").split("\n")))
    if 'File ""' in text.replace('File "", line', ""):
        text = _CSV_CELL.sub(_cell_text, text)
    lines = _unwrapped(plain_lines(_BEFORE_LONG_PATH.sub('File "', text)))
    result: list[str] = []
    parts: dict[str, str] = {}
    for line in lines:
        if '"' not in line and "call last" not in line:
            result.append(line)
        elif found := json_records.record_in(line):
            prefix, record = found
            if isinstance(record, dict) and isinstance(stream := record.get("stream"), str):
                if part := json_records.unfinished_part(record):
                    parts[stream] = parts.get(stream, "") + part
                    continue
                if stream in parts:
                    record["log"] = parts.pop(stream) + str(record.get("log", ""))
            result += _record_lines(prefix, record, depth)
        else:
            result += _unfolded(line, depth)
    return result


def _record_lines(outer: str, record: dict[str, object] | list[object], depth: int) -> list[str]:
    lines: list[str] = []
    for prefix, text in json_records.texts_of(record):
        inner = [text] if prefix and _PLAIN.fullmatch(text) else unfolded_lines(text, depth + 1)
        if prefix and syntax.END not in inner:
            # A record inside a record has a level of its own.
            nested = text.startswith('{"')
            lines += [outer + line if nested else outer + prefix + line for line in inner]
        else:
            lines += [*inner, syntax.END]
    return lines


def _join_partial_lines(lines: list[str]) -> list[str]:
    """A container runtime marks every piece of a long line but the last with P."""
    result: list[str] = []
    pieces: dict[str, list[str]] = {}
    for line in lines:
        if found := _CRI.match(line):
            stream = found[1][-3:]
            pieces.setdefault(stream, [f"{found[1]} F "]).append(line[found.end() :])
            if found[2] == "F":
                result.append("".join(pieces.pop(stream)))
        else:
            result.append(line)
    return result + ["".join(rest) for rest in pieces.values()]


def _cell_text(cell: re.Match[str]) -> str:
    # The columns after a whole traceback are no part of its message.
    return cell[1].replace('""', '"') + "\n\n" * ("\n" in cell[1])


def _unwrapped(lines: list[str]) -> list[str]:
    """Undo the line breaks that a narrow terminal or a mail program has put into frames."""
    broken = [
        line
        for line in lines
        if 'File "' in line[:16]
        and 'File "",' not in line
        and (_WORD_WRAPPED.search(line) or not _FRAME.search(line))
    ]
    if not broken:
        return lines
    width, times = Counter(map(len, broken)).most_common(1)[0]
    is_terminal = times > 1 and not any(len(line) > width and 'File "' in line for line in lines)
    is_terminal &= not all(line.rstrip().endswith(", in") for line in broken)
    result: list[str] = []
    previous = ""
    for line in lines:
        continues = previous and line and 'File "' not in line and len(result[-1]) < _LONGEST_UNWRAPPED
        if continues and is_terminal and len(previous) == width and not _starts_a_line(line):
            result[-1] += line
        elif (
            continues
            and _WORD_WRAPPED.search(previous)
            # Where a page has swallowed `<module>`, the next line is the source.
            and (not previous.rstrip().endswith(" in") or _FUNCTION.fullmatch(line.strip()))
            and _FRAME.search(joined := f"{previous} {line.strip()}")
        ):
            result[-1] = joined
        else:
            result.append(line)
        previous = line
    return result


def _starts_a_line(line: str) -> bool:
    error = syntax.error_of(line)
    return line.startswith("    ") or bool(error and error[1] and syntax.names_an_error(error[0]))


def _unfolded(line: str, depth: int) -> list[str]:
    if ("\\" in line or "#012" in line) and (escaped := _ESCAPED_BREAK.search(line)):
        text = line.replace("#012", "\n") if "#012" in escaped[0] else _unescaped(line, escaped.start())
        return [*unfolded_lines(text, depth + 1), syntax.END]
    first = _FRAME.search(line) if ", line " in line else None
    if first and (
        "call last)" in line[: first.start()]
        or _FRAME.search(line, first.end())
        or (": " in line[first.end() :] and _error_start(line[first.end() :]) is not None)
    ):
        return _split_at_joints(line)
    return [line]


def _unescaped(line: str, inside: int) -> str:
    """The text of the string literal around a position, with whatever precedes it on the line."""
    if _LIST_SEPARATOR.search(line):
        # The items of a list choose their quotes one by one.
        items = _LIST_END.split(_LIST_SEPARATOR.sub("", line), maxsplit=1)[0]
        return _ESCAPE.sub(_character, items)
    # The literal's own kind of quote is escaped inside it, and frames always hold double quotes.
    quote = '"' if 'File \\"' in line or "File \\\\" in line else "'"
    quoted = quote in line[:inside] and (quote == '"' or bool(_OPENING_QUOTE.search(line, 0, inside)))
    body = _STRING_BODY[quote].match(line, inside) if quoted else None
    return _ESCAPE.sub(_character, line[: body.end()] if body else line)


def _character(escape: re.Match[str]) -> str:
    code = escape[0][1:]
    if len(code) > 1:
        return chr(int(code[1:], 16))
    return _ESCAPES.get(code, escape[0])


def _split_at_joints(line: str) -> list[str]:
    result: list[str] = []
    for row in _GROUP_JOINT.split(line) if "+-+--" in line else [line]:
        # Inside a group the margins show where each line began.
        for piece in filter(None, map(str.strip, [row] if row.startswith("|") else _JOINT.split(row))):
            if piece.startswith('File "'):
                start = _error_start(piece)
                result.append("  " + _CARETS.sub("", piece[:start]).rstrip())
                result += [] if start is None else [piece[start:]]
            else:
                result.append(piece)
    return result


def _error_start(text: str) -> int | None:
    for found in _ERROR_START.finditer(text):
        module, _, name = found[1].rpartition(".")
        if syntax.names_an_error(found[1]) or (module and name[:1].isupper() and not name.isupper()):
            return found.start()
    return None
