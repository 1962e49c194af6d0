"""Running statements: every arm of a branch, and one round of a loop."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from typing import Any

from .blocks import Block, enclosing
from .call_trace import Call, Exit, awaited
from .definitions import Class, Function, Instance
from .expressions import add, bind, decide, evaluate, rounds
from .objects import attribute, extend, merge
from .scope import Scope
from .values import MISSING, UNKNOWN, Imported, Items, Mapping, Symbol, Value, join, options

_IMPORT_FAILURES = (Symbol("ImportError"), Symbol("ModuleNotFoundError"))
_CALL_STYLES = {
    *("staticmethod", "classmethod", "property", "cached_property"),
    *("contextmanager", "asynccontextmanager", "cache", "lru_cache"),
}


def execute(body: Sequence[ast.stmt], scope: Scope) -> bool:
    """Run a block. Returns whether it always leaves by `return`, `raise`, `break` or `continue`."""
    outer, left = scope.block, False
    for statement in body:
        if (run := _STATEMENTS.get(type(statement).__name__)) and run(statement, scope):
            left = True
            break
    scope.block = outer
    return left


def _branch(node: ast.AST, arms: Sequence[Sequence[ast.stmt]], scope: Scope) -> bool:
    """Run each arm from the same names, then merge what the arms that go on have assigned."""
    outer, journal, choice = scope.block, scope.journal, object()
    before: dict[str, Value] = {}
    going_on: dict[int, dict[str, Value]] = {}
    for arm, body in enumerate(arms):
        scope.block = Block("branch", node, outer, choice, arm)
        changed: dict[str, Value] = {}
        scope.journal = changed
        if not execute(body, scope):
            going_on[arm] = {name: scope.names[name] for name in changed}
        for name, old in changed.items():
            # A name that is new stays, since a closure made in this arm may read it.
            if before.setdefault(name, old) is not MISSING:
                scope.names[name] = old
    scope.block, scope.journal = outer, journal
    for name, old in before.items():
        if journal is not None:
            journal.setdefault(name, old)
        if values := [value for new in going_on.values() if (value := new.get(name, old)) is not MISSING]:
            scope.names[name] = _merged(values, scope)
    if len(going_on) == 1:
        # After `if ...: return`, the rest of the block is in effect the other arm.
        scope.block = Block("branch", node, outer, choice, next(iter(going_on)))
    return not going_on


def _merged(values: list[Value], scope: Scope) -> Value:
    if len(values) == 1:
        return values[0]
    imports = scope.interpreter.imports
    return join(
        imports.member(each.namespace, each.name) if type(each) is Imported else each for each in values
    )


def _if(node: ast.If, scope: Scope) -> bool:
    if (outcome := decide(node.test, scope)) is not None:
        return execute(node.body if outcome else node.orelse, scope)
    evaluate(node.test, scope)
    return _branch(node, (node.body, node.orelse), scope)


def _match(node: ast.Match, scope: Scope) -> bool:
    evaluate(node.subject, scope)
    for case in node.cases:
        for pattern in ast.walk(case.pattern):
            if name := getattr(pattern, "name", None):
                scope.assign(name, UNKNOWN)
    last = node.cases[-1]
    is_total = isinstance(last.pattern, ast.MatchAs) and not last.pattern.pattern and not last.guard
    return _branch(node, [case.body for case in node.cases] + ([] if is_total else [[]]), scope)


def _loop(node: ast.For | ast.AsyncFor | ast.While, scope: Scope) -> None:
    outer, journal = scope.block, scope.journal
    iterable = evaluate(node.test if isinstance(node, ast.While) else node.iter, scope)
    values = [UNKNOWN] if isinstance(node, ast.While) else rounds(iterable, scope)
    is_unrolled = isinstance(iterable, Items) and iterable.exact and len(iterable.items) == len(values)
    scope.block = Block("loop", node, outer, iterable, len(values))
    changed: dict[str, Value] = {}
    scope.journal = changed
    for value in values:
        if not isinstance(node, ast.While):
            bind(node.target, value, scope)
            if is_unrolled:
                targets = {name.id for name in ast.walk(node.target) if isinstance(name, ast.Name)}
                scope.fixed |= targets & scope.names.keys()
        execute(node.body, scope)
    scope.block, scope.journal = outer, journal
    for name, old in changed.items():
        if journal is not None:
            journal.setdefault(name, old)
        if not is_unrolled and old is not MISSING:
            # A counter takes values that one round does not show.
            later = UNKNOWN if isinstance(old, int) else MISSING
            scope.names[name] = _merged([old, scope.names[name], later], scope)
    execute(node.orelse, scope)


def _try(node: ast.Try, scope: Scope) -> bool:
    outer = scope.block
    handlers = [(each, evaluate(each.type, scope) if each.type else None) for each in node.handlers]
    scope.block = Block("try", node, outer, handlers)
    left = execute(node.body, scope)
    scope.block = outer
    left = left or execute(node.orelse, scope)
    for handler in node.handlers:
        if handler.name:
            scope.assign(handler.name, UNKNOWN)
    # The fallback of an optional import is not what the program normally runs with.
    bodies = [handler.body for handler, caught in handlers if caught not in _IMPORT_FAILURES]
    if bodies:
        left = _branch(node, [[ast.Break()] if left else [], *bodies], scope)
    scope.block = outer
    return execute(node.finalbody, scope) or left


def _with(node: ast.With | ast.AsyncWith, scope: Scope) -> bool:
    outer, blocks = scope.block, []
    for part in node.items:
        manager = value = evaluate(part.context_expr, scope)
        if isinstance(manager, Instance):
            name = "__enter__" if isinstance(node, ast.With) else "__aenter__"
            method = attribute(manager, name, node, scope)
            value = awaited(scope.interpreter.call(method, [], {}, node, scope))
        scope.block = Block("with", node, scope.block, manager)
        blocks.append(scope.block)
        for option in options(manager):
            if isinstance(option, Call):
                option.managed = scope.block
        if part.optional_vars:
            bind(part.optional_vars, value, scope)
    yields = len(scope.activation.yields)
    left = execute(node.body, scope)
    if len(scope.activation.yields) == yields:
        for block in blocks:
            block.ended = scope.interpreter.trace.order
    scope.block = outer
    return left and not any(getattr(block.subject, "name", "") == "suppress" for block in blocks)


def _assign(node: ast.Assign, scope: Scope) -> None:
    value = evaluate(node.value, scope)
    for target in node.targets:
        bind(target, value, scope)


def _annotated(node: ast.AnnAssign, scope: Scope) -> None:
    if node.value:
        bind(node.target, evaluate(node.value, scope), scope)


def _augmented(node: ast.AugAssign, scope: Scope) -> None:
    old, added = evaluate(node.target, scope), evaluate(node.value, scope)
    new: Value = UNKNOWN
    if isinstance(node.op, (ast.Add, ast.BitOr)):
        scope.record(node, old, "__iadd__" if isinstance(node.op, ast.Add) else "__ior__", [added], {})
        if isinstance(old, Items):
            extend(old, added)
            old.exact &= scope.block is old.block
            new = old
        elif isinstance(old, Mapping):
            merge(old, added, surely=scope.block is old.block)
            new = old
        elif isinstance(node.op, ast.Add) and not (isinstance(old, int) and enclosing(scope.block, "loop")):
            new = add(old, added)
    bind(node.target, new, scope)


def _delete(node: ast.Delete, scope: Scope) -> None:
    for target in node.targets:
        if isinstance(target, ast.Subscript):
            base = evaluate(target.value, scope)
            scope.record(target, base, "__delitem__", [key := evaluate(target.slice, scope)], {})
            for option in options(base):
                if isinstance(option, Mapping):
                    option.optional.add(key)
                    option.removed.add(key)


def _return(node: ast.Return, scope: Scope) -> bool:
    value = evaluate(node.value, scope) if node.value else None
    scope.activation.returns.append(Exit(value, node.lineno, scope.block))
    return True


def _raise(node: ast.Raise, scope: Scope) -> bool:
    scope.record(node, None, "raise", [evaluate(node.exc, scope)] if node.exc else [], {})
    return True


def _expression(node: ast.Expr, scope: Scope) -> None:
    evaluate(node.value, scope)


def _assert(node: ast.Assert, scope: Scope) -> None:
    evaluate(node.test, scope)


def _import(node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
    for name, value in scope.interpreter.imports.bindings(node, scope):
        scope.assign(name, value)


def _declare(node: ast.Global | ast.Nonlocal, scope: Scope) -> None:
    for name in node.names:
        owner = scope.parent
        while owner and owner.parent and (isinstance(node, ast.Global) or name not in owner.names):
            owner = owner.parent
        if owner:
            scope.outer = {**(scope.outer or {}), name: owner}


def _function(node: ast.FunctionDef | ast.AsyncFunctionDef, scope: Scope) -> None:
    function = result = scope.interpreter.define(node, scope)
    for expression in reversed(node.decorator_list):
        if isinstance(expression, ast.Attribute) and expression.attr in ("setter", "deleter"):
            return
        decorator = evaluate(expression, scope)
        if isinstance(decorator, Function):
            wrapper = scope.interpreter.enter(decorator, [result], {}, expression, scope)
            if isinstance(wrapper, Function) and wrapper is not result:
                result = Function(wrapper.definition, node.name, wrapper.args, wrapper.kwargs, function)
        else:
            # A library's decorator is taken to leave the function's behaviour as it is.
            function.definition.decorators.append(decorator)
            name = getattr(decorator, "name", "")
            if name in _CALL_STYLES:
                function.definition.kind = name
            elif name in scope.interpreter.library.caching_decorators:
                function.definition.kind = "cache"
    scope.assign(node.name, result)


def _class(node: ast.ClassDef, scope: Scope) -> None:
    inner = scope.child()
    cls = inner.defining = Class(node, scope, [evaluate(base, scope) for base in node.bases], inner.names)
    execute(node.body, inner)
    scope.assign(node.name, cls)


_STATEMENTS: dict[str, Callable[[Any, Scope], bool | None]] = {
    "AnnAssign": _annotated,
    "Assert": _assert,
    "Assign": _assign,
    "AsyncFor": _loop,
    "AsyncFunctionDef": _function,
    "AsyncWith": _with,
    "AugAssign": _augmented,
    "Break": lambda node, scope: True,
    "ClassDef": _class,
    "Continue": lambda node, scope: True,
    "Delete": _delete,
    "Expr": _expression,
    "For": _loop,
    "FunctionDef": _function,
    "Global": _declare,
    "If": _if,
    "Import": _import,
    "ImportFrom": _import,
    "Match": _match,
    "Nonlocal": _declare,
    "Raise": _raise,
    "Return": _return,
    "Try": _try,
    "TryStar": _try,
    "While": _loop,
    "With": _with,
}
