"""Nodes and tools that are handed something other than the graph's whole state."""

import ast
from collections.abc import Iterable, Iterator

from crashlab.code.annotations import annotation, type_name
from crashlab.code.call_trace import Activation, Call, steps_under
from crashlab.code.definitions import Class
from crashlab.code.program import Program
from crashlab.code.scene import Scene
from crashlab.code.values import MISSING, Items, Mapping, Part, Value, options
from crashlab.frameworks.finding import At, Sighting, finder, in_running, on_stack

from ... import facts
from ..graphs.graph import Graph, inputs_of
from ..graphs.recovery import graphs_of
from ..graphs.running import on_key
from ..graphs.schemas import read_schema


def _read_failed(sighting: Sighting, scene: Scene) -> bool:
    return scene.key is not None and on_key(sighting, scene) and on_stack(sighting, scene)


def _reads(graph: Graph, bodies: Iterable[Activation]) -> Iterator[tuple[str, Call]]:
    for step in steps_under(step for body in bodies for step in body.steps):
        match step:
            case Call(name="__getitem__", args=[str(key)]) if step.receiver is graph.state:
                yield key, step


def _annotated_state(graph: Graph, body: Activation) -> Value:
    """The type that a function declares for the state."""
    if (definition := body.definition) is not None:
        for parameter in definition.node.args.args:
            if body.parameters.get(parameter.arg) is graph.state:
                return annotation(parameter.annotation, definition.scope)
    return MISSING


def _input_schemas(graph: Graph) -> Iterator[tuple[Activation, Value]]:
    # The payload of a Send is handed over as it is.
    sent = {edge.target for edge in graph.edges if edge.send}
    for node in [node for name, node in graph.nodes.items() if name not in sent and not node.runs_tools]:
        given = node.added.argument(None, "input_schema", "input")
        for body in node.bodies:
            yield body, _annotated_state(graph, body) if given is MISSING else given
    for router in graph.routers:
        yield router, _annotated_state(graph, router)


@finder(facts.KEY_OUTSIDE_INPUT_SCHEMA, _read_failed)
def key_outside_input_schema(program: Program) -> Iterator[Sighting]:
    for graph in graphs_of(program).all:
        if not graph.state:
            continue
        for body, declared in _input_schemas(graph):
            schema = read_schema(declared)
            if not (schema.complete and schema.fields):
                continue
            for key, read in _reads(graph, [body]):
                if key in graph.schema.fields and key not in schema.fields:
                    text = f"{body.name}() takes {schema.name}, which lacks '{key}' of {graph.schema.name}"
                    details = {"key": key, "reader": body.name, "schema": schema.name}
                    yield Sighting(read, text, details, False, graph, [key], step=read)


@finder(facts.SEND_PAYLOAD_LACKS_KEY, _read_failed)
def send_payload_lacks_key(program: Program) -> Iterator[Sighting]:
    for graph in graphs_of(program).all:
        for name in dict.fromkeys(edge.target for edge in graph.edges if edge.send):
            sends = [edge.send for edge in graph.edges if edge.target == name]
            if name not in graph.nodes or not all(sends):
                continue
            for key, read in _reads(graph, graph.nodes[name].bodies):
                for send in filter(None, sends):
                    if any(_lacks(payload, key) for payload in options(send.argument(1, "arg"))):
                        text = f"'{name}' reads '{key}', and the Send that starts it does not pass that key"
                        yield Sighting(send, text, {"key": key, "node": name}, False, graph, [key], step=read)


def _lacks(payload: Value, key: str) -> bool:
    if not isinstance(payload, Mapping) or payload.spread:
        return False
    return all(isinstance(each, str) and each != key for each in payload.entries)


def _injected_states(tool: Activation) -> Iterator[Class]:
    """The classes against which a tool's arguments validate the whole state."""
    if (definition := tool.definition) is None:
        return
    for parameter in (*definition.node.args.args, *definition.node.args.kwonlyargs):
        match annotation(parameter.annotation, definition.scope):
            case Part(key=Items(items=[Class() as state, mark])) if type_name(mark) == "InjectedState":
                if not (isinstance(mark, Call) and (mark.args or mark.kwargs)):
                    yield state


def _required_keys(state: Class) -> Iterator[tuple[str, At]]:
    for cls in state.lineage():
        is_total = all(keyword.arg != "total" for keyword in cls.node.keywords)
        if not is_total:
            continue
        for statement in cls.node.body:
            match statement:
                case ast.AnnAssign(target=ast.Name(key), value=None):
                    if "NotRequired" not in ast.unparse(statement.annotation):
                        yield key, At(cls.scope.module, statement.lineno)


@finder(facts.INJECTED_STATE_REQUIRES_UNWRITTEN_KEY, in_running)
def injected_state_requires_unwritten_key(program: Program) -> Iterator[Sighting]:
    for graph in graphs_of(program).all:
        inputs = [given for run, _ in graph.runs for given in options(run.argument(0, "input"))]
        if not inputs or not all(isinstance(given, Mapping) and not given.spread for given in inputs):
            continue
        nodes = graph.nodes.values()
        written = {key for key, _ in inputs_of(graph)} | {key for node in nodes for key in node.writes}
        for tool in [body for node in nodes if node.runs_tools for body in node.bodies]:
            for state in _injected_states(tool):
                fields = read_schema(state).fields
                for key, place in _required_keys(state):
                    if key not in written and fields[key].reducer is MISSING:
                        text = (
                            f"{tool.name}() takes the state as {state.node.name}, which requires '{key}', "
                            "and neither the input nor a node is seen to write that key"
                        )
                        yield Sighting(place, text, {"key": key, "tool": tool.name}, False, graph)
