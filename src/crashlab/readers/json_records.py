"""JSON log records, turned back into the lines that the program wrote."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from crashlab.model import Frame

from . import syntax

_MESSAGES = ("log", "message", "msg", "event", "textPayload", "MESSAGE", "@message", "body", "line", "text")
_ERRORS = ("error", "err", "exception", "exc_info", "detail", "reason")
_LEVELS = ("level", "levelname", "severity", "log.level", "severity_text", "severityText")
_SOURCES = (
    "stream",
    "container_name",
    "CONTAINER_NAME",
    "container_id",
    "pod",
    "pod_name",
    "logStreamName",
    "_PID",
)
_TYPE = re.compile(
    r"(?:error|exception|exc)[._]?(?:type|class|kind|name)|error|ename|type|kind|class", re.IGNORECASE
)
_VALUE = re.compile(r"(?:error|exception|exc)[._]?(?:message|value|msg)|evalue|message|value", re.IGNORECASE)
_TRACEBACK = re.compile(r"most recent call|File \\*\"[^\n]{1,1000}?\", line \d")
_FIELD = re.compile(r"\s*(\"[\w.@-]{1,40}\": ?\".*\"),?\s*")
_DEEPEST = 12


def decoded(text: str) -> dict[str, Any] | list[Any] | None:
    try:
        value = msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict | list) else None


def record_in(line: str) -> tuple[str, dict[str, Any] | list[Any]] | None:
    """The JSON record that a line ends with, and the log prefix before it."""
    start = line.find('{"', 0, 300)
    if start < 0:
        field = _FIELD.fullmatch(line) if '": ' in line[:60] else None
        record = decoded(f"{{{field[1]}}}") if field else None
        return ("", record) if isinstance(record, dict) and any(key in record for key in _MESSAGES) else None
    if line[start - 1 : start] == "[":
        start -= 1
    prefix = line[:start]
    # A provider's reply in an exception's message is no log record.
    if "Error" in prefix or "Exception" in prefix or (prefix.strip() and not syntax.is_log_record(prefix)):
        return None
    record = decoded(line[start:].rstrip(", "))
    if isinstance(record, dict) and not any(key in record for key in (*_MESSAGES, *_LEVELS)):
        return (prefix, record) if _TRACEBACK.search(line) or "Error" in line else None
    return None if record is None else (prefix, record)


def unfinished_part(record: object) -> str | None:
    """Docker splits a long line over several records, of which only the last ends in a newline."""
    if isinstance(record, dict) and "stream" in record and isinstance(part := record.get("log"), str):
        return part if len(part) >= 4096 and not part.endswith("\n") else None
    return None


def texts_of(record: dict[str, Any] | list[Any], depth: int = 0) -> Iterator[tuple[str, str]]:
    """What a record says, as pairs of a log prefix and a text. A whole traceback comes with no prefix."""
    if depth > _DEEPEST:
        return
    if isinstance(record, list):
        if lines := _traceback_from_list(record):
            yield "", lines
            return
        for item in record:
            if isinstance(item, dict | list):
                yield from texts_of(item, depth + 1)
        return
    level = next((record[key] for key in _LEVELS if isinstance(record.get(key), str)), "log")
    source = " ".join(str(record[key]) for key in _SOURCES if key in record)
    prefix = f"{level.upper()} [{source}]: "
    error = _error_line(record)
    if error:
        yield prefix, error
    tracebacks: dict[str, str] = {}
    for key, value in record.items():
        if isinstance(value, dict | list):
            for inner, text in texts_of(value, depth + 1):
                if inner:
                    yield inner.replace("LOG", level.upper(), 1), text
                else:
                    _keep_fullest(tracebacks, text)
        elif isinstance(value, str):
            if _TRACEBACK.search(value) and ("\n" in value.strip() or key not in _MESSAGES):
                _keep_fullest(tracebacks, value)
            elif key in _MESSAGES or key in _ERRORS:
                yield prefix, value.removesuffix("\n").removesuffix("\r")
    for text in tracebacks.values():
        yield "", text


def _keep_fullest(tracebacks: dict[str, str], text: str) -> None:
    """Formatters often put one traceback in two fields."""
    ending = text.rstrip().rpartition("\n")[2]
    tracebacks[ending] = max(tracebacks.get(ending, ""), text, key=len)


def _error_line(record: dict[str, Any]) -> str | None:
    texts = {key: value for key, value in record.items() if isinstance(value, str)}
    kinds = (
        value for key, value in texts.items() if syntax.names_an_error(value[:200]) and _TYPE.fullmatch(key)
    )
    if kind := next(kinds, None):
        # `error.message` is the exception's own, where plain `message` may be the logger's.
        if keys := sorted(filter(_VALUE.fullmatch, texts), key=lambda key: key in ("message", "value")):
            return f"{kind}: {texts[keys[0]]}"
        return f"{kind}: {texts['error']}" if texts.get("error", kind) != kind else None
    return None


def _traceback_from_list(items: list[Any]) -> str | None:
    if items and all(isinstance(item, str) for item in items):
        text = "\n".join(item.removesuffix("\n") for item in items)
        return text if _TRACEBACK.search(text) else None
    return "\n".join(_structlog_chain(items, 0)) or None


def _structlog_chain(stacks: object, depth: int) -> list[str]:
    """structlog's `dict_tracebacks`: the last exception first, each followed by the one behind it."""
    lines: list[str] = []
    link: list[str] = []
    for stack in reversed(stacks if isinstance(stacks, list) and depth < _DEEPEST else []):
        if not (isinstance(stack, dict) and "exc_type" in stack and isinstance(stack.get("frames"), list)):
            return []
        own = [syntax.HEADER] * bool(stack["frames"])
        for frame in stack["frames"]:
            if isinstance(frame, dict) and frame.get("filename"):
                place = Frame(str(frame["filename"]), frame.get("lineno"), str(frame.get("name", "")))
                own += syntax.frame_lines(place)
            else:
                own.append(syntax.GAP)
        own += f"{stack['exc_type']}: {stack.get('exc_value', '')}".split("\n")
        own += map(str, _listed(stack.get("exc_notes")))
        for number, member in enumerate(_listed(stack.get("exceptions")), 1):
            own += syntax.member_lines(number, _structlog_chain(member, depth + 1))
        lines += link + own
        link = [syntax.CAUSE if stack.get("is_cause") else syntax.CONTEXT]
    return lines


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
