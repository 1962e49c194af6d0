"""Types, as annotations and `except` clauses name them."""

import ast
from collections.abc import Iterator

from .call_trace import Activation, Call
from .definitions import Class
from .names import Names
from .values import MISSING, UNKNOWN, Items, Part, Value, members


def annotation(node: ast.expr | None, scope: Names) -> Value:
    """The value of an annotation. `list[str]` is a `Part` of `list`."""
    if isinstance(node, ast.Name):
        return scope.lookup(node.id)
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        try:
            node = ast.parse(node.value.strip(), mode="eval").body
        except (SyntaxError, ValueError):
            return UNKNOWN
    return MISSING if node is None else scope.resolver.evaluate_aside(node, scope)


def type_name(value: Value) -> str:
    """The name of a type without its module and parameters."""
    while isinstance(value, Part):
        value = value.base
    return value.node.name if isinstance(value, Class) else getattr(value, "name", "")


def literals(value: Value) -> list[Value]:
    """The constants in the `Literal[...]` of a type such as `Command[Literal["a", "b"]]`."""
    if isinstance(value, Call) and value.name == "__or__":
        return [found for side in value.args for found in literals(side)]
    if not isinstance(value, Part):
        return []
    inner = members(value.key)
    return inner if type_name(value) == "Literal" else [found for each in inner for found in literals(each)]


def alternatives(declared: Value) -> list[Value]:
    """The types that a union allows, other than None."""
    if isinstance(declared, Call) and declared.name == "__or__":
        return [found for side in declared.args for found in alternatives(side)]
    if isinstance(declared, Part) and type_name(declared) in ("Optional", "Union"):
        return [found for side in members(declared.key) for found in alternatives(side)]
    return [] if declared is None else [declared]


def types_within(declared: Value) -> Iterator[Value]:
    """A type and its parameters, at any depth."""
    for each in members(declared):
        yield each
        if isinstance(each, Part):
            yield from types_within(each.key)
        elif isinstance(each, Call) and each.name == "__or__":
            yield from types_within(Items(each.args))


def names_of(function: Activation) -> list[str]:
    """A function's name and those of its decorators, either of which can make it a framework's hook."""
    decorators = function.definition.decorators if function.definition else []
    return [function.name, *map(type_name, decorators)]
