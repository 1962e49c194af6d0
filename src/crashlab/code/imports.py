"""Binding imported names, and running each of the project's modules once."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Callable, Iterator
from pathlib import Path

from .layout import is_package
from .library import Library
from .modules import Module, Modules
from .names import Names
from .values import MISSING, UNKNOWN, Imported, Namespace, Symbol, Value


class Imports:
    def __init__(self, modules: Modules, library: Library, run_module: Callable[[Module], Names]) -> None:
        self.scopes: dict[Module, Names] = {}
        """The modules that were run."""
        self.loaded: dict[Module, None] = {}
        """Those, and the others that the program can load."""
        self.incomplete: set[Module] = set()
        """The modules that import a file of the project which is not there."""
        self.modules = modules
        self._constants = {(package, name): value for package, name, value in library.constants}
        self._run_module = run_module
        self._symbols: dict[tuple[str, str], Value] = {}
        self._resolving: set[tuple[Namespace, str]] = set()

    def scope_of(self, module: Module) -> Names:
        """A module is run when it is first used, not when it is imported."""
        self.loaded[module] = None
        return self.scopes.get(module) or self._run_module(module)

    def symbol(self, base: str, name: str) -> Value:
        """A name inside a library's module or class."""
        key = base, name
        if key not in self._symbols:
            self._symbols[key] = self._constants.get((base.partition(".")[0], name), Symbol(f"{base}.{name}"))
        return self._symbols[key]

    def bindings(self, node: ast.Import | ast.ImportFrom, scope: Names) -> Iterator[tuple[str, Value]]:
        """The names that a statement binds, with their values. The source of a `*` is noted in the scope."""
        importer = scope.module
        if isinstance(node, ast.Import):
            for alias in node.names:
                whole = self._absolute(alias.name, importer)
                top = alias.name.partition(".")[0]
                if alias.asname or top == alias.name:
                    yield alias.asname or top, whole
                else:
                    yield top, self._absolute(top, importer) if isinstance(whole, Namespace) else Symbol(top)
            return
        source = self._relative(node, importer) if node.level else self._absolute(node.module or "", importer)
        for alias in node.names:
            name = alias.asname or alias.name
            if name == "*":
                if source:
                    scope.stars += (source,)
            elif isinstance(source, Namespace):
                self._submodule(source, alias.name, importer)
                yield name, Imported(source, alias.name)
            else:
                yield name, self.symbol(source.path, alias.name) if source else UNKNOWN

    def _absolute(self, dotted: str, importer: Module) -> Namespace | Symbol:
        path = self.modules.find(dotted, importer)
        return self._namespace(path, dotted, importer) if path else Symbol(dotted)

    def _relative(self, node: ast.ImportFrom, importer: Module) -> Namespace | None:
        if path := self.modules.layout.find_relative(node.level, node.module or "", importer.path):
            return self._namespace(path, "", importer)
        self.incomplete.add(importer)
        return None

    def _namespace(self, path: Path, dotted: str, importer: Module | None) -> Namespace:
        if importer is not None and path.suffix == ".py":
            importer.imports.add(self.modules[path])
        return Namespace(path, dotted)

    def _submodule(self, package: Namespace, name: str, importer: Module | None = None) -> Value:
        path = self.modules.layout.inside(package.path, name)
        return self._namespace(path, "", importer) if path else MISSING

    def member(self, namespace: Namespace, name: str) -> Value:
        """An attribute of one of the project's modules."""
        value = self._own_member(namespace, name)
        if value is not MISSING:
            return value
        # A folder of the project can share its name with the library that the import means.
        is_folder = namespace.dotted and is_package(namespace.path)
        return self.symbol(namespace.dotted, name) if is_folder else UNKNOWN

    def _own_member(self, namespace: Namespace, name: str) -> Value:
        module = self.modules.parse(namespace.path) if namespace.path.suffix == ".py" else None
        if module is None or (namespace, name) in self._resolving:
            return self._submodule(namespace, name)
        scope = self.scope_of(module)
        module.needed.add(name)
        value = scope.names.get(name, MISSING)
        if value is not MISSING and not isinstance(value, Imported):
            return value
        self._resolving.add((namespace, name))
        try:
            value = self.starred(scope, name) if value is MISSING else scope.lookup(name)
        finally:
            self._resolving.remove((namespace, name))
        return self._submodule(namespace, name) if value is MISSING else value

    def starred(self, scope: Names, name: str) -> Value:
        """A name that `from ... import *` may have brought into a module."""
        for source in reversed(scope.stars):
            if isinstance(source, Namespace) and (value := self._own_member(source, name)) is not MISSING:
                return value
        libraries = [source for source in scope.stars if isinstance(source, Symbol)]
        return self.symbol(libraries[-1].path, name) if libraries and not hasattr(builtins, name) else MISSING
