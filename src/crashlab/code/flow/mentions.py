"""Finding a name in a project without indexing it: by its text first, and then in one function's syntax."""

import ast
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..definitions import FunctionNode
from ..modules import Module
from ..program import Program
from .outline import FUNCTIONS


class Spot(NamedTuple):
    module: Module
    node: ast.AST


class Mentions:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.parents: dict[ast.AST, ast.AST] = {}
        self._named: dict[ast.AST, dict[str, list[ast.AST]]] = {}
        self._found: dict[tuple[Module, str], list[Spot]] = {}
        self._links: dict[tuple[Module, bool], list[Module]] = {}

    def of(self, name: str, modules: Iterable[Module], pattern: str = "") -> Iterator[Spot]:
        """The reads, imports, definitions and strings of a name, in the functions that match a pattern."""
        pattern = pattern or rf"{re.escape(name)}\b"
        for module in modules:
            if (module, pattern) in self._found:
                yield from self._found[module, pattern]
            elif module.has(name, pattern):
                self._found[module, pattern] = self._search(module, name, pattern)
                yield from self._found[module, pattern]

    def definitions(self, name: str, module: Module) -> Iterator[Spot]:
        """The mentions of a name, in the functions of that name that a module has or imports."""
        holders = (each for each in self.imported(module) if each.has(f"def {name}("))
        return self.of(name, holders, rf"def {name}\(")

    def in_function(self, name: str, function: ast.AST) -> list[ast.AST]:
        if function in self._named:
            return [node for node in self._named[function].get(name, ()) if node is not function]
        indexed = next(each for each in self.above(function) if each in self._named)
        return [node for node in self._named[indexed].get(name, ()) if function in self.above(node)]

    def spot_of(self, module: Module, node: ast.expr | ast.stmt) -> Spot:
        """Take in a node that was found in another way."""
        if statement := self._statement_at(module.tree, node.lineno):
            self._indexed(statement)
        return Spot(module, node)

    def above(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def function_of(self, node: ast.AST) -> FunctionNode | None:
        outer = self.parents.get(node)
        while outer is not None and not isinstance(outer, FUNCTIONS):
            outer = self.parents.get(outer)
        return outer

    def imported(self, module: Module) -> list[Module]:
        """A module and those that it imports, itself or through a package."""
        return self._linked(module, is_upwards=False)

    def importing(self, module: Module) -> list[Module]:
        """A module and those that import it, itself or through a package."""
        return self._linked(module, is_upwards=True)

    def beside(self, module: Module) -> list[Module]:
        """The modules that one of its importers can put to work with it."""
        return list({other: None for each in self.importing(module) for other in self.imported(each)})

    def _linked(self, module: Module, *, is_upwards: bool) -> list[Module]:
        if (module, is_upwards) in self._links:
            return self._links[module, is_upwards]
        found = self._links[module, is_upwards] = [module]
        for each in found:
            if each is module or each.path.name == "__init__.py":
                links = self.program.importers[each] if is_upwards else each.imports
                found += sorted(links.difference(found), key=lambda other: other.name)
        return found

    def _search(self, module: Module, name: str, pattern: str) -> list[Spot]:
        statements: dict[ast.stmt, None] = {}
        line, position = 1, 0
        for found in re.finditer(pattern, module.text):
            line += module.text.count("\n", position, found.start())
            position = found.start()
            if statement := self._statement_at(module.tree, line):
                statements[statement] = None
        return [Spot(module, node) for each in statements for node in self._indexed(each).get(name, ())]

    def _statement_at(self, holder: ast.Module | ast.ClassDef, line: int) -> ast.stmt | None:
        """The module's own statement, or the method, that ends at a line or next after it."""
        position = bisect_right(holder.body, line - 1, key=lambda each: each.end_lineno or 0)
        if position == len(holder.body):
            return None
        statement = holder.body[position]
        self.parents[statement] = holder
        return self._statement_at(statement, line) if isinstance(statement, ast.ClassDef) else statement

    def _indexed(self, statement: ast.stmt) -> dict[str, list[ast.AST]]:
        if statement not in self._named:
            named = self._named[statement] = defaultdict(list)
            nodes: list[ast.AST] = [statement]
            for node in nodes:
                if isinstance(node, ast.Name):
                    if isinstance(node.ctx, ast.Load):
                        named[node.id].append(node)
                    continue
                if isinstance(node, ast.Constant):
                    named[str(node.value)].append(node)
                    continue
                if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
                    named[node.attr].append(node)
                elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.alias):
                    named[node.name].append(node)
                # As ast.iter_child_nodes, in half the time.
                for field in node._fields:
                    value = getattr(node, field, None)
                    for child in value if type(value) is list else (value,):
                        if isinstance(child, ast.AST):
                            self.parents[child] = node
                            nodes.append(child)
        return self._named[statement]
