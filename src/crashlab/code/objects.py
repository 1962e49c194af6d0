"""Reading and writing the attributes and items of values."""

from __future__ import annotations

import ast

from .call_trace import Call
from .definitions import Class, Function, Instance, Super
from .scope import Scope, keep
from .values import (
    CONSTANTS,
    EACH,
    MISSING,
    UNKNOWN,
    Argument,
    Items,
    Mapping,
    Mark,
    Namespace,
    OneOf,
    Part,
    Symbol,
    Text,
    Traced,
    Value,
    join,
    options,
)

MOST_ITEMS = 200
_OPAQUE = {Argument, Part, Call, Mark, Items, Mapping, Text}


def attribute(base: Value, name: str, node: ast.expr | ast.stmt, scope: Scope) -> Value:
    if type(base) in _OPAQUE:
        if name in scope.interpreter.shared and _is_shared(base, scope):
            stored = scope.interpreter.shared[name]
            return stored.get(scope.module) or join(stored.values())
        return Part(base, name)
    if isinstance(base, Instance):
        if name in base.attributes:
            return base.attributes[name]
        if base.cls and (found := _inherited(base.cls.lineage(), name, base, node, scope)) is not MISSING:
            return found
    elif isinstance(base, Symbol):
        return scope.interpreter.imports.symbol(base.path, name)
    elif isinstance(base, OneOf):
        return join(attribute(option, name, node, scope) for option in base.options if option is not None)
    elif isinstance(base, Namespace):
        return scope.interpreter.imports.member(base, name)
    elif isinstance(base, Class):
        if (found := _inherited(base.lineage(), name, base, node, scope)) is not MISSING:
            return found
    elif isinstance(base, Super):
        if (found := _inherited(base.cls.lineage()[1:], name, base.instance, node, scope)) is not MISSING:
            return found
    elif isinstance(base, Function) and name == "__name__":
        return base.name
    elif isinstance(base, str) and name == "value":
        # A member of an enum is read as its value.
        return base
    elif isinstance(base, Traced) and name != "get":
        scope.record(node, base, "__getattr__", [name], {})
    return Part(UNKNOWN if base is None else base, name)


def _is_shared(holder: Value, scope: Scope) -> bool:
    return isinstance(holder, Part) and holder.key in scope.interpreter.library.shared_attributes


def _inherited(
    lineage: list[Class], name: str, holder: Value, node: ast.expr | ast.stmt, scope: Scope
) -> Value:
    member = next((cls.members[name] for cls in lineage if name in cls.members), MISSING)
    if not isinstance(member, Function):
        # The default of a field can be overridden from the environment or by a caller out of sight.
        is_default = isinstance(holder, Instance) and isinstance(member, CONSTANTS)
        return join([member, UNKNOWN]) if is_default and lineage[0].foreign_bases() else member
    kind = (member.wraps or member).definition.kind
    if kind == "classmethod":
        holder = holder.cls if isinstance(holder, Instance) else holder
    elif kind == "staticmethod" or isinstance(holder, Class):
        return member
    method = Function(member.definition, member.name, (*member.args, holder), member.kwargs, member.wraps)
    if kind in ("property", "cached_property"):
        return scope.interpreter.enter(method, [], {}, node, scope)
    return method


def item(base: Value, key: Value, node: ast.expr | ast.stmt, scope: Scope, how: str = "__getitem__") -> Value:
    if isinstance(base, Mapping):
        if key in base.entries:
            return base.entries[key]
        if not isinstance(key, CONSTANTS) and base.entries:
            chosen = [base.entries[option] for option in options(key) if option in base.entries]
            if len(chosen) == len(options(key)):
                return join(chosen)
            return join([*base.entries.values(), *([UNKNOWN] if base.spread else [])])
        if UNKNOWN in base.entries:
            return join([base.entries[UNKNOWN], UNKNOWN])
        if len(base.spread) == 1 and isinstance(base.spread[0], Traced):
            return item(base.spread[0], key, node, scope, how)
    elif isinstance(base, Items) and base.items:
        if base.exact and isinstance(key, int) and -len(base.items) <= key < len(base.items):
            return base.items[key]
        return join(base.items)
    elif isinstance(base, OneOf):
        return join(item(option, key, node, scope, how) for option in base.options if option is not None)
    elif isinstance(base, Class):
        return base
    elif isinstance(base, Traced) or (
        isinstance(base, Call) and base.name.endswith(scope.interpreter.library.mapping_results)
    ):
        scope.record(node, base, how, [key], {})
    return Part(UNKNOWN if base is None else base, key)


def each(iterable: Value) -> Value:
    """Any member of a collection."""
    if isinstance(iterable, Items) and iterable.items:
        return join(iterable.items)
    if isinstance(iterable, Mapping) and iterable.entries:
        return join([*iterable.entries, *([UNKNOWN] if iterable.spread else [])])
    if isinstance(iterable, OneOf):
        return join(each(option) for option in iterable.options if option is not None)
    return Part(iterable, EACH)


def extend(target: Items, added: Value) -> None:
    target.choices = None
    if isinstance(added, Items) and len(target.items) + len(added.items) <= MOST_ITEMS:
        target.items += added.items
        target.exact &= added.exact
    else:
        target.exact = False
        if len(target.items) <= MOST_ITEMS:
            target.items.append(each(added))


def merge(target: Mapping, added: Value, *, surely: bool = True) -> None:
    for option in options(added):
        if isinstance(option, Mapping) and option is not target:
            certain = surely and option is added
            for key, value in option.entries.items():
                _put(target, key, value, surely=certain and key not in option.optional)
            target.spread += [spread for spread in option.spread if spread not in target.spread]
            target.places.update(option.places)
            target.removed |= option.removed
        elif option is not None and option not in target.spread:
            target.spread.append(option)


def set_entry(target: Mapping, key: Value, value: Value, line: int, scope: Scope) -> None:
    if isinstance(key, CONSTANTS):
        surely = scope.block is target.block
        _put(target, key, value, surely=surely)
        # A helper's result is shared by its callers, so what one of them adds must not move the others' key.
        if key not in target.places or (surely and target.places[key][0] is scope.module):
            target.places[key] = (scope.module, line)
    else:
        _put(target, UNKNOWN, value, surely=False)
        merge(target, UNKNOWN)


def _put(target: Mapping, key: Value, value: Value, *, surely: bool) -> None:
    target.removed.discard(key)
    if surely:
        target.entries[key] = value
        target.optional.discard(key)
    else:
        if key not in target.entries:
            target.optional.add(key)
        target.entries[key] = join([target.entries.get(key, MISSING), value])


def set_item(base: Value, key: Value, value: Value, node: ast.expr, scope: Scope) -> None:
    keep(value)
    for option in options(base):
        scope.record(node, option, "__setitem__", [key, value], {})
        if isinstance(option, Mapping):
            set_entry(option, key, value, node.lineno, scope)


def set_attribute(base: Value, name: str, value: Value, node: ast.expr, scope: Scope) -> None:
    definition = scope.activation.definition
    if definition is None or definition.name != "__init__":
        keep(value)
    for option in options(base):
        if isinstance(option, (Instance, Class)):
            # Methods run in an order of the interpreter's choosing, so no assignment replaces another.
            slots = option.attributes if isinstance(option, Instance) else option.members
            slots[name] = join([slots[name], value]) if name in slots else value
        else:
            scope.record(node, option, "__setattr__", [name, value], {})
            if _is_shared(option, scope) and isinstance(value, (Call, Instance)):
                scope.interpreter.shared.setdefault(name, {})[scope.module] = value
