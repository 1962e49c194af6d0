"""Where a value may go, judged by names alone. It is quick, and finds too much: a `Flow` confirms it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from .mentions import Mentions, Spot
from .outline import ADDERS, last_name

PARSERS = ("loads", "safe_load", "literal_eval", "eval")
_HANDING_ON = {
    *("str", "list", "dict", "sorted", "reversed", "enumerate", "zip", "next", "iter", "cast", "dedent"),
    *("search", "match", "fullmatch", "findall", "split", "sub", "run", "wait_for", "gather", *PARSERS),
}
_HOLDING = (
    ast.Await,
    ast.BoolOp,
    ast.BinOp,
    ast.List,
    ast.Tuple,
    ast.Starred,
    ast.ListComp,
    ast.GeneratorExp,
)
# What is put under these keys goes back to a model, and too much else has them.
_OF_A_CONVERSATION = ("messages", "content", "text", "role", "type", "id", "name")
_MOST_STOPS = 200
_DEEPEST_CALL = 3


class Stop(NamedTuple):
    """An expression that may hold the value, or a part of it."""

    spot: Spot
    before: Stop | None = None
    reads: tuple[str, ...] = ()
    """The attributes, keys, methods and functions that lead from the value to this part."""
    calls: tuple[Spot, ...] = ()
    """Those that have brought it into this function and are still under way, outermost first."""
    jumps: int = 0
    """How often it may yet be followed to whatever reads the key or attribute that it is stored under."""

    def at(self, node: ast.AST, *reads: str) -> Stop:
        return Stop(Spot(self.spot.module, node), self, (*self.reads, *reads), self.calls, self.jumps)

    def far(self, spot: Spot, calls: tuple[Spot, ...] = ()) -> Stop:
        return Stop(spot, self, self.reads, calls, self.jumps)

    def trail(self) -> Iterator[Stop]:
        stop: Stop | None = self
        while stop is not None:
            yield stop
            stop = stop.before


def stops_after(mentions: Mentions, start: Spot, jumps: int) -> list[Stop]:
    """Nearest first."""
    found = [Stop(start, jumps=jumps)]
    seen: set[object] = set()
    for stop in found:
        for each in _next(mentions, stop) if len(found) < _MOST_STOPS else ():
            if (mark := (each.spot, each.calls, each.reads[-1:])) not in seen:
                seen.add(mark)
                found.append(each)
    return found


def _next(mentions: Mentions, stop: Stop) -> Iterator[Stop]:
    node = stop.spot.node
    match parent := mentions.parents[node]:
        case ast.Attribute(attr=name, ctx=ast.Load()):
            yield stop.at(parent, name)
        case ast.Subscript(slice=key, ctx=ast.Load()) if key is not node:
            yield stop.at(parent, _read(key))
        case ast.Call(func=callee, args=arguments) if callee is node:
            yield stop.at(parent, *(map(_read, arguments[:1]) if last_name(node) == "get" else ()))
        case ast.Call():
            yield from _passed(mentions, stop, parent, parent.args.index(node))  # type: ignore[arg-type]
        case ast.keyword(arg=str(name)) if isinstance(call := mentions.parents[parent], ast.Call):
            yield from _passed(mentions, stop, call, name)
        case ast.Dict(keys=keys, values=values) if node in values:
            label = keys[values.index(node)]
            yield from _taken_out(mentions, stop, _read(label)) if label else [stop.at(parent)]
        case ast.NamedExpr(target=target):
            yield stop.at(parent)
            yield from _bound(mentions, stop, target)
        case ast.Assign(targets=[target, *_]) | ast.AnnAssign(target=target) | ast.AugAssign(target=target):
            yield from _bound(mentions, stop, target)
        case ast.withitem(optional_vars=ast.expr() as target):
            yield from _bound(mentions, stop, target)
        case ast.For(target=target) | ast.AsyncFor(target=target) | ast.comprehension(target=target):
            if node is parent.iter:
                yield from _bound(mentions, stop.at(node, "[]"), target)
        case ast.Return() | ast.Yield():
            yield from _returned(mentions, stop)
        case _ if isinstance(parent, _HOLDING) or (isinstance(parent, ast.IfExp) and node is not parent.test):
            yield stop.at(parent)


def _read(key: ast.expr) -> str:
    return key.value if isinstance(key, ast.Constant) and isinstance(key.value, str) else "[]"


def _bound(mentions: Mentions, stop: Stop, target: ast.expr) -> Iterator[Stop]:
    module = stop.spot.module
    match target:
        case ast.Name(name):
            statement = next(each for each in mentions.above(target) if isinstance(each, ast.stmt))
            if function := mentions.function_of(target):
                nodes = mentions.in_function(name, function)
            else:
                nodes = [spot.node for spot in mentions.of(name, [module])]
            for node in nodes:
                if isinstance(node, ast.Name) and node.lineno >= statement.lineno:
                    yield stop.at(node)
        case ast.Tuple(elts=targets):
            for each in targets:
                yield from _bound(mentions, stop, each)
        case ast.Attribute(attr=name):
            yield from _taken_out(mentions, stop, name)
        case ast.Subscript(slice=ast.Constant(value=str(key))):
            yield from _taken_out(mentions, stop, key)
        case ast.Subscript(value=holder):
            yield from _put_into(mentions, stop, holder)


def _put_into(mentions: Mentions, stop: Stop, holder: ast.expr) -> Iterator[Stop]:
    yield from _bound(mentions, stop, holder)
    module = stop.spot.module
    if isinstance(holder, ast.Name) and re.search(rf"(?m)^{holder.id} ?[=:]", module.text):
        yield from map(stop.far, mentions.of(holder.id, [module], rf"{holder.id}[.\[:]"))


def _taken_out(mentions: Mentions, stop: Stop, name: str) -> Iterator[Stop]:
    """The reads of a key or an attribute, of whatever object."""
    if not stop.jumps or name in _OF_A_CONVERSATION or not name.isidentifier():
        return
    stop = stop._replace(jumps=stop.jumps - 1)
    pattern = rf"""{name}(?:(?<=\.{name})\b|["'][\]),])"""
    for module, node in mentions.of(name, mentions.beside(stop.spot.module), pattern):
        match node, parent := mentions.parents[node]:
            case ast.Attribute(), _:
                yield stop.far(Spot(module, node))
            case (ast.Constant(), ast.Subscript(ctx=ast.Load()) | ast.Call(ast.Attribute(attr="get"))):
                yield stop.far(Spot(module, parent))


def _passed(mentions: Mentions, stop: Stop, call: ast.Call, place: int | str) -> Iterator[Stop]:
    module, name = stop.spot.module, last_name(call.func)
    if name in _HANDING_ON:
        yield stop.at(call, name)
    elif name[:1].isupper() and isinstance(place, str):
        yield from _taken_out(mentions, stop, place)
    elif name in (*ADDERS, "extend") and isinstance(call.func, ast.Attribute):
        yield from _put_into(mentions, stop, call.func.value)
    if not name or len(stop.calls) >= _DEEPEST_CALL:
        return
    for home, function in mentions.definitions(name, module):
        if not isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
            continue
        ordered = [each.arg for each in function.args.args if each.arg not in ("self", "cls")]
        parameter = place if isinstance(place, str) else "".join(ordered[place : place + 1])
        for node in mentions.in_function(parameter, function):
            if isinstance(node, ast.Name):
                yield stop.far(Spot(home, node), (*stop.calls, Spot(module, call)))


def _returned(mentions: Mentions, stop: Stop) -> Iterator[Stop]:
    if stop.calls:
        yield stop.far(stop.calls[-1], stop.calls[:-1])
    elif name := getattr(mentions.function_of(stop.spot.node), "name", ""):
        for module, node in mentions.of(name, mentions.beside(stop.spot.module), rf"{name}\("):
            call = mentions.parents[node]
            if isinstance(call, ast.Call) and call.func is node:
                yield stop.far(Spot(module, call))
