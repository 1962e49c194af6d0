"""The project's own functions, classes and instances, as values."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

from .modules import Module
from .names import Names
from .values import Value

FunctionNode: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


@dataclass(slots=True, eq=False, repr=False)
class Definition:
    """One execution of a `def` or `lambda`."""

    node: FunctionNode
    scope: Names
    defaults: dict[str, Value]
    owner: Class | None = None
    decorators: list[Value] = field(default_factory=list)
    """Those that come from libraries."""
    kind: str = ""
    """The decorator that changes how it is called, such as `property` or `contextmanager`."""
    reached: bool = False

    @property
    def name(self) -> str:
        return getattr(self.node, "name", "<lambda>")

    @property
    def module(self) -> Module:
        return self.scope.module

    @property
    def is_async(self) -> bool:
        return isinstance(self.node, ast.AsyncFunctionDef)


@dataclass(slots=True, eq=False, repr=False)
class Function:
    """A definition with the arguments bound so far, by a method lookup or by `partial`."""

    definition: Definition
    name: str
    args: tuple[Value, ...] = ()
    kwargs: dict[str, Value] | None = None
    wraps: Function | None = None


@dataclass(slots=True, eq=False, repr=False)
class Class:
    node: ast.ClassDef
    scope: Names
    bases: list[Value]
    members: dict[str, Value]
    instance: Instance | None = None
    """The first one made. It stands for `self` in methods that the project never calls."""

    def lineage(self) -> list[Class]:
        found = [self]
        for ancestor in found:
            found += [base for base in ancestor.bases if isinstance(base, Class) and base not in found]
        return found

    def annotated(self) -> Iterator[tuple[str, ast.AnnAssign, Class]]:
        """Each annotated name, with the class that declares it. Those of ancestors come first."""
        for cls in reversed(self.lineage()):
            for statement in cls.node.body:
                if isinstance(statement, ast.AnnAssign) and isinstance(statement.target, ast.Name):
                    yield statement.target.id, statement, cls

    def foreign_bases(self) -> list[Value]:
        return [base for cls in self.lineage() for base in cls.bases if not isinstance(base, Class)]


@dataclass(slots=True, eq=False, repr=False)
class Instance:
    cls: Class | None
    attributes: dict[str, Value]


@dataclass(slots=True, eq=False, repr=False)
class Super:
    cls: Class
    instance: Value
