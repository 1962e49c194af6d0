"""What a release defines under a name. Only the files on the way to it are read."""

import ast
import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

from crashlab.packages.wheels import Wheel

from .syntax import (
    Function,
    Scope,
    Statement,
    bound_names,
    imported_module,
    last_name,
    module_of,
    nodes_in,
    parameters,
    statements,
)

_MOST_HOPS = 8
_STAR_HOPS = 3
_MOST_STARS = 32
_ADDS_NAMES = re.compile(
    r"\bglobals\(\)(\[|\.update)|setattr\(\s*sys\.modules|\nsys\.modules\[.\w+.\] ="
    r"|\n[^\s#].*[=,] globals\(\)\)?\n"
)
_MAKES_LAZY = re.compile(r"sys\.modules\[__name__\]|lazy\w*\(\s*globals\(\)")
_MAY_BRING_NAMES = re.compile(rf"import \*|^\S.*__getattr__|{_ADDS_NAMES.pattern}", re.MULTILINE)
# These give a class no names that a release of another package could add or drop.
_PLAIN_BASES = ("object", "BaseModel", "BaseSettings", "TypedDict", "NamedTuple", "Generic", "Protocol")


class Found(NamedTuple):
    """Where a name leads. Without a `path`, that is outside the wheel."""

    module: str
    path: str = ""
    node: ast.stmt | None = None
    is_certain: bool = True
    """False if it is there only under a condition, such as an optional dependency."""
    name: str = ""
    """What it is called outside the wheel."""


UNKNOWN = Found("")
"""The source does not tell whether the name is there."""


def module_path(wheel: Wheel, module: str) -> str | None:
    """The file of a module. Empty if it has no source: it is compiled, or a folder without `__init__`."""
    stem = module.replace(".", "/")
    for ending in ("/__init__.py", ".py", "/__init__.pyi", ".pyi"):
        if stem + ending in wheel.paths:
            return stem + ending
    return "" if wheel.has_folder(stem) or _is_compiled(wheel, stem) else None


def _is_compiled(wheel: Wheel, stem: str) -> bool:
    return any(path.startswith(f"{stem}.") and path.endswith((".so", ".pyd")) for path in wheel.paths)


def defines_plainly(wheel: Wheel, module: str, name: str) -> bool:
    """A quick look that spares parsing a module, which can be as long as a book."""
    text = wheel.text(module_path(wheel, module) or "") or ""
    return bool(re.search(rf"\n(?:class|def|async def) {name}[(:\[]", text)) and f"del {name}" not in text


def look_up(wheel: Wheel, module: str, name: str, hops: int = _MOST_HOPS) -> Found | None:
    """What `from module import name` gives. None if it fails."""
    path = module_path(wheel, module)
    if path is None:
        return None
    found = _in_file(wheel, path, name, hops) if path and hops > 0 else None
    if found in (None, UNKNOWN) and module_path(wheel, f"{module}.{name}") is not None:
        return Found(f"{module}.{name}", is_certain=False)
    is_opaque = hops <= 0 or (not path and _is_compiled(wheel, module.replace(".", "/")))
    return UNKNOWN if is_opaque else found


def _in_file(wheel: Wheel, path: str, name: str, hops: int) -> Found | None:
    text = wheel.text(path) or ""
    if not re.search(rf"{re.escape(name)}\b", text) and not _MAY_BRING_NAMES.search(text):
        return None
    every = statements(text)
    if every is None:
        return UNKNOWN
    top = [each for each in every if not each.scope]
    is_lazy = bool(_MAKES_LAZY.search(text)) or any(_binds(each, "__getattr__", text) for each in top)
    bindings = [each for each in top if _binds(each, name, text) and (is_lazy or not _is_for_types(each))]
    if is_lazy and _is_tombstone(every, name):
        return None
    if bindings:
        # A fallback such as `X = None` says less than the import or the class beside it.
        binding = max(reversed(bindings), key=lambda each: isinstance(each.node, Scope | ast.ImportFrom))
        found = _follow(wheel, path, binding.node, name, hops)
        if found.node is None and _is_compiled(wheel, found.module.replace(".", "/")):
            # A module's stub describes what it takes from compiled code.
            found = _in_file(wheel, f"{path}i", name, hops - 1) or found
        return found._replace(is_certain=not binding.blocks or _is_for_types(binding))
    if is_lazy and (found_lazily := _lazily(wheel, path, every, name, hops)):
        return found_lazily
    starred = _starred(wheel, path, top, name, hops)
    if starred or is_lazy or not _ADDS_NAMES.search(text):
        return starred
    # Generated code, such as protobuf's, lists in a stub the names that it makes as it runs.
    return _in_file(wheel, f"{path}i", name, hops) or UNKNOWN


def _binds(statement: Statement, name: str, text: str) -> bool:
    return name in text and name in bound_names(statement.node)


def _is_for_types(statement: Statement) -> bool:
    return any(
        isinstance(each, ast.If)
        and last_name(each.test).endswith("TYPE_CHECKING")
        and statement.node.lineno <= (each.body[-1].end_lineno or 0)
        for each in statement.blocks
    )


def _follow(wheel: Wheel, path: str, node: ast.stmt, name: str, hops: int) -> Found:
    if isinstance(node, ast.ImportFrom):
        source = imported_module(node, path)
        original = next(each.name for each in node.names if (each.asname or each.name) == name)
        found = look_up(wheel, source, original, hops - 1)
        return found if found and found != UNKNOWN else Found(source, name=original)
    if isinstance(node, ast.Assign) and isinstance(node.value, ast.Name) and node.value.id != name:
        found = look_up(wheel, module_of(path), node.value.id, hops - 1)
        if found and found.node:
            return found
    return Found(module_of(path), path, node)


def _is_tombstone(every: list[Statement], name: str) -> bool:
    """Whether `__getattr__` knows the name only to say that it is gone."""
    refusals = [
        each.node.test
        for each in every
        if isinstance(each.node, ast.If)
        and each.scope == ("__getattr__",)
        and isinstance(each.node.body[-1], ast.Raise)
        and not re.search(r"not in|!=", ast.unparse(each.node.test))
    ]
    used = {node.id for test in refusals for node in ast.walk(test) if isinstance(node, ast.Name)}
    lists = [each.node for each in every if not each.scope and used.intersection(bound_names(each.node))]
    return any(_mentions(node, name) for node in (*refusals, *lists))


def _mentions(node: ast.AST, name: str) -> bool:
    return any(isinstance(each, ast.Constant) and each.value == name for each in ast.walk(node))


def _lazily(wheel: Wheel, path: str, every: list[Statement], name: str, hops: int) -> Found | None:
    """A lazy module spells out the names that it serves, itself or in a table that it imports."""
    nodes = [node for each in every if each.scope in ((), ("__getattr__",)) for node in nodes_in(each.node)]
    for table in (node for node in nodes if isinstance(node, ast.Dict)):
        for key, value in zip(table.keys, table.values, strict=True):
            if key and _mentions(key, name) and isinstance(value, ast.Constant):
                source = str(value.value)
                homes = (source, f"{module_of(path)}.{source.lstrip('.')}")
                found = (look_up(wheel, home, name, hops - 1) for home in homes)
                return next((each for each in found if each and each.node), Found(source, is_certain=False))
    if any(isinstance(node, ast.Constant) and node.value == name for node in nodes):
        return Found(module_of(path), path)
    used = {node.id for node in nodes if isinstance(node, ast.Name)} | {"__getattr__"}
    for each in every:
        if isinstance(each.node, ast.ImportFrom) and used.intersection(bound_names(each.node)):
            tables = module_path(wheel, imported_module(each.node, path))
            if tables and re.search(rf"""["']{name}["']""", wheel.text(tables) or ""):
                return UNKNOWN
    return None


def _starred(wheel: Wheel, path: str, top: list[Statement], name: str, hops: int) -> Found | None:
    imports = (each.node for each in top if isinstance(each.node, ast.ImportFrom))
    sources = [imported_module(node, path) for node in imports if node.names[0].name == "*"]
    if len(sources) > _MOST_STARS:
        return UNKNOWN
    result = None
    for source in sources:
        file = module_path(wheel, source)
        text = wheel.text(file or "")
        if (
            text
            and name not in text
            and re.search(r"^__all__ = \[[^*\]]*\]$", text, re.MULTILINE)
            and text.count("__all__") == 1
        ):
            continue
        found = UNKNOWN if file is None else look_up(wheel, source, name, hops - _STAR_HOPS)
        if found == UNKNOWN:
            result = UNKNOWN
        elif found and _is_exported(text, name):
            return found
    return result


def _is_exported(text: str | None, name: str) -> bool:
    nodes = (each.node for each in statements(text) or () if not each.scope)
    lists = [node for node in nodes if "__all__" in bound_names(node)]
    is_extended = re.search(r"__all__\.(append|extend)", text or "")
    if (
        len(lists) == 1
        and not is_extended
        and isinstance(getattr(lists[0], "value", None), ast.List | ast.Tuple)
    ):
        return _mentions(lists[0], name) or any(isinstance(each, ast.Starred) for each in ast.walk(lists[0]))
    return bool(lists) or not name.startswith("_")


def public_home(wheel: Wheel, module: str, name: str) -> str:
    """The outermost package that passes on what a module defines."""
    parts = module.split(".")
    for length in range(1, len(parts)):
        found = look_up(wheel, parent := ".".join(parts[:length]), name)
        if found and found.module == module:
            return parent
    return module


def ancestry(wheel: Wheel, found: Found, hops: int = _MOST_HOPS) -> Iterator[Found | type]:
    """A class and then its bases. Those of the standard library come as themselves."""
    yield found
    if not isinstance(found.node, ast.ClassDef):
        return
    for base in found.node.bases:
        name = last_name(base)
        if name in _PLAIN_BASES:
            continue
        dotted = ast.unparse(base.value if isinstance(base, ast.Subscript) else base)
        first, dot, _ = dotted.partition(".")
        parent = look_up(wheel, found.module, first) if hops else None
        if dot:
            module = dotted.rpartition(".")[0]
            homes = (module, parent.module if parent else module)
            inside = filter(None, (look_up(wheel, home, name) for home in homes))
            parent = next(inside, Found(module, name=name))
        # Only modules that are loaded already: a fetched file must not choose what we import.
        home = parent.module if parent else "builtins"
        standard = sys.modules.get(home) if home.partition(".")[0] in sys.stdlib_module_names else None
        if isinstance(known := getattr(standard, "__dict__", {}).get(name), type):
            yield known
        elif parent and parent.node is not found.node:
            yield from ancestry(wheel, parent, hops - 1)
        else:
            yield UNKNOWN


def member(wheel: Wheel, owner: Found, name: str) -> Found | None:
    """An attribute of a class or of its instances."""
    result = None
    for each in ancestry(wheel, owner):
        if isinstance(each, type):
            if hasattr(each, name) and name != "__init__":
                return Found(each.__module__)
        elif not isinstance(each.node, ast.ClassDef):
            result = UNKNOWN
        elif found := _own_member(wheel, each, name):
            return found
        elif _own_member(wheel, each, "__getattr__"):
            result = UNKNOWN
    return result


def inner(wheel: Wheel, outer: Found, qualified: str) -> Found | None:
    """What the rest of a qualified name leads to, as `method` or `method.<locals>.function` does."""
    method, *nested = (part.strip(".") for part in qualified.split("<locals>"))
    found = member(wheel, outer, method) if method else outer
    for name in nested:
        if found is None or found.node is None:
            return None
        scopes = (each for each in ast.walk(found.node) if isinstance(each, Scope))
        found = next((found._replace(node=each) for each in scopes if each.name == name), None)
    return found


def _own_member(wheel: Wheel, owner: Found, name: str) -> Found | None:
    assert owner.node is not None
    lines = range(owner.node.lineno + 1, (owner.node.end_lineno or 0) + 1)
    inside = [each for each in statements(wheel.text(owner.path)) or () if each.node.lineno in lines]
    depth = len(inside[0].scope) if inside else 0
    # The last of several overloads is the one that runs.
    for each in reversed(inside):
        if len(each.scope) == depth and name in bound_names(each.node):
            return owner._replace(node=each.node, is_certain=getattr(each.node, "value", True) is not None)
    for each in inside:
        if isinstance(each.node, ast.Assign | ast.AnnAssign):
            targets = each.node.targets if isinstance(each.node, ast.Assign) else [each.node.target]
            places = (place for target in targets for place in getattr(target, "elts", [target]))
            if any(last_name(place) == name and ast.unparse(place) == f"self.{name}" for place in places):
                is_certain = each.scope[-1] == "__init__" and not each.blocks
                return owner._replace(node=each.node, is_certain=is_certain)
    return None


class Signature(NamedTuple):
    required: dict[str, bool]
    """For each argument that can be named, whether it has to be given."""
    takes_any: bool
    found: Found


def signature(wheel: Wheel, found: Found | None) -> Signature | None:
    """Of a function, or of calling a class. None if the source does not tell."""
    if found and isinstance(found.node, Function):
        required = {name: default is None for name, default in parameters(found.node).items()}
        return Signature(required, found.node.args.kwarg is not None, found)
    if not (found and isinstance(found.node, ast.ClassDef)):
        return None
    fields: dict[str, bool] = {}
    for each in ancestry(wheel, found):
        if isinstance(each, type):
            continue
        if not isinstance(each.node, ast.ClassDef):
            return Signature(fields, True, found)
        own = signature(wheel, _own_member(wheel, each, "__init__"))
        if own and not own.takes_any and not fields:
            return own
        # A decorator may give a subclass an `__init__` of its fields.
        if own and (each is found or not found.node.decorator_list):
            return Signature(_fields(each.node) | own.required | fields, own.takes_any, own.found)
        fields = _fields(each.node) | fields
    return Signature(fields, False, found)


def _fields(node: ast.ClassDef) -> dict[str, bool]:
    annotated = (each for each in node.body if isinstance(each, ast.AnnAssign))
    fields = {}
    for each in annotated:
        fields[last_name(each.target)] = each.value is None
        for given in getattr(each.value, "keywords", ()):
            if str(given.arg).endswith("alias") and isinstance(given.value, ast.Constant):
                fields[str(given.value.value)] = False
    return fields
