"""The names of one running module, class body or function, and the place that it has got to."""

from __future__ import annotations

import ast
from functools import lru_cache
from typing import TYPE_CHECKING

from .call_trace import Activation, Block, Call, path_of
from .values import MISSING, Imported, Symbol, Value, join, options

if TYPE_CHECKING:
    from .interpreter import Interpreter
    from .values import Class, Namespace


_builtin = lru_cache(maxsize=1024)(Symbol)


class Scope:
    __slots__ = (
        "activation",
        "block",
        "defining",
        "fixed",
        "interpreter",
        "journal",
        "names",
        "outer",
        "parent",
        "stars",
    )

    def __init__(self, interpreter: Interpreter, activation: Activation, parent: Scope | None) -> None:
        self.interpreter = interpreter
        self.activation = activation
        self.parent = parent
        self.names: dict[str, Value] = {}
        self.block: Block | None = None
        self.defining: Class | None = None
        # Only parameters that were never reassigned decide a branch: any other name may have changed in
        # a round of a loop, or in a call, that the interpreter does not repeat.
        self.fixed: set[str] = set()
        # What each name held before the arm of a branch that is being run.
        self.journal: dict[str, Value] | None = None
        # The scopes that own the names declared `global` or `nonlocal`.
        self.outer: dict[str, Scope] | None = None
        self.stars: tuple[Namespace | Symbol, ...] = ()

    def child(self) -> Scope:
        """A scope for a comprehension or a class body, whose steps belong to this function."""
        scope = Scope(self.interpreter, self.activation, self)
        scope.block = self.block
        return scope

    def lookup(self, name: str) -> Value:
        scope = self
        while (value := scope.names.get(name, MISSING)) is MISSING:
            if scope.parent is None:
                starred = self.interpreter.imports.starred(scope, name) if scope.stars else MISSING
                return _builtin(name) if starred is MISSING else starred
            scope = scope.parent
        if type(value) is Imported:
            return self.interpreter.imports.member(value.namespace, value.name)
        return value

    def assign(self, name: str, value: Value) -> None:
        if self.outer is not None and name in self.outer:
            owner = self.outer[name]
            owner.names[name] = join([owner.names.get(name, MISSING), value])
            keep(value)
            return
        if self.journal is not None and name not in self.journal:
            self.journal[name] = self.names.get(name, MISSING)
        self.fixed.discard(name)
        self.names[name] = value

    def record(
        self,
        node: ast.expr | ast.stmt,
        receiver: Value,
        name: str,
        args: list[Value],
        kwargs: dict[str, Value],
    ) -> Call:
        """Add a call into a library to the trace."""
        trace = self.interpreter.trace
        trace.order += 1
        path = name if receiver is None else f"{path_of(receiver)}.{name}"
        call = Call(node, self.activation, self.block, trace.order, receiver, name, path, args, kwargs)
        self.activation.steps.append(call)
        trace.by_name[name].append(call)
        return call


def keep(value: Value) -> None:
    for option in options(value):
        if isinstance(option, Call):
            option.kept = True
