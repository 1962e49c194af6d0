"""Nodes that hold up the event loop, and nodes that are started too often at once."""

import re
from collections.abc import Iterator

from crashlab.code.call_trace import routes_to
from crashlab.code.concurrency import in_thread
from crashlab.code.program import Program
from crashlab.code.scene import Scene
from crashlab.frameworks.finding import Sighting, finder, in_running
from crashlab.frameworks.langchain.source.chat_models import runs_chat_model
from crashlab.frameworks.providers.source.fan_out import is_large, unthrottled_model_call

from ... import facts
from ..graphs.recovery import graphs_of
from ..graphs.running import is_in_node

_BLOCKING = re.compile(
    r"time\.sleep|input|os\.system|urllib\.request\.urlopen|subprocess\.(?:run|call|check_call|check_output)"
    r"|(?:requests(?:\.Session)?|httpx(?:\.Client)?)\.(?:get|post|put|patch|delete|head|request)"
    r"|(?:openai\.(?:Azure)?OpenAI|anthropic\.Anthropic)\.[\w.]+\.(?:create|parse)"
)
_BLOCKING_NAMES = (
    *("sleep", "input", "system", "urlopen", "run", "call", "check_call", "check_output", "invoke"),
    *("get", "post", "put", "patch", "delete", "head", "request", "create", "parse", "batch"),
)


@finder(facts.BLOCKING_CALL_IN_ASYNC_NODE, in_running)
def blocking_call_in_async_node(program: Program) -> Iterator[Sighting]:
    bodies = graphs_of(program).bodies
    if not any(body.is_async for body in bodies):
        return
    for call in program.trace.calls(*_BLOCKING_NAMES):
        is_model = call.name in ("invoke", "batch") and runs_chat_model(call)
        if not is_model and not _BLOCKING.fullmatch(call.path):
            continue
        what = f"A chat model's {call.name}" if is_model else call.path
        for step, *_ in routes_to(call, in_thread):
            body = step.activation
            if not body.is_async or in_thread(step):
                continue
            text = (
                f"{what}() blocks the event loop, and the async "
                f"{body.name}() reaches it with no thread between"
            )
            for graph, node in bodies.get(body, ()):
                details = {"call": f"{call.name}()", "node": body.name if node.runs_tools else node.name}
                yield Sighting(call, text, details, owner=graph)


def _in_sent_node(sighting: Sighting, scene: Scene) -> bool:
    return in_running(sighting, scene) and is_in_node(scene, sighting.details["node"])


@finder(facts.UNBOUNDED_SEND, _in_sent_node)
def unbounded_send(program: Program) -> Iterator[Sighting]:
    limited = [module for module in program.modules if "max_concurrency" in module.text]
    for graph in graphs_of(program).all:
        if any(graph.builder.module in program.imported_by(module) for module in limited):
            continue
        for edge in graph.edges:
            node = graph.nodes.get(edge.target)
            if edge.many and edge.send and node and any(map(is_large, edge.send.blocks("loop"))):
                nodes = [node, *(inner for sub in node.subgraphs for inner in sub.nodes.values())]
                steps = [step for each in nodes for body in each.bodies for step in body.steps]
                if call := unthrottled_model_call(program, steps):
                    text = f"One Send for each item starts '{node.name}', which calls a model at {call.place}"
                    yield Sighting(edge.send, text, {"node": node.name}, owner=graph)
