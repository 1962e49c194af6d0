"""What is lost between an agent or subgraph and the one that it works for."""

import re
from collections.abc import Iterator

from ..call_trace import Activation, Call, ingredients, steps_under
from ..graph import Graph, Node
from ..program import Program
from ..recovery import tool_bodies
from ..scene import Scene
from ..schemas import type_name
from ..values import MISSING, Items, Part, Value, members, options
from .kind import Sighting, fact, in_graph, involved, on_stack
from .loops import pydantic_ai_runs

_DEFAULT_REQUEST_LIMIT = 50
_ONE_CALL_A_TURN = re.compile(r"parallel_tool_calls\W{1,5}False|disable_parallel_tool_use\W{1,5}True")


def _allows_more_requests(run: Call) -> bool:
    for limits in options(run.argument(None, "usage_limits")):
        most = limits.argument(None, "request_limit", "**") if isinstance(limits, Call) else MISSING
        if most is not MISSING and not (isinstance(most, int) and most <= _DEFAULT_REQUEST_LIMIT):
            return True
    return False


def _under_wider_limit(sighting: Sighting, scene: Scene) -> bool:
    return on_stack(sighting, scene) and any(run in scene.steps for run in sighting.subjects)


@fact("delegate-shares-usage-without-limits", _under_wider_limit)
def delegate_shares_usage_without_limits(program: Program) -> Iterator[Sighting]:
    runs = pydantic_ai_runs(program)
    wider = [run for run in runs if _allows_more_requests(run)]
    for run in runs if wider else ():
        usage = run.argument(None, "usage")
        is_shared = isinstance(usage, Part) and usage.key == "usage"
        if is_shared and run.argument(None, "usage_limits", "**") in (MISSING, None):
            text = "This run is given its caller's usage, and not the caller's higher usage_limits"
            yield Sighting(run, text, sure=False, step=run, subjects=wider)


def _calls_under(bodies: list[Activation], name: str) -> list[Call]:
    steps = steps_under(step for body in bodies for step in body.steps)
    return [step for step in steps if isinstance(step, Call) and step.name == name]


def _commands_parent(bodies: list[Activation]) -> bool:
    return any(call.kwargs.get("graph") is not None for call in _calls_under(bodies, "Command"))


def _tools_of(graph: Graph, node: Node) -> list[Value]:
    given = graph.builder.argument(1, "tools") if graph.state is None else Items(node.added.args)
    for part in ingredients(given, lambda call: call.name.startswith("with_")):
        if isinstance(part, Call) and part.name == "ToolNode":
            return members(part.argument(0, "tools"))
    return members(given) if graph.state is None else []


def _is_handoff(tool: Value) -> bool:
    return type_name(tool) == "create_handoff_tool" or _commands_parent(tool_bodies(tool))


def _can_hand_off(sighting: Sighting, scene: Scene) -> bool:
    is_limited = any(_ONE_CALL_A_TURN.search(module.text) for module in scene.modules)
    return (in_graph(sighting, scene) or involved(sighting, scene)) and not is_limited


@fact("handoff-among-other-tools", _can_hand_off)
def handoff_among_other_tools(program: Program) -> Iterator[Sighting]:
    for graph in program.graphs.all:
        for node in [node for node in graph.nodes.values() if node.runs_tools]:
            tools = _tools_of(graph, node)
            if len(tools) > 1 and any(map(_is_handoff, tools)):
                text = "A handoff is one of several tools here, and nothing turns parallel tool calls off"
                yield Sighting(node.added, text, sure=False, graph=graph, subjects=[graph.builder])


def _removals(graph: Graph) -> Iterator[tuple[str, Call]]:
    """Each call that removes messages from a graph's own state, with their key."""
    for middleware in members(graph.builder.argument(None, "middleware")):
        if isinstance(middleware, Call) and middleware.name == "SummarizationMiddleware":
            yield "messages", middleware
    for node in graph.nodes.values():
        for removal in () if _commands_parent(node.bodies) else _calls_under(node.bodies, "RemoveMessage"):
            keys = [key for key, write in node.writes.items() if removal in ingredients(write.value)]
            yield keys[0] if keys else "messages", removal


def _failed_outside_subgraph(sighting: Sighting, scene: Scene) -> bool:
    """Within the subgraph the messages are gone, so they explain no failure there."""
    if sighting.graph is None or not in_graph(sighting, scene):
        return False
    running = scene.tasks or list(filter(scene.is_in_node, sighting.graph.nodes))
    return bool(running) and sighting.details["node"] not in running


@fact("messages-removed-only-in-subgraph", _failed_outside_subgraph)
def messages_removed_only_in_subgraph(program: Program) -> Iterator[Sighting]:
    for graph in program.graphs.all:
        nested = [node for node in graph.nodes.values() if node.subgraphs and not node.bodies]
        trimmed = {key for key, _ in _removals(graph)} if nested else set()
        for node in nested:
            for key, removal in _removals(node.subgraphs[0]):
                is_merged = (
                    key in node.writes and type_name(graph.schema.fields[key].reducer) == "add_messages"
                )
                if is_merged and key not in trimmed:
                    text = f"The subgraph '{node.name}' removes from '{key}', and its parent does not"
                    yield Sighting(removal, text, {"key": key, "node": node.name}, False, graph)
