"""What the interpreter knows about a value.

A constant stands for itself. A library's object is the `Call` that made it. Everything else is here.
Values share parts, so a generated repr of one could be exponentially long: none has one.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from .call_trace import Activation, Block, Entered
    from .modules import Module
    from .scope import Scope

Value: TypeAlias = object
FunctionNode: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

CONSTANTS = (str, int, float, bool, bytes, type(None))
_MOST_OPTIONS = 24


class Mark(Enum):
    # Enum hashes by name, in Python, and these are hashed in every join.
    __hash__ = object.__hash__

    UNKNOWN = "unknown"
    MISSING = "missing"
    EACH = "each"
    """As a key: any member of a collection."""
    SLICE = "slice"
    """As a key: a copy of some of its members."""


UNKNOWN, MISSING, EACH, SLICE = Mark.UNKNOWN, Mark.MISSING, Mark.EACH, Mark.SLICE


@dataclass(slots=True, frozen=True)
class Symbol:
    """A name from outside the project, such as `langgraph.types.interrupt` or `len`."""

    path: str

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]


@dataclass(slots=True, eq=False, repr=False)
class Argument:
    """What an unknown caller passes."""

    name: str


@dataclass(slots=True, eq=False, repr=False)
class Traced(Argument):
    """An argument that is followed into every function it is handed to, such as a graph's state."""


@dataclass(slots=True, eq=False, repr=False)
class Part:
    """An attribute or an item of a value whose contents are unknown."""

    base: Value
    key: Value


@dataclass(slots=True, eq=False, repr=False)
class Text:
    """A string of which only some pieces are known."""

    pieces: list[Value]


@dataclass(slots=True, eq=False, repr=False)
class OneOf:
    options: tuple[Value, ...]


@dataclass(slots=True, eq=False, repr=False)
class Items:
    """A list, tuple or set. Unless it is `exact`, each item stands for any number of members."""

    items: list[Value]
    exact: bool = True
    block: Block | None = None
    choices: int | None = None
    """For a list that is filtered by membership in a literal collection: the size of that."""


@dataclass(slots=True, eq=False, repr=False)
class Mapping:
    """A dict. `spread` holds the mappings of unknown keys that were merged into it."""

    entries: dict[Value, Value]
    block: Block | None = None
    spread: list[Value] = field(default_factory=list)
    optional: set[Value] = field(default_factory=set)
    """The keys that are set on some paths only."""
    removed: set[Value] = field(default_factory=set)
    """The keys that are taken out again, on some path or on all."""
    places: dict[Value, tuple[Module, int]] = field(default_factory=dict)


@dataclass(slots=True, frozen=True)
class Namespace:
    """One of the project's modules or packages."""

    path: Path
    dotted: str


@dataclass(slots=True, eq=False, repr=False)
class Imported:
    """A name imported from the project, not looked up until it is used."""

    namespace: Namespace
    name: str


@dataclass(slots=True, eq=False, repr=False)
class Definition:
    """One execution of a `def` or `lambda`."""

    node: FunctionNode
    scope: Scope
    defaults: dict[str, Value]
    owner: Class | None = None
    decorators: list[Value] = field(default_factory=list)
    """Those that come from libraries."""
    kind: str = ""
    """The decorator that changes how it is called, such as `property` or `contextmanager`."""
    activations: dict[object, Activation] = field(default_factory=dict)
    reached: bool = False

    @property
    def name(self) -> str:
        return getattr(self.node, "name", "<lambda>")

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
    scope: Scope
    bases: list[Value]
    members: dict[str, Value]
    instance: Instance | None = None
    """The first one made. It stands for `self` in methods that the project never calls."""

    def lineage(self) -> list[Class]:
        found = [self]
        for ancestor in found:
            found += [base for base in ancestor.bases if isinstance(base, Class) and base not in found]
        return found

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


@dataclass(slots=True, eq=False, repr=False)
class Coroutine:
    """A call of one of the project's `async def` functions, before it is awaited."""

    step: Entered
    result: Value


def options(value: Value) -> tuple[Value, ...]:
    return value.options if isinstance(value, OneOf) else (value,)


def join(values: Iterable[Value]) -> Value:
    """The value that may be any of these."""
    found: dict[Value, None] = {}
    for value in values:
        if isinstance(value, OneOf):
            found.update(dict.fromkeys(value.options))
        elif value is not MISSING:
            found[value] = None
    if len(found) == 1:
        return next(iter(found))
    if len(found) > _MOST_OPTIONS:
        return OneOf((*[option for option in found if option is not UNKNOWN][: _MOST_OPTIONS - 1], UNKNOWN))
    return OneOf(tuple(found)) if found else UNKNOWN


def members(value: Value) -> list[Value]:
    """Everything that a value is or, if it is a list, holds."""
    found: list[Value] = []
    for option in options(value):
        if isinstance(option, Items):
            found += [member for item in option.items for member in options(item)]
        else:
            found.append(option)
    return found


def root_of(value: Value) -> tuple[Value, list[Value]]:
    """The value that a chain of attributes and items starts from, and the keys along the chain."""
    keys: list[Value] = []
    while isinstance(value, Part):
        keys.append(value.key)
        value = value.base
    return value, keys[::-1]
