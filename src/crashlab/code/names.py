"""What the names mean in a module, a class body or a function."""

from __future__ import annotations

import ast
from functools import lru_cache
from typing import Protocol

from .modules import Module
from .values import MISSING, Imported, Namespace, Symbol, Value

_builtin = lru_cache(maxsize=1024)(Symbol)


class Resolver(Protocol):
    """Works out what is not known until it is asked for."""

    def member(self, namespace: Namespace, name: str) -> Value:
        """An attribute of one of the project's modules."""

    def starred(self, names: Names, name: str) -> Value:
        """What `from ... import *` has brought into a module under a name, or MISSING."""

    def evaluate_aside(self, node: ast.expr, names: Names) -> Value:
        """The value of an expression that is no step of the program, such as an annotation."""


class Names:
    """All that a function or a class keeps of the place where it was defined."""

    __slots__ = ("in_function", "module", "names", "parent", "resolver", "stars")

    def __init__(
        self, resolver: Resolver, module: Module, parent: Names | None, *, in_function: bool
    ) -> None:
        self.resolver = resolver
        self.module = module
        self.parent = parent
        self.in_function = in_function
        self.names: dict[str, Value] = {}
        self.stars: tuple[Namespace | Symbol, ...] = ()

    @property
    def globals(self) -> Names:
        return self.parent.globals if self.parent else self

    def lookup(self, name: str) -> Value:
        scope = self
        while (value := scope.names.get(name, MISSING)) is MISSING:
            if scope.parent is None:
                scope.module.needed.add(name)
                starred = self.resolver.starred(scope, name) if scope.stars else MISSING
                return _builtin(name) if starred is MISSING else starred
            scope = scope.parent
        if scope.parent is None:
            scope.module.needed.add(name)
        if type(value) is Imported:
            return self.resolver.member(value.namespace, value.name)
        return value
