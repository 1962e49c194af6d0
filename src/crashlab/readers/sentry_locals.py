"""The locals of a Sentry frame, reduced to shapes.

The SDK sends dicts and lists, cut to ten items, and the repr of everything else. Those are rebuilt as far as
they can be, and the failing line is read over them just as the runtime reads it over live values.
"""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from crashlab.runtime.model_replies import ModelReply
from crashlab.runtime.shapes.operands import USUAL_NAMES, Operands
from crashlab.runtime.shapes.scenes import Scenes
from crashlab.runtime.shapes.ties import Tie, Ties
from crashlab.runtime.shapes.values import UNKNOWN
from crashlab.runtime.shapes.vocabulary import COMMON_NAMES, names_in

_BREADTH = 10
_DEEPEST = 6
_LONGEST_REPR = 20_000
_MOST_VARIABLES = 100
_MOST_LINES = 10
_LONGEST_LINE = 500
_CLASS = re.compile(r"<(?:[\w.<>]+\.)?(\w{1,60}) object |<(Response) \[|<(ClientResponse)\(|(\w{1,60})\(")
_STATUS = re.compile(r"<(?:Response |ClientResponse\(\S*\) )\[(\d{3})\b")
_STOP = re.compile(r"\b(?:finish|stop|done)_reason'?[=:] ?(?:<\w+\.)?'?(\w{1,40})")
_REFUSAL = re.compile(r"""\brefusal'?[=:] ?['"]""")
_CALLS = re.compile(r"\btool_calls'?[=:] ?\[[^\]]|ToolUseBlock\(")


class _Reply:
    """A local whose repr shows that it is a response."""

    request = ""
    parts = ()

    def __init__(self, text: str, place: tuple[str, int, str]) -> None:
        self.place = self.outcome = place
        self.described: dict[str, Any] = {"asked_at": [place]}
        if status := _STATUS.match(text):
            self.described["status"] = int(status[1])
        elif stop := _STOP.search(text):
            model = ModelReply()
            model.stop_reason = stop[1]
            self.described.update(
                kind="model",
                stop_reason=stop[1],
                cut=model.is_cut,
                refused=model.is_refused or bool(_REFUSAL.search(text)),
                tool_calls=None if _CALLS.search(text) or stop[1].startswith("tool") else [],
            )


def shapes_of_frame(
    place: tuple[str, int, str],
    error: tuple[str, str],
    source: tuple[Sequence[str | None], str, Sequence[str | None]],
    variables: dict[str, Any],
) -> dict[str, Any]:
    """`error` is a name and a message, and `source` the frame's line between those around it."""
    before, after = source[0][-_MOST_LINES:], source[2][:_MOST_LINES]
    lines = [(line or "")[:_LONGEST_LINE] for line in (*before, source[1], *after)]
    tree = ast.Module(list(_statements(lines, place[1] - len(before))), [])
    variables = dict(list(variables.items())[:_MOST_VARIABLES])
    values = {name: _rebuilt(value) for name, value in variables.items()}
    replies = dict(_replies(tree, variables, place))

    def asked(span: range) -> Ties:
        return tuple(Tie(reply, "near") for line, reply in replies.items() if line in span)

    scope = USUAL_NAMES | values
    operands = Operands(place[0], tree, place[1], scope, find=lambda _: (), asked=asked)
    scenes = Scenes(COMMON_NAMES | names_in("\n".join(lines)), values=False)
    scene = scenes.statement(operands, _error(*error), values if place[2].startswith("<") else {})
    scene.update(at=place, error=error[0], values=scenes.variables(values) | scene["values"])
    told = [reply.described for reply in dict.fromkeys([*scenes.replies, *replies.values()])]
    return {"source": "sentry", "scenes": [_without_none(scene)], "replies": told}


def _statements(lines: list[str], first: int) -> Iterator[ast.stmt]:
    """Those that are whole in a few lines cut out of a file. Their nesting is not kept."""
    start = 0
    while start < len(lines):
        end = start + 1
        for stop in range(end, len(lines) + 1):
            text = "\n".join(lines[start:stop]).lstrip().replace("elif ", "if ", lines[start].count("elif "))
            if tree := _parsed(text) or _parsed(f"{text} pass"):
                yield from ast.increment_lineno(tree, first + start - 1).body if lines[start].strip() else ()
                end = stop if lines[start].strip() else end
                break
        start = end


def _parsed(text: str) -> ast.Module | None:
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(text)
    return None


def _replies(
    tree: ast.Module, variables: dict[str, Any], at: tuple[str, int, str]
) -> Iterator[tuple[int, _Reply]]:
    """By the line that assigned them last."""
    assigned = {
        node.targets[0].id: node.lineno
        for node in tree.body
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name) and node.lineno < at[1]
    }
    for name, line in assigned.items():
        text = variables.get(name)
        if isinstance(text, str) and _CLASS.match(text) and (_STATUS.match(text) or _STOP.search(text)):
            yield line, _Reply(text, (at[0], line, at[2]))


def _rebuilt(value: Any, depth: int = 0) -> Any:
    if isinstance(value, dict | list) and (len(value) >= _BREADTH or depth > _DEEPEST):
        return UNKNOWN
    if isinstance(value, dict):
        return {key: _rebuilt(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_rebuilt(item, depth + 1) for item in value]
    if not isinstance(value, str):
        return value
    tree = _parsed(value) if len(value) < _LONGEST_REPR and not value.endswith("...") else None
    if tree and len(tree.body) == 1 and isinstance(tree.body[0], ast.Expr):
        return _literal(tree.body[0].value, depth)
    found = _CLASS.match(value)
    return _object(found[found.lastindex or 0], {}) if found else UNKNOWN


def _literal(node: ast.expr, depth: int) -> Any:
    if depth > _DEEPEST:
        return UNKNOWN
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
        return _object(
            node.func.id, {each.arg or "": _literal(each.value, depth + 1) for each in node.keywords}
        )
    if isinstance(node, ast.List):
        return [_literal(each, depth + 1) for each in node.elts]
    with suppress(ValueError, TypeError, RecursionError):
        return ast.literal_eval(node)
    return UNKNOWN


def _object(class_name: str, fields: dict[str, Any]) -> object:
    """One with nothing but the name and the attributes that a repr shows."""
    made = type(class_name[:60], (), {})()
    vars(made).update(fields)
    return made


def _error(name: str, message: str) -> Exception:
    if name == "KeyError":
        return KeyError(_rebuilt(message))
    kinds = {each.__name__: each for each in (TypeError, ValueError, IndexError, AttributeError)}
    return kinds.get(name, Exception)(message)


def _without_none(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_none(item) for key, item in value.items() if item is not None}
    return [_without_none(item) for item in value] if isinstance(value, list) else value
