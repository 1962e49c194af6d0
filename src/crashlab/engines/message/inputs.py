"""What goes into a statement: the constants and variables behind its names, wherever those are bound.

It does not work out values. It tells which of the user's settings a line depends on, and whether anything
else does, such as a reply. In that case `origin` is the one to say where the value came from.
"""

import ast
import builtins
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from .files import Files, Line
from .sites import Site, last_name

if TYPE_CHECKING:
    from crashlab.code.modules import Module

_MOST_STEPS = 3000
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_MUTATORS = ("append", "extend", "update", "insert", "setdefault", "add", "read")
_LOCAL_LIBRARIES = {
    *("os", "sys", "io", "pathlib", "Path", "glob", "codecs", "tempfile", "importlib", "argparse", "shlex"),
    *("json", "yaml", "ruamel", "toml", "tomli", "tomllib", "tomlkit", "configparser", "csv", "dotenv"),
    *("datetime", "time", "uuid", "typing", "dataclasses", "functools", "pydantic", "pydantic_settings"),
}


class Constant(NamedTuple):
    text: str
    line: Line
    name: str
    """The keyword, key or name that it is given to."""
    default_of: str = ""
    """The variable of the environment that overrides it."""


class _Place(NamedTuple):
    """Where an expression stands. `depth` is its index among the sites, if it is in their functions."""

    module: "Module | None"
    line: Line
    depth: int | None


class Inputs:
    def __init__(
        self, sites: Sequence[Site], files: Files | None, nodes: Iterable[ast.AST], depth: int
    ) -> None:
        """Follow `nodes`, which are part of `sites[depth]`."""
        self.constants: list[Constant] = []
        self.variables: dict[str, Line] = {}
        self.called: set[str] = set()
        self.is_own = bool(sites[depth].code)
        """Whether all of it is in the code, the environment or local files."""
        self._sites, self._files = sites, files
        self._seen: set[ast.AST] = set()
        place = _Place(sites[depth].module, sites[depth].line, depth)
        self._pending = [(node, place, "", "") for node in nodes]
        while self._pending and len(self._seen) < _MOST_STEPS:
            self._visit(*self._pending.pop(0))
        self.is_own &= not self._pending

    def _add(self, node: ast.AST, place: _Place, name: str = "", default_of: str = "") -> None:
        self._pending.append((node, place, name, default_of))

    def _visit(self, node: ast.AST, place: _Place, name: str, default_of: str) -> None:
        if node in self._seen or isinstance(getattr(node, "ctx", None), ast.Store):
            return
        self._seen.add(node)
        if place.module and hasattr(node, "lineno"):
            place = place._replace(
                line=Line(place.module.name, node.lineno, place.module.lines[node.lineno - 1])
            )
        if isinstance(node, ast.Constant):
            if type(node.value) in (str, int):
                self.constants.append(Constant(str(node.value), place.line, name, default_of))
        elif variable := _variable_read(node):
            self.variables.setdefault(variable, place.line)
            for default in getattr(node, "args", [])[1:]:
                self._add(default, place, name, variable)
        elif isinstance(node, ast.Name):
            self._name(node.id, place, name or node.id)
        elif isinstance(node, ast.Attribute):
            self._attribute(node, place, name or node.attr)
        elif isinstance(node, ast.Dict):
            for key, value in zip(node.keys, node.values, strict=True):
                self._add(value, place, str(getattr(key, "value", "")))
        else:
            if isinstance(node, ast.Call):
                self.called.add(last_name(node.func))
            for child in ast.iter_child_nodes(node):
                self._add(child, place, getattr(child, "arg", None) or name, default_of)

    def _name(self, name: str, place: _Place, given_to: str) -> None:
        module = place.module
        if module is None:
            self.is_own &= name.isupper() or name in _LOCAL_LIBRARIES or _is_built_in(name)
            return
        for scope in (*_functions_around(module.tree, place.line.number), module.tree):
            bindings = list(_bindings(scope, name))
            for binding in bindings:
                self._binding(binding, name, place, given_to)
            if isinstance(scope, _FUNCTIONS) and name in _parameters(scope):
                self._parameter(scope, name, place, given_to)
                return
            if bindings:
                return
        self.is_own &= _is_built_in(name)

    def _binding(self, node: ast.AST, name: str, place: _Place, given_to: str) -> None:
        if isinstance(node, ast.Import | ast.ImportFrom):
            self._import(node, name, place, given_to)
        elif isinstance(node, ast.ClassDef):
            for base in node.bases:
                self._add(base, place)
        elif isinstance(node, _FUNCTIONS):
            for each in _own_nodes(node):
                if isinstance(each, ast.Return | ast.Yield) and each.value:
                    self._add(each.value, place._replace(depth=None), given_to)
        else:
            self._add(node, place, given_to)

    def _import(self, node: ast.Import | ast.ImportFrom, name: str, place: _Place, given_to: str) -> None:
        alias = next(each for each in node.names if _bound_by(each) == name)
        source = (node.module or "") if isinstance(node, ast.ImportFrom) else alias.name
        own = [each for each in self._near(place) if each is not place.module]
        stems = {
            each: each.name.removesuffix(".py").removesuffix("/__init__").replace("/", ".") for each in own
        }
        for module, stem in stems.items():
            if f".{stem}".endswith(f".{alias.name}"):
                return  # A module of the project: `_attribute` looks inside it.
            if f".{stem}".endswith(f".{source}") or not source:
                bindings = [each for each in _bindings(module.tree, alias.name) if each not in self._seen]
                self._seen.update(each for each in bindings if isinstance(each, ast.Import | ast.ImportFrom))
                for binding in bindings:
                    self._binding(binding, alias.name, _Place(module, place.line, None), given_to)
                return
        self.is_own &= source.partition(".")[0] in _LOCAL_LIBRARIES

    def _attribute(self, node: ast.Attribute, place: _Place, given_to: str) -> None:
        if isinstance(node.value, ast.Name) and node.value.id in _LOCAL_LIBRARIES:
            self._add(node.value, place)
            return
        is_self = last_name(node.value) in ("self", "cls")
        members = [(module, each) for module in self._near(place) for each in _members(module, node.attr)]
        if is_self:
            members = [each for each in members if each[0] is place.module] or members
            self.is_own &= bool(members)
        else:
            self._add(node.value, place, given_to)
        for module, (owner, member) in members:
            if not is_self and owner is module.tree and last_name(node.value) not in module.name:
                continue
            if any(last_name(base) == "BaseSettings" for base in getattr(owner, "bases", ())):
                line = Line(module.name, getattr(member, "lineno", 0))
                self.variables.setdefault(node.attr.upper(), line)
                self._add(member, _Place(module, line, None), given_to, node.attr.upper())
            else:
                self._binding(member, node.attr, _Place(module, place.line, None), given_to)

    def _parameter(
        self, function: ast.FunctionDef | ast.AsyncFunctionDef, name: str, place: _Place, given_to: str
    ) -> None:
        if name in ("self", "cls"):
            return
        callers = list(self._callers(function, place))
        # Nothing calls it by name, so a framework does, and that is how a model's arguments reach a tool.
        self.is_own &= bool(callers)
        spec = function.args
        positional = [each.arg for each in spec.posonlyargs + spec.args if each.arg not in ("self", "cls")]
        defaults = dict(zip(reversed(positional), reversed(spec.defaults), strict=False))
        defaults |= {
            each.arg: value for each, value in zip(spec.kwonlyargs, spec.kw_defaults, strict=True) if value
        }
        for call, caller in callers:
            given = dict(zip(positional, call.args, strict=False))
            given |= {each.arg: each.value for each in call.keywords if each.arg}
            if name in given:
                self._add(given[name], caller, given_to)
            elif name in defaults and not has_spread(call):
                self._add(defaults[name], place._replace(depth=None), given_to)
            else:
                self._add(call, caller, given_to)
        if not callers and name in defaults:
            self._add(defaults[name], place._replace(depth=None), given_to)

    def _callers(
        self, function: ast.FunctionDef | ast.AsyncFunctionDef, place: _Place
    ) -> Iterator[tuple[ast.Call, _Place]]:
        assert place.module
        classes = (each for each in ast.walk(place.module.tree) if isinstance(each, ast.ClassDef))
        name = function.name
        if name == "__init__":
            name = next((each.name for each in classes if function in each.body), name)
        if place.depth is not None and self._sites[place.depth].frame.function == function.name:
            site = self._sites[place.depth - 1]
            if place.depth and (call := site.call_of(name)):
                yield call, _Place(site.module, site.line, place.depth - 1)
            return
        for module in self._near(place):
            if f"{name}(" in module.text:
                for node in ast.walk(module.tree):
                    if isinstance(node, ast.Call) and last_name(node.func) == name:
                        yield node, _Place(module, place.line, None)

    def _near(self, place: _Place) -> list["Module"]:
        """The modules that a name can come from: this one, those that it imports, and those on the stack."""
        if not place.module or not self._files:
            return []
        imported = sorted(place.module.imports, key=lambda module: module.name)
        modules = dict.fromkeys([place.module, *imported, *(site.module for site in self._sites)])
        return [module for module in modules if module and self._files.is_inside(module.name)]


def has_spread(call: ast.Call) -> bool:
    return any(each.arg is None for each in call.keywords) or any(
        isinstance(each, ast.Starred) for each in call.args
    )


def _variable_read(node: ast.AST) -> str:
    key: ast.AST | None = None
    if isinstance(node, ast.Subscript) and last_name(node.value) == "environ":
        key = node.slice
    elif isinstance(node, ast.Call) and node.args:
        owner = last_name(getattr(node.func, "value", node))
        key = node.args[0] if last_name(node.func) == "getenv" or owner == "environ" else None
    return str(key.value) if isinstance(key, ast.Constant) else ""


def _is_built_in(name: str) -> bool:
    return name == "__file__" or (hasattr(builtins, name) and name not in ("input", "eval"))


def _bound_by(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _parameters(function: ast.FunctionDef | ast.AsyncFunctionDef) -> list[str]:
    return [each.arg for each in ast.iter_child_nodes(function.args) if isinstance(each, ast.arg)]


@lru_cache(maxsize=256)
def _functions_around(tree: ast.AST, line: int) -> list[ast.AST]:
    """Innermost first."""
    for node in _own_nodes(tree):
        if isinstance(node, (*_FUNCTIONS, ast.ClassDef)) and node.lineno <= line <= (node.end_lineno or 0):
            return [*_functions_around(node, line), *([node] if isinstance(node, _FUNCTIONS) else [])]
    return []


@lru_cache(maxsize=256)
def _own_nodes(scope: ast.AST) -> list[ast.AST]:
    """Those of a module, class or function, without the insides of the ones that it defines."""
    nodes = list(ast.iter_child_nodes(scope))
    for node in nodes:
        if not isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
            nodes += ast.iter_child_nodes(node)
    return nodes


def _assigned(node: ast.AST) -> Iterator[tuple[ast.AST, ast.AST]]:
    """Each target of a node, with what it takes its value from. Changing a container counts."""
    if isinstance(node, ast.Assign):
        yield from ((target, node.value) for target in node.targets)
    elif isinstance(node, ast.AnnAssign | ast.AugAssign | ast.NamedExpr):
        yield node.target, node.value or ast.Constant(None, lineno=node.lineno)
    elif isinstance(node, ast.For | ast.AsyncFor | ast.comprehension):
        yield node.target, node.iter
    elif isinstance(node, ast.withitem) and node.optional_vars:
        yield node.optional_vars, node.context_expr
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in _MUTATORS:
        yield node.func.value, node


def _targets(target: ast.AST) -> list[ast.AST]:
    if isinstance(target, ast.Subscript):
        return _targets(target.value)
    return [each for part in getattr(target, "elts", ()) for each in _targets(part)] or [target]


def _bindings(scope: ast.AST, name: str) -> Iterator[ast.AST]:
    for node in _own_nodes(scope):
        is_defined = isinstance(node, (*_FUNCTIONS, ast.ClassDef)) and node.name == name
        if is_defined or (
            isinstance(node, ast.Import | ast.ImportFrom) and name in map(_bound_by, node.names)
        ):
            yield node
        for target, value in _assigned(node):
            if any(isinstance(each, ast.Name) and each.id == name for each in _targets(target)):
                yield value


@lru_cache(maxsize=256)
def _members(module: "Module", name: str) -> list[tuple[ast.AST, ast.AST]]:
    """What an attribute of this name can be, each with the module or class that has it."""
    if name not in module.text:
        return []
    found: list[tuple[ast.AST, ast.AST]] = [(module.tree, each) for each in _bindings(module.tree, name)]
    for owner in _own_nodes(module.tree):
        if isinstance(owner, ast.ClassDef):
            found += [(owner, each) for each in _bindings(owner, name)]
            for target, value in (pair for node in ast.walk(owner) for pair in _assigned(node)):
                if any(isinstance(each, ast.Attribute) and each.attr == name for each in _targets(target)):
                    found.append((owner, value))
    return found
