"""The nodes and edges of a compiled graph."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

END = "__end__"
Edge = tuple[str, str]


class Shape:
    def __init__(self, graph: Any) -> None:
        builder = getattr(graph, "builder", None)
        self.nodes = [str(node) for node in graph.nodes]
        self.fixed: set[Edge] = set(getattr(builder, "edges", ()))
        self.joins: set[Edge] = {
            (start, end) for starts, end in getattr(builder, "waiting_edges", ()) for start in starts
        }
        self.routers: list[tuple[str, str, Any]] = [
            (node, name, branch)
            for node, branches in getattr(builder, "branches", {}).items()
            for name, branch in branches.items()
        ]
        self.conditional: set[Edge] = {
            (node, end) for node, _, branch in self.routers for end in (branch.ends or {}).values()
        }
        self.specs: dict[str, Any] = getattr(builder, "nodes", {})
        self.conditional.update((node, end) for node, spec in self.specs.items() for end in spec.ends or ())
        self.open_ended = {node for node, _, branch in self.routers if not branch.ends}
        """Nodes whose router does not declare where it may lead."""

    @property
    def edges(self) -> set[Edge]:
        return self.fixed | self.joins | self.conditional

    @property
    def tools(self) -> list[str]:
        nodes = (getattr(spec, "runnable", None) for spec in self.specs.values())
        return sorted(str(name) for node in nodes for name in getattr(node, "tools_by_name", ()))

    def function_of(self, node: str) -> Any:
        return function_in(self.specs[node].runnable) if node in self.specs else None


def function_in(runnable: Any) -> Any:
    """The app's own function in one of LangGraph's wrappers."""
    functions = (getattr(runnable, "func", None), getattr(runnable, "afunc", None))
    return next((function for function in functions if hasattr(function, "__code__")), None)


def reachable(edges: Iterable[Edge], start: str) -> Iterator[str]:
    """The nodes that follow one, itself among them only if it is on a cycle."""
    pending, seen, known = [start], set(), list(edges)
    while pending:
        node = pending.pop()
        for end in (end for origin, end in known if origin == node and end not in seen):
            seen.add(end)
            pending.append(end)
            yield end
