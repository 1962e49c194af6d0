"""Binding imported names, and running each of the project's modules once."""

from __future__ import annotations

import ast
import builtins
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from .modules import Module, Modules
from .scope import Scope
from .values import MISSING, UNKNOWN, Imported, Namespace, Symbol, Value

if TYPE_CHECKING:
    from .interpreter import Interpreter

# LangGraph's START and END are plain strings.
_TERMINALS = {"START": "__start__", "END": "__end__"}


@lru_cache(maxsize=4096)
def symbol(base: str, name: str) -> Value:
    """A name inside a library's module or class."""
    if name in _TERMINALS and base.startswith("langgraph"):
        return _TERMINALS[name]
    return Symbol(f"{base}.{name}")


class Imports:
    def __init__(self, interpreter: Interpreter, modules: Modules) -> None:
        self.scopes: dict[Module, Scope] = {}
        self.incomplete: set[Module] = set()
        """The modules that import a file of the project which could not be read."""
        self._interpreter = interpreter
        self._modules = modules
        self._resolving: set[tuple[Namespace, str]] = set()

    def bind(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
        importer = scope.activation.module
        if isinstance(node, ast.Import):
            for alias in node.names:
                whole = self._absolute(alias.name, importer)
                top = alias.name.partition(".")[0]
                if alias.asname or top == alias.name:
                    scope.assign(alias.asname or top, whole)
                else:
                    is_own = isinstance(whole, Namespace)
                    scope.assign(top, self._absolute(top, importer) if is_own else Symbol(top))
            return
        source = self._relative(node, importer) if node.level else self._absolute(node.module or "", importer)
        for alias in node.names:
            if alias.name == "*":
                scope.stars += (source,) if source else ()
            elif isinstance(source, Namespace):
                self._submodule(source, alias.name, importer)
                scope.assign(alias.asname or alias.name, Imported(source, alias.name))
            else:
                scope.assign(
                    alias.asname or alias.name, symbol(source.path, alias.name) if source else UNKNOWN
                )

    def _absolute(self, dotted: str, importer: Module) -> Namespace | Symbol:
        path = self._modules.find(dotted, importer)
        return self._namespace(path, dotted, importer) if path else Symbol(dotted)

    def _relative(self, node: ast.ImportFrom, importer: Module) -> Namespace | None:
        folders = importer.path.parents
        folder = folders[min(node.level, len(folders)) - 1]
        if path := self._modules.at(folder, (node.module or "").replace(".", "/")):
            return self._namespace(path, "", importer)
        self.incomplete.add(importer)
        return None

    def _namespace(self, path: Path, dotted: str, importer: Module | None) -> Namespace:
        if importer is not None and path.suffix == ".py":
            if module := self._modules.parse(path):
                importer.imports.add(module)
            else:
                self.incomplete.add(importer)
        return Namespace(path, dotted)

    def _submodule(self, package: Namespace, name: str, importer: Module | None = None) -> Value:
        if package.path.suffix == ".py" and package.path.name != "__init__.py":
            return MISSING
        folder = package.path.parent if package.path.suffix == ".py" else package.path
        path = self._modules.at(folder, name)
        return self._namespace(path, "", importer) if path else MISSING

    def member(self, namespace: Namespace, name: str) -> Value:
        """An attribute of one of the project's modules."""
        value = self._own_member(namespace, name)
        if value is not MISSING:
            return value
        # A folder such as agents/ or mcp/ can share its name with the library that the import means.
        is_package = namespace.path.suffix != ".py" or namespace.path.name == "__init__.py"
        return symbol(namespace.dotted, name) if namespace.dotted and is_package else UNKNOWN

    def _own_member(self, namespace: Namespace, name: str) -> Value:
        module = self._modules.parse(namespace.path) if namespace.path.suffix == ".py" else None
        if module is None or (namespace, name) in self._resolving:
            return self._submodule(namespace, name)
        scope = self.scopes.get(module) or self._interpreter.run_module(module)
        value = scope.names.get(name, MISSING)
        if value is not MISSING and not isinstance(value, Imported):
            return value
        self._resolving.add((namespace, name))
        try:
            value = self.starred(scope, name) if value is MISSING else scope.lookup(name)
        finally:
            self._resolving.remove((namespace, name))
        return self._submodule(namespace, name) if value is MISSING else value

    def starred(self, scope: Scope, name: str) -> Value:
        """A name that `from ... import *` may have brought into a module."""
        for source in reversed(scope.stars):
            if isinstance(source, Namespace) and (value := self._own_member(source, name)) is not MISSING:
                return value
        libraries = [source for source in scope.stars if isinstance(source, Symbol)]
        return symbol(libraries[-1].path, name) if libraries and not hasattr(builtins, name) else MISSING
