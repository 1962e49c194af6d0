"""The run config: where it is read, and whether it can get there."""

from collections.abc import Iterator, KeysView

from crashlab.code.call_trace import Activation, Call, Entered, routes_to
from crashlab.code.excepts import is_caught
from crashlab.code.program import Program, asked_once
from crashlab.frameworks.finding import Sighting, finder, in_running, on_stack
from crashlab.frameworks.python.source.context_variables import bare_routes

from ... import facts
from ..graphs.graph import ASYNC_RUNS
from ..graphs.recovery import graphs_of

_CONFIG_READERS = tuple(
    f"langgraph.{name}"
    for name in ("interrupt", "get_config", "get_stream_writer", "get_store", "get_runtime")
)


@asked_once
def called_by_runs(program: Program) -> KeysView[Activation]:
    """The nodes, hooks and tools, for which the run config is set."""
    return dict.fromkeys((*graphs_of(program).bodies, *program.tools)).keys()


def config_reads(program: Program) -> list[Call]:
    """The calls that need the run config, less those whose code is written to do without it."""
    reads = []
    for read in program.trace.calls_to(*_CONFIG_READERS):
        # A broad clause around interrupt() is a mistake, not a fallback.
        expected = {"RuntimeError"} if read.name == "interrupt" else {"RuntimeError", "Exception"}
        if not is_caught(read, expected):
            reads.append(read)
    return reads


@finder(facts.RUN_CONFIG_READ_IN_THREAD, on_stack)
def run_config_read_in_thread(program: Program) -> Iterator[Sighting]:
    for read in config_reads(program):
        for _, start in bare_routes(read):
            details = {"function": read.activation.name}
            if nodes := graphs_of(program).nodes_around(start):
                details["node"] = nodes[0].node.name
            text = (
                f"{start.name}() starts a thread without the context, "
                f"and {read.name}() at {read.place} reads it"
            )
            yield Sighting(start, text, details, step=read)


@finder(facts.ASYNC_RUN_NEEDS_CONFIG, in_running)
def async_run_needs_config(program: Program) -> Iterator[Sighting]:
    protections = program.trace.calls_to("crashlab.protect")
    needs = [(graph, graph.approval, True) for graph in graphs_of(program).all if graph.approval]
    for read in config_reads(program):
        for route, (graph, node) in graphs_of(program).node_routes(read):
            is_async = route[0].activation.is_async
            # A tool sets the config for itself, unless it is async.
            if is_async or not node.runs_tools:
                needs.append((graph, read, not is_async))
    for graph, read, can_run_sync in needs:
        runs = [run for outer in graph.ancestry() for run, _ in outer.runs if run.name in ASYNC_RUNS]
        is_protected = any(program.together(call, step) for call in protections for step in (read, *runs))
        if (runs or not can_run_sync) and not is_protected:
            how = f"is run with {runs[0].name}() at {runs[0].place}" if runs else "has async nodes"
            yield Sighting(read, f"{read.name} needs the run config, and its graph {how}", owner=graph)


@finder(facts.NODE_CALLED_OUTSIDE_GRAPH, on_stack)
def node_called_outside_graph(program: Program) -> Iterator[Sighting]:
    bodies = graphs_of(program).bodies
    nodes = {body.definition for body, owners in bodies.items() if not owners[0].node.runs_tools}
    in_runs = called_by_runs(program)
    for read in config_reads(program):
        for call, *_ in routes_to(read, lambda step: step.activation in in_runs):
            if not isinstance(call, Entered) or call.callee.definition not in nodes:
                continue
            above = [route[0].activation for route in routes_to(call)]
            if in_runs.isdisjoint(above) and any(map(program.is_entry, above)):
                text = (
                    f"The node {call.callee.name}() is called directly, "
                    f"and {read.name}() at {read.place} needs a run"
                )
                yield Sighting(call, text, {"function": call.callee.name}, step=call)
