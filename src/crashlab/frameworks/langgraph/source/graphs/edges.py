"""The edges of a graph: those that are added, and those that its routers and Commands take."""

from __future__ import annotations

from crashlab.code.annotations import annotation, literals
from crashlab.code.call_trace import Activation, Call, Step
from crashlab.code.values import CONSTANTS, UNKNOWN, Items, Mapping, Value, members, options
from crashlab.frameworks.reach import is_conditional

from .graph import Edge, EdgeKind, Graph


class Routes:
    """Turns the answers of one router, or the `goto` of one node, into edges."""

    def __init__(
        self, graph: Graph, source: str, call: Call, body: Activation | None, path_map: Value
    ) -> None:
        self._graph, self._source, self._call, self._body, self._map = graph, source, call, body, path_map
        self._is_goto = call.name in ("add_node", "add_sequence")

    def follow(self, answer: Value, line: int) -> None:
        for option in options(answer):
            choice = object()
            targets = members(option)
            if not targets or (isinstance(option, Items) and not option.exact):
                self._graph.open_ends.add(self._source)
            for target in targets:
                if isinstance(target, Call) and target.name == "Send":
                    many = isinstance(option, Items) and not option.exact and bool(target.blocks("loop"))
                    names = target.argument(0, "node")
                    if many and _is_once_to_each(target, targets):
                        for name in options(names):
                            self._add(name, line, object() if is_conditional(target) else choice, target)
                    else:
                        self._add(names, line, choice, target, many)
                elif isinstance(target, CONSTANTS):
                    mapped = self._mapped(target)
                    # Options of one list item exclude each other, where the items themselves do not.
                    is_whole = not isinstance(option, Items) or target in option.items
                    self._add(mapped, line, choice if is_whole else object())
                else:
                    for declared in self._declared_targets() or [UNKNOWN]:
                        self._add(declared, line, object())

    def _mapped(self, answer: Value) -> Value:
        if not isinstance(self._map, Mapping) or self._is_goto:
            return answer
        # An answer that the map lacks is an error, which ends the run.
        return self._map.entries.get(answer, UNKNOWN if self._map.spread else None)

    def _declared_targets(self) -> list[Value]:
        if isinstance(self._map, Mapping) and not self._is_goto:
            return [*self._map.entries.values(), *self._map.spread]
        if isinstance(self._map, Items):
            return self._map.items
        definition = self._body.definition if self._body else None
        return (
            literals(annotation(getattr(definition.node, "returns", None), definition.scope))
            if definition
            else []
        )

    def _add(
        self, target: Value, line: int, choice: object, send: Call | None = None, many: bool = False
    ) -> None:
        graph, module = self._graph, (self._body or self._call).module
        for name in options(target):
            if isinstance(name, str):
                kind: EdgeKind = "goto" if self._is_goto else "router"
                optional = _is_optional(self._call, graph.builder) and not self._is_goto
                together = choice if name is target else object()
                edge = Edge(
                    self._source, name, kind, module, line, together, self._body, optional, send, many
                )
                graph.edges.append(edge)
            else:
                graph.open_ends.add(self._source)
                if name is not None:
                    graph.gaps.append(f"where the run goes after '{self._source}'")


def _is_once_to_each(send: Call, sent: list[Value]) -> bool:
    """Whether each round of a loop over a literal sends to another node."""
    loop, *outer = send.blocks("loop")
    if isinstance(loop.subject, Mapping) and not loop.subject.spread:
        rounds = len(loop.subject.entries)
    elif isinstance(loop.subject, Items) and loop.subject.exact:
        rounds = len(loop.subject.items)
    else:
        return False
    twins = [each for each in sent if isinstance(each, Call) and each.node is send.node]
    names = {name for each in twins for name in options(each.argument(0, "node"))}
    return not outer and len(names) == rounds and all(isinstance(name, str) for name in names)


def _is_optional(step: Step, builder: Call) -> bool:
    """Whether a step is under a condition that the creation of the builder is not under."""
    if step.block is builder.block and step.activation is builder.activation:
        return False
    shared = set(builder.blocks("branch"))
    for _ in range(8):
        # The rest of a function after a guard that raises or returns is not a choice between graphs.
        if any(
            block not in shared and step.node.lineno <= (getattr(block.node, "end_lineno", 0) or 0)
            for block in step.blocks("branch")
        ):
            return True
        if step.activation is builder.activation or not step.activation.callers:
            break
        step = step.activation.callers[0]
    return False


def add_edge(graph: Graph, call: Call, start: Value, end: Value) -> None:
    sources, targets = members(start), options(end)
    if not all(isinstance(name, str) for name in (*sources, *targets)):
        graph.gaps.append(f"the edge added at {call.place}")
    is_join = isinstance(start, Items) and (len(sources) > 1 or not start.exact)
    optional = _is_optional(call, graph.builder) or len(targets) > 1 or (len(sources) > 1 and not is_join)
    for source in sources:
        for target in targets:
            if isinstance(source, str) and isinstance(target, str):
                kind: EdgeKind = "join" if is_join else "static"
                graph.edges.append(Edge(source, target, kind, call.module, call.line, optional=optional))
            elif isinstance(source, str):
                graph.open_ends.add(source)
