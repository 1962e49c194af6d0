"""Evaluating expressions to what can be known of their values."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from typing import Any

from .blocks import Block
from .call_trace import Exit, awaited
from .objects import MOST_ITEMS, attribute, each, extend, item, merge, set_attribute, set_entry, set_item
from .scope import Scope
from .values import (
    CONSTANTS,
    MISSING,
    SLICE,
    UNKNOWN,
    Items,
    Mapping,
    Part,
    Text,
    Traced,
    Value,
    join,
    options,
)

_MOST_ROUNDS = 64
_LONGEST_TEXT = 2000


def evaluate(node: ast.expr, scope: Scope) -> Value:
    # Most of a check's time is spent here, so the commonest nodes skip the table.
    if type(node) is ast.Name:
        return scope.lookup(node.id)
    if type(node) is ast.Constant:
        return node.value
    if type(node) is ast.Attribute:
        return attribute(evaluate(node.value, scope), node.attr, node, scope)
    return _EVALUATORS.get(type(node), _opaque)(node, scope)


def decide(test: ast.expr, scope: Scope) -> bool | None:
    """The outcome of a test on constants and fixed names, or None. Has no effect on the trace."""
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        outcome = decide(test.operand, scope)
        return None if outcome is None else not outcome
    if isinstance(test, ast.Compare) and len(test.ops) == 1:
        left = _settled(test.left, scope)
        if left is MISSING or (right := _settled(test.comparators[0], scope)) is MISSING:
            return None
        if isinstance(test.ops[0], (ast.Is, ast.Eq)):
            return left == right
        return left != right if isinstance(test.ops[0], (ast.IsNot, ast.NotEq)) else None
    value = _settled(test, scope)
    return None if value is MISSING else bool(value)


def _settled(node: ast.expr, scope: Scope) -> Value:
    if isinstance(node, ast.Name) and node.id in scope.fixed:
        value = scope.names[node.id]
        return value if isinstance(value, CONSTANTS) else MISSING
    return node.value if isinstance(node, ast.Constant) else MISSING


def bind(target: ast.expr, value: Value, scope: Scope) -> None:
    """Assign a value to a name, an attribute, an item or a pattern of them."""
    if isinstance(target, ast.Name):
        scope.assign(target.id, value)
    elif isinstance(target, ast.Attribute):
        set_attribute(evaluate(target.value, scope), target.attr, value, target, scope)
    elif isinstance(target, ast.Subscript):
        set_item(evaluate(target.value, scope), evaluate(target.slice, scope), value, target, scope)
    elif isinstance(target, ast.Starred):
        bind(target.value, UNKNOWN, scope)
    elif isinstance(target, (ast.Tuple, ast.List)):
        for position, element in enumerate(target.elts):
            parts = [_unpacked(option, position, len(target.elts)) for option in options(value)]
            bind(element, join(parts), scope)


def _unpacked(value: Value, position: int, count: int) -> Value:
    if isinstance(value, Items) and value.exact and len(value.items) == count:
        return value.items[position]
    return Part(value, position)


def rounds(iterable: Value, scope: Scope) -> list[Value]:
    """What a loop's variable is in each round that is run.

    One round stands for all, except where an app may be wired from a literal list.
    """
    if scope.is_wiring:
        if isinstance(iterable, Mapping) and not iterable.spread:
            iterable = Items(list(iterable.entries), not iterable.optional)
        if isinstance(iterable, Items) and iterable.exact and iterable.items:
            total, block = len(iterable.items), scope.block
            while block is not None:
                if block.kind == "loop":
                    total *= max(block.arm, 1)
                block = block.parent
            if total <= _MOST_ROUNDS:
                return list(iterable.items)
    return [each(iterable)]


def add(left: Value, right: Value) -> Value:
    if isinstance(left, (str, Text)) or isinstance(right, (str, Text)):
        return text_of([left, right])
    if isinstance(left, int) and isinstance(right, int):
        return left + right
    if isinstance(left, (int, float)) or isinstance(right, (int, float)):
        return UNKNOWN
    both = Items([])
    extend(both, left)
    extend(both, right)
    return both


def text_of(parts: list[Value]) -> Value:
    pieces = [piece for part in parts for piece in (part.pieces if isinstance(part, Text) else [part])]
    if all(isinstance(piece, (str, int)) for piece in pieces):
        whole = "".join(map(str, pieces))
        return whole if len(whole) <= _LONGEST_TEXT else UNKNOWN
    return Text(pieces) if len(pieces) <= MOST_ITEMS else UNKNOWN


def _opaque(node: ast.expr, scope: Scope) -> Value:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.expr):
            evaluate(child, scope)
    return UNKNOWN


def _compare(node: ast.Compare, scope: Scope) -> Value:
    left = evaluate(node.left, scope)
    for operator, other in zip(node.ops, node.comparators, strict=True):
        right = evaluate(other, scope)
        if type(right) is Traced and isinstance(operator, ast.In | ast.NotIn):
            scope.record(node, right, "__contains__", [left], {})
        left = right
    return UNKNOWN


def _call(node: ast.Call, scope: Scope) -> Value:
    callee = evaluate(node.func, scope)
    args: list[Value] = []
    for argument in node.args:
        if type(argument) is ast.Starred:
            spread = evaluate(argument.value, scope)
            if isinstance(spread, Items) and spread.exact:
                args += spread.items
            else:
                args.append(each(spread))
        else:
            args.append(evaluate(argument, scope))
    kwargs: dict[str, Value] = {}
    for keyword in node.keywords:
        value = evaluate(keyword.value, scope)
        if keyword.arg:
            kwargs[keyword.arg] = value
            continue
        if isinstance(value, Mapping):
            kwargs.update({key: entry for key, entry in value.entries.items() if isinstance(key, str)})
        if not isinstance(value, Mapping) or value.spread:
            kwargs["**"] = value
    return scope.interpreter.call(callee, args, kwargs, node, scope)


def _subscript(node: ast.Subscript, scope: Scope) -> Value:
    base = evaluate(node.value, scope)
    if not isinstance(node.slice, ast.Slice):
        return item(base, evaluate(node.slice, scope), node, scope)
    ends = [node.slice.lower, node.slice.upper]
    bounds = [None if end is None else evaluate(end, scope) for end in ends]
    if isinstance(base, Items) and base.exact and scope.is_wiring:
        start, stop = bounds
        if (
            base.items
            and not node.slice.step
            and isinstance(start, int | None)
            and isinstance(stop, int | None)
        ):
            return Items(base.items[start:stop])
    if any(isinstance(getattr(end, "op", None), ast.USub | ast.Sub) for end in ends):
        return scope.record(node, base, "__getslice__", bounds, {})
    return Part(base, SLICE)


def _sequence(node: ast.List | ast.Tuple | ast.Set, scope: Scope) -> Value:
    result = Items([], True, scope.block)
    for element in node.elts:
        if type(element) is ast.Starred:
            extend(result, evaluate(element.value, scope))
        else:
            result.items.append(evaluate(element, scope))
    return result


def _dict(node: ast.Dict, scope: Scope) -> Value:
    result = Mapping({}, scope.block)
    for key, value in zip(node.keys, node.values, strict=True):
        if key is None:
            merge(result, evaluate(value, scope))
        else:
            set_entry(result, evaluate(key, scope), evaluate(value, scope), key.lineno, scope)
    return result


def _iterate(generators: list[ast.comprehension], scope: Scope) -> Iterator[bool]:
    """Bind a comprehension's variables for each round. Yields whether the round is exactly one member."""
    if not generators:
        yield True
        return
    first, outer = generators[0], scope.block
    iterable = evaluate(first.iter, scope)
    values = rounds(iterable, scope)
    scope.block = Block("loop", first, outer, iterable, len(values))
    if first.ifs:
        scope.block.choices = _choices(first, scope)
    for value in values:
        bind(first.target, value, scope)
        for test in first.ifs:
            evaluate(test, scope)
        is_one = isinstance(iterable, Items) and iterable.exact and len(iterable.items) == len(values)
        for is_inner_one in _iterate(generators[1:], scope):
            yield is_one and is_inner_one and not first.ifs
    scope.block = outer


def _choices(loop: ast.comprehension, scope: Scope) -> int | None:
    """How many different values pass a filter such as `for name in names if name in TABLE`."""
    for test in loop.ifs:
        if not (isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.In)):
            continue
        if not (isinstance(test.left, ast.Name) and test.left.id == getattr(loop.target, "id", None)):
            continue
        among = test.comparators[0]
        if isinstance(among, ast.Tuple | ast.List | ast.Set):
            return None if any(type(each) is ast.Starred for each in among.elts) else len(among.elts)
        table = scope.lookup(among.id) if isinstance(among, ast.Name) else UNKNOWN
        # An empty one is filled by code that has not been run.
        if isinstance(table, Mapping) and not table.spread:
            return len(table.entries) or None
        if isinstance(table, Items) and table.exact:
            return len(table.items) or None
    return None


def _comprehension(node: ast.ListComp | ast.SetComp | ast.GeneratorExp, scope: Scope) -> Value:
    inner, result = scope.child(), Items([], True, scope.block)
    for is_one in _iterate(node.generators, inner):
        result.items.append(evaluate(node.elt, inner))
        result.exact &= is_one
    if len(node.generators) == 1 and node.generators[0].ifs:
        result.choices = _choices(node.generators[0], scope)
    return result


def _dict_comprehension(node: ast.DictComp, scope: Scope) -> Value:
    inner, result = scope.child(), Mapping({}, scope.block)
    for is_one in _iterate(node.generators, inner):
        key, value = evaluate(node.key, inner), evaluate(node.value, inner)
        inner.record(node, result, "__setitem__", [key, value], {})
        set_entry(result, key, value, node.lineno, scope if is_one else inner)
    return result


def _conditional(node: ast.IfExp, scope: Scope) -> Value:
    if (outcome := decide(node.test, scope)) is not None:
        return evaluate(node.body if outcome else node.orelse, scope)
    evaluate(node.test, scope)
    outer, choice, values = scope.block, object(), []
    for arm, branch in enumerate((node.body, node.orelse)):
        scope.block = Block("branch", node, outer, choice, arm)
        values.append(evaluate(branch, scope))
    scope.block = outer
    return join(values)


def _boolean(node: ast.BoolOp, scope: Scope) -> Value:
    *first, last = [evaluate(operand, scope) for operand in node.values]
    if isinstance(node.op, ast.And):
        return join([last, UNKNOWN])
    truthy = [option for value in first for option in options(value) if option]
    return join([*truthy, last])


def _binary(node: ast.BinOp, scope: Scope) -> Value:
    left, right = evaluate(node.left, scope), evaluate(node.right, scope)
    if isinstance(node.op, ast.Add):
        return add(left, right)
    if isinstance(node.op, ast.Sub) and isinstance(left, int) and isinstance(right, int):
        return left - right
    if not isinstance(node.op, ast.BitOr):
        return UNKNOWN
    if isinstance(left, Mapping) or isinstance(right, Mapping):
        both = Mapping({}, scope.block)
        merge(both, left)
        merge(both, right)
        return both
    # A union of types, or a chain of steps.
    return scope.record(node, UNKNOWN, "__or__", [left, right], {})


def _unary(node: ast.UnaryOp, scope: Scope) -> Value:
    operand = evaluate(node.operand, scope)
    return -operand if isinstance(node.op, ast.USub) and isinstance(operand, (int, float)) else UNKNOWN


def _named(node: ast.NamedExpr, scope: Scope) -> Value:
    value = evaluate(node.value, scope)
    bind(node.target, value, scope)
    return value


def _yield(node: ast.Yield | ast.YieldFrom, scope: Scope) -> Value:
    value = evaluate(node.value, scope) if node.value else None
    value = each(value) if isinstance(node, ast.YieldFrom) else value
    scope.activation.yields.append(Exit(value, node.lineno, scope.block))
    return UNKNOWN


_EVALUATORS: dict[type[ast.expr], Callable[[Any, Scope], Value]] = {
    ast.Await: lambda node, scope: awaited(evaluate(node.value, scope)),
    ast.BinOp: _binary,
    ast.BoolOp: _boolean,
    ast.Call: _call,
    ast.Compare: _compare,
    ast.Dict: _dict,
    ast.DictComp: _dict_comprehension,
    ast.FormattedValue: lambda node, scope: evaluate(node.value, scope),
    ast.GeneratorExp: _comprehension,
    ast.IfExp: _conditional,
    ast.JoinedStr: lambda node, scope: text_of([evaluate(part, scope) for part in node.values]),
    ast.Lambda: lambda node, scope: scope.interpreter.define(node, scope),
    ast.List: _sequence,
    ast.ListComp: _comprehension,
    ast.NamedExpr: _named,
    ast.Set: _sequence,
    ast.SetComp: _comprehension,
    ast.Subscript: _subscript,
    ast.Tuple: _sequence,
    ast.UnaryOp: _unary,
    ast.Yield: _yield,
    ast.YieldFrom: _yield,
}
