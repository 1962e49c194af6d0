"""Cycles that a run cannot leave."""

from collections.abc import Iterator

from crashlab.code.call_trace import Call, steps_under
from crashlab.code.program import Program
from crashlab.code.values import UNKNOWN, root_of
from crashlab.frameworks.finding import Sighting, finder, in_running
from crashlab.model import quoted

from ... import facts
from ..graphs.graph import START, Edge, Graph, reach_of
from ..graphs.recovery import graphs_of
from ..graphs.running import graphs_resolved
from .interrupts import interrupts

_PURE_READS = ("__getitem__", "__getattr__", "__contains__", "get")
_PURE_FUNCTIONS = ("len", "print", "int", "str", "bool", "lower", "upper", "strip", "info", "debug")


def _cycles(edges: list[Edge]) -> list[frozenset[str]]:
    if not edges:
        return []
    reach = reach_of(edges)
    looping = [name for name in list(reach) if name in reach[name]]
    return list(
        dict.fromkeys(frozenset(other for other in reach[name] if name in reach[other]) for name in looping)
    )


def _unchanging_keys(graph: Graph, cycle: frozenset[str], exits: list[Edge]) -> list[str]:
    """The keys that alone decide whether a cycle is left, if nothing that runs meanwhile can change them."""
    keys: dict[str, None] = {}
    for edge in exits:
        if edge.kind != "router" or edge.decider is None or edge.decider.definition is None:
            return []
        for call in (step for step in steps_under(edge.decider.steps) if isinstance(step, Call)):
            if call.receiver is graph.state and call.name in _PURE_READS and call.args:
                keys[str(call.args[0])] = None
            elif call.name not in _PURE_FUNCTIONS and not (
                call.receiver is graph.state and call.name.startswith("__set")
            ):
                return []
    nodes = graph.nodes.values()
    inside = [node for node in nodes if node.name in cycle]
    touched = {
        path[0] if path else call.argument(0)
        for call in steps_under(step for node in inside for body in node.bodies for step in body.steps)
        if isinstance(call, Call) and call.name not in _PURE_READS
        for base, path in [root_of(call.receiver)]
        if base is graph.state
    }
    written = {key for node in inside for key, write in node.writes.items() if write.explicit} | touched
    is_managed = any(
        key not in graph.schema.fields or graph.schema.fields[key].reducer is UNKNOWN for key in keys
    )
    is_alone = all(
        len([edge for edge in graph.leaving(name) if edge.kind == "static"]) < 2
        for name in (START, *graph.nodes)
    )
    is_known = all(node.writes_known for node in inside) and UNKNOWN not in touched
    return list(keys) if is_known and is_alone and not is_managed and written.isdisjoint(keys) else []


def _endless(graph: Graph) -> Iterator[tuple[frozenset[str], str]]:
    for cycle in _cycles(graph.edges):
        fixed = [
            edge
            for edge in graph.edges
            if edge.kind == "static" and not edge.optional and edge.source in cycle
        ]
        exits = [edge for edge in graph.edges if edge.source in cycle and edge.target not in cycle]
        if forced := _cycles(fixed):
            yield (
                forced[0],
                "Its edges are all static, and a static edge is followed whatever a router answers",
            )
        elif graph.gaps or cycle & graph.open_ends or any(edge.optional for edge in graph.edges):
            continue
        elif not exits:
            yield cycle, "No edge, router or Command leads out of it"
        elif keys := _unchanging_keys(graph, cycle, exits):
            names = ", ".join(f"'{key}'" for key in keys)
            yield cycle, f"The way out depends only on {names}, which no node in the cycle writes"


def _described(graph: Graph, names: list[str]) -> str:
    """The nodes in the order in which they run, if that is fixed."""
    path = names[:1]
    for _ in names:
        onward = {edge.target for edge in graph.leaving(path[-1]) if edge.target in names}
        if len(onward) != 1:
            return f"of {quoted(names)}"
        path.append(onward.pop())
    return " > ".join(path)


def _ends_run(call: Call) -> bool:
    return call.path in ("sys.exit", "exit", "quit") or (call.name == "Command" and "graph" in call.kwargs)


@finder(facts.CYCLE_WITHOUT_EXIT, in_running, graphs_resolved)
def cycle_without_exit(program: Program) -> Iterator[Sighting]:
    waiting = {each.node for call in interrupts(program) for each in graphs_of(program).nodes_around(call)}
    for graph in graphs_of(program).all:
        # A conversation that pauses for a human in each round is meant to go on.
        calls = [*graph.compiles, *(run for run, _ in graph.runs)]
        if any(key.startswith("interrupt_") for call in calls for key in call.kwargs):
            continue
        for cycle, reason in _endless(graph):
            nodes = [node for name, node in graph.nodes.items() if name in cycle]
            steps = steps_under(step for node in nodes for body in node.bodies for step in body.steps)
            escapes = any(isinstance(step, Call) and _ends_run(step) for step in steps)
            is_entered = graph.gaps or not cycle.isdisjoint(reach_of(graph.edges)[START])
            if nodes and is_entered and not escapes and waiting.isdisjoint(nodes):
                closing = [edge for edge in graph.edges if edge.source in cycle and edge.target in cycle][-1]
                names = _described(graph, [node.name for node in nodes])
                yield Sighting(
                    closing, f"The run can enter the cycle {names}. {reason}", {"cycle": names}, owner=graph
                )
