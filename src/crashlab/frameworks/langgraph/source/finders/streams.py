"""Loops over a graph's stream that read an update which may not be there."""

import ast
from collections.abc import Iterable, Iterator

from crashlab.code.call_trace import Call
from crashlab.code.program import Program
from crashlab.code.values import MISSING, members
from crashlab.frameworks.finding import Sighting, assigned_names, finder, line_reads_it

from ... import facts
from ..graphs.graph import Graph
from ..graphs.recovery import graphs_of


def _has_silent_node(graph: Graph) -> bool:
    if graph.state is not None:
        return any(node.writes_known and not node.writes for node in graph.nodes.values())
    middleware = members(graph.builder.argument(None, "middleware"))
    return graph.builder.name == "create_deep_agent" or any(each is not MISSING for each in middleware)


def _update_variables(run: Call) -> Iterator[str]:
    """The `update` of each `for node, update in chunk.items()` inside a loop over the stream."""
    streams = set(assigned_names(run))
    for outer in ast.walk(run.activation.code):
        if not isinstance(outer, ast.For | ast.AsyncFor):
            continue
        if outer.iter is not run.node and getattr(outer.iter, "id", None) not in streams:
            continue
        chunks = {name.id for name in ast.walk(outer.target) if isinstance(name, ast.Name)}
        for inner in ast.walk(outer):
            match inner:
                case ast.For(
                    target=ast.Name(update) | ast.Tuple([_, ast.Name(update)]),
                    iter=ast.Call(ast.Attribute(ast.Name(chunk), "items" | "values")),
                ) if chunk in chunks:
                    yield update


def _update_reads(graphs: Iterable[Graph], text: str) -> Iterator[Sighting]:
    for run in (run for graph in graphs for run, _ in graph.runs):
        modes = members(run.kwargs.get("stream_mode", "updates"))
        if run.name.endswith("stream") and "updates" in modes and (names := list(_update_variables(run))):
            yield Sighting(run, text, sure=False, keys=names, step=run)


@finder(facts.STREAMED_UPDATE_CAN_BE_NONE, line_reads_it)
def streamed_update_can_be_none(program: Program) -> Iterator[Sighting]:
    text = "The loop reads the update of every node, and a node or a hook can return none"
    return _update_reads(filter(_has_silent_node, graphs_of(program).all), text)


@finder(facts.STREAMED_UPDATE_READ, line_reads_it)
def streamed_update_read(program: Program) -> Iterator[Sighting]:
    # An entrypoint streams whatever its tasks return.
    graphs = [graph for graph in graphs_of(program).all if graph.builder.name != "entrypoint"]
    return _update_reads(graphs, "The loop reads each entry of the 'updates' stream as a node's update")
