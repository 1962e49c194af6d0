"""Ways to change a reply that might stop a crash. Each is a guess: only a run can tell."""

import json
import re
from collections.abc import Iterator
from typing import Any

from crashlab.model import Crash
from crashlab.readers.capsules import Reply

from .reply_parts import GONE, Edit, Lines, Path, ReplyParts, children, parsed, plain

Edits = list[Edit]

_MOST_CHOICES = 3
_NOT_JSON = re.compile(r"JSONDecodeError|Invalid JSON|json_invalid|Invalid json output")
_MISSING = re.compile(
    r"(?m)^KeyError: '(.+)'$|^(?:[\w.]+\.)?(\w+)\n +Field required|required .*argument: '(\w+)'"
)
_TEXT_KEYS = ("content", "text", "arguments", "partial_json", "delta")
_EXAMPLES = {"string": "text", "integer": 1, "number": 1, "boolean": False, "array": [], "object": {}}


def mends(parts: ReplyParts, reply: Reply, crash: Crash, literals: set[str]) -> Iterator[Edits]:
    """Those that the error points to. `literals` are the strings in the app's source."""
    error = "\n".join(f"{raised.name}: {raised.message}" for raised in crash.exceptions)
    nodes = list(parts.nodes())
    if _NOT_JSON.search(error):
        yield from _as_json(nodes)
    yield from _another_value(parts, nodes, error, reply, literals)
    for key in dict.fromkeys("".join(groups) for groups in _MISSING.findall(error)):
        yield from _with_key(parts, nodes, key)
    yield from _like_its_neighbours(parts, nodes)
    if "None" in error:
        yield from _filled(parts, nodes, reply)
    if (reply.status or 0) >= 400:
        yield from (
            [Edit((), empty, f"replaced by {name}")]
            for empty, name in (([], "an empty list"), ({}, "an empty object"))
        )


def cuts(parts: ReplyParts) -> Iterator[Edits]:
    """Of each list, all but one item. Without any, a loop that crashes on every item would pass too."""
    for path, node in parts.nodes():
        if isinstance(node, list) and len(node) > 1 and (path or not parts.is_stream):
            for kept in (0, len(node) - 1):
                yield [Edit((*path, index), GONE, "taken out") for index in range(len(node)) if index != kept]


def finer(parts: ReplyParts, edit: Edit) -> Edits:
    """In place of taking an item out: making it like a neighbour, a field at a time."""
    if edit.value is not GONE:
        return []
    item, others = parts.at(edit.path), _neighbours(parts, edit.path)
    model = next((each for each in others if isinstance(each, dict)), None)
    if not isinstance(item, dict) or model is None:
        return []
    edits = [Edit((*edit.path, key), GONE, "taken out") for key in item if key not in model]
    return edits + [
        _borrowed((*edit.path, key), value, key in item)
        for key, value in model.items()
        if item.get(key, GONE) != value
    ]


def _borrowed(path: Path, value: Any, exists: bool) -> Edit:
    return Edit(path, plain(value), f"{'set' if exists else 'added,'} as in a neighbouring item")


def _neighbours(parts: ReplyParts, path: Path) -> list[Any]:
    if not path or not isinstance(path[-1], int) or (parts.is_stream and len(path) == 1):
        return []
    return [item for index, item in children(parts.at(path[:-1])) if index != path[-1]]


def _as_json(nodes: list[tuple[Path, Any]]) -> Iterator[Edits]:
    for path, node in nodes:
        text = plain(node) if isinstance(node, Lines | str) else ""
        start = re.search(r"[\[{]", text)
        if start is None or (path and not isinstance(path[-1], str)):
            continue
        try:
            whole, _ = json.JSONDecoder().raw_decode(text, start.start())
        except ValueError:
            tidy = re.sub(r",(\s*[\]}])", r"\1", text)
            if parsed(tidy) is not None:
                yield [Edit(path, tidy, "rid of its trailing commas")]
            for closed in _closings(text[start.start() :]):
                yield [Edit(path, closed, "ended as JSON before the place where it breaks off")]
        else:
            yield [Edit(path, json.dumps(whole), "cut down to the JSON in it")]


def _closings(text: str) -> list[str]:
    """The text up to its last whole item at each depth, with what is open there closed. Longest first."""
    closers: list[str] = []
    ends: dict[int, str] = {}
    for token in re.finditer(r'"(?:[^"\\]|\\.)*"?|[\[\]{},]', text):
        if token[0] in "[{":
            closers.append("]" if token[0] == "[" else "}")
        elif token[0] in "]}" and closers:
            closers.pop()
        elif token[0] == ",":
            ends[len(closers)] = text[: token.start()] + "".join(reversed(closers))
    return sorted((end for end in ends.values() if parsed(end) is not None), key=len, reverse=True)


def _with_key(parts: ReplyParts, nodes: list[tuple[Path, Any]], key: str) -> Iterator[Edits]:
    records = [(path, node) for path, node in nodes if isinstance(node, dict) and key not in node]
    borrowed, renamed = [], []
    for path, node in records:
        if donors := [each for each in _neighbours(parts, path) if isinstance(each, dict) and key in each]:
            borrowed.append(_borrowed((*path, key), donors[0][key], exists=False))
        for like in [name for name in node if _stem(name) == _stem(key)][:1]:
            renamed.append(
                Edit((*path, key), plain(node[like]), "added, from a key that is spelt a little otherwise")
            )
    yield from filter(None, (borrowed, renamed))
    # What a model said is inside its provider's envelope. A service's body is all its own.
    places = [path for path, _ in records if parts.is_said(path) or "input" in path]
    if not (borrowed or renamed or any(isinstance(node, dict) and "usage" in node for _, node in nodes)):
        places = places or [path for path, _ in records]
    for value, name in (([], "an empty list"), ("text", "a text"), (1, "a number")) if places else ():
        yield [Edit((*path, key), value, f"added, as {name}") for path in places]


def _stem(key: str) -> str:
    return re.sub(r"[\W_]", "", key).lower().removesuffix("s")


def _like_its_neighbours(parts: ReplyParts, nodes: list[tuple[Path, Any]]) -> Iterator[Edits]:
    """Where the items of a list disagree on the type of a field, each side in turn gives way."""
    for path, node in nodes:
        records = [(index, item) for index, item in children(node) if isinstance(item, dict)]
        if not isinstance(node, list) or (parts.is_stream and not path):
            continue
        for key in dict.fromkeys(key for _, item in records for key in item):
            values = {index: item[key] for index, item in records if key in item}
            kinds = {type(value): value for value in reversed(values.values()) if value is not None}
            for kind, model in reversed(kinds.items()):
                odd = [index for index, value in values.items() if type(value) is not kind]
                if odd:
                    yield [_borrowed((*path, index, key), model, exists=True) for index in odd]


def _another_value(
    parts: ReplyParts, nodes: list[tuple[Path, Any]], error: str, reply: Reply, literals: set[str]
) -> Iterator[Edits]:
    """For a text that the error quotes: a number, or a word that both the request and the source have."""
    texts = [(path, node) for path, node in nodes if isinstance(node, str) and node.strip()]
    quoted = [(path, text) for path, text in texts if repr(text.strip()).lower() in error.lower()]
    if quoted and re.search(r"int|float|number|Decimal", error):
        yield [Edit(path, "1", "replaced by a plain number") for path, _ in quoted]
    elif quoted:
        keys = {key for _, node in nodes if isinstance(node, dict) for key in node}
        asked = re.findall(r"[\w-]+", " ".join(_strings(reply.request)))
        choices = [word for word in dict.fromkeys(asked) if word in literals and word not in keys]
        for choice in [word for word in choices if word not in _strings(parts.tree)][:_MOST_CHOICES]:
            yield [Edit(path, choice, f"set to `{choice}`, which the source names") for path, _ in quoted]
    numbers = [(path, text) for path, text in texts if re.fullmatch(r"-?\d+(\.\d+)?", text)]
    if numbers and "'str'" in error:
        yield [
            Edit(path, float(text) if "." in text else int(text), "made a number") for path, text in numbers
        ]


def _strings(node: Any) -> list[str]:
    return (
        [node] if isinstance(node, str) else [text for _, child in children(node) for text in _strings(child)]
    )


def _filled(parts: ReplyParts, nodes: list[tuple[Path, Any]], reply: Reply) -> Iterator[Edits]:
    nulls = [path for path, node in nodes if node is None and path]
    if silent := [path for path in nulls if path[-1] in _TEXT_KEYS and not parts.is_said(path)]:
        schema = _schema_in(reply.request)
        text = json.dumps(_example(schema, schema)) if schema else "text"
        edits = [Edit(path, text, "given an answer of the form that was asked for") for path in silent]
        refusals = [path for path, node in nodes if path[-1:] == ("refusal",) and node]
        yield edits + [Edit(path, None, "emptied") for path in refusals]
    is_models = isinstance(reply.request, dict) and "model" in reply.request
    if places := [path for path in nulls if parts.is_said(path) or "input" in path or not is_models]:
        for value, name in (
            ("text", "a text"),
            (1, "a number"),
            ([], "an empty list"),
            ({}, "an empty object"),
        ):
            yield [Edit(path, value, f"set to {name}, in place of null") for path in places]


def _schema_in(request: Any) -> Any:
    if isinstance(request, dict) and isinstance(request.get("schema"), dict):
        return request["schema"]
    return next(filter(None, (_schema_in(child) for _, child in children(request))), None)


def _example(schema: Any, root: Any, depth: int = 0) -> Any:
    """Any value that fits a JSON schema."""
    if not isinstance(schema, dict) or depth > 8:
        return None
    if "$ref" in schema:
        return _example(root.get("$defs", {}).get(schema["$ref"].rpartition("/")[2]), root, depth + 1)
    if schema.get("enum") or schema.get("anyOf"):
        return schema["enum"][0] if schema.get("enum") else _example(schema["anyOf"][0], root, depth + 1)
    if "properties" in schema:
        return {name: _example(part, root, depth + 1) for name, part in schema["properties"].items()}
    return _EXAMPLES.get(str(schema.get("type")))
