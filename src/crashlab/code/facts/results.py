"""Results that the failing line reads, and that a library can give as None or in another shape."""

import ast
import re
from collections.abc import Iterable, Iterator

from ..call_trace import Call, Step
from ..graph import Graph
from ..program import Program
from ..scene import Scene
from ..values import MISSING, Value, members, options
from .kind import Sighting, fact


def _line_reads_it(sighting: Sighting, scene: Scene) -> bool:
    """Whether the last frame is in the step's function, and looks into one of the variables in `keys`."""
    frames, step = scene.crash.exception.frames, sighting.step
    if not frames or step is None or step.activation not in scene.activations:
        return False
    if frames[-1].function != (step.activation.name if step.activation.definition else "<module>"):
        return False
    reads = [rf"{{}}\.{re.escape(scene.key)}\b"] if scene.key else [r"{}\[", r"in {}\b(?![.\[(])"]
    patterns = (r"(?<![\w.])" + read.format(name) for name in sighting.keys for read in reads)
    return any(re.search(pattern, frames[-1].code) for pattern in patterns)


def _assigned(step: Step) -> Iterator[str]:
    for node in ast.walk(step.activation.code):
        if isinstance(node, ast.Assign | ast.AnnAssign):
            value = node.value.value if isinstance(node.value, ast.Await) else node.value
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            yield from (each.id for each in targets if value is step.node and isinstance(each, ast.Name))


def _is_structured(runnable: Value) -> bool:
    """Whether a chain ends in a model whose structured output may come from a tool call."""
    while isinstance(runnable, Call) and runnable.name in ("__or__", "with_retry", "with_config"):
        runnable = runnable.argument(1) if runnable.name == "__or__" else runnable.receiver
    return (
        isinstance(runnable, Call)
        and runnable.name == "with_structured_output"
        and not runnable.kwargs.get("include_raw")
        and runnable.kwargs.get("method") not in ("json_schema", "json_mode")
    )


@fact("structured-output-read-unchecked", _line_reads_it)
def structured_output_read_unchecked(program: Program) -> Iterator[Sighting]:
    for call in (each for each in program.trace.calls("invoke", "ainvoke") if _is_structured(each.receiver)):
        returned = any(call in options(leaving.value) for leaving in call.activation.returns)
        for step in (call, *(call.activation.callers if returned else ())):
            if names := list(_assigned(step)):
                text = "The value that is read comes from a model under with_structured_output()"
                yield Sighting(step, text, sure=False, keys=names, step=step)


def _has_silent_node(graph: Graph) -> bool:
    if graph.state is not None:
        return any(node.writes_known and not node.writes for node in graph.nodes.values())
    middleware = members(graph.builder.argument(None, "middleware"))
    return graph.builder.name == "create_deep_agent" or any(each is not MISSING for each in middleware)


def _update_variables(run: Call) -> Iterator[str]:
    """The `update` of each `for node, update in chunk.items()` inside a loop over the stream."""
    streams = set(_assigned(run))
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


@fact("streamed-update-can-be-none", _line_reads_it)
def streamed_update_can_be_none(program: Program) -> Iterator[Sighting]:
    text = "The loop reads the update of every node, and a node or a hook can return none"
    return _update_reads(filter(_has_silent_node, program.graphs.all), text)


@fact("streamed-update-read", _line_reads_it)
def streamed_update_read(program: Program) -> Iterator[Sighting]:
    # An entrypoint streams whatever its tasks return.
    graphs = [graph for graph in program.graphs.all if graph.builder.name != "entrypoint"]
    return _update_reads(graphs, "The loop reads each entry of the 'updates' stream as a node's update")
