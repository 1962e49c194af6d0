"""What is lost between an agent or subgraph and the one that it works for."""

from collections.abc import Iterator

from crashlab.code.annotations import type_name
from crashlab.code.call_trace import Activation, Call, calls_under, ingredients
from crashlab.code.program import Program
from crashlab.code.scene import Scene
from crashlab.code.tools import tool_bodies
from crashlab.code.values import Items, Mapping, Value, members
from crashlab.frameworks.finding import Sighting, finder, in_running, involved
from crashlab.frameworks.providers.source.clients import turns_parallel_calls_off

from ... import facts
from ...tracebacks import running_tasks
from ..graphs.graph import Graph, Node
from ..graphs.recovery import graphs_of
from ..graphs.running import graph_of, graphs_resolved, is_in_node, running_graphs


def _calls_under(bodies: list[Activation], name: str) -> list[Call]:
    return [call for call in calls_under(bodies) if call.name == name]


def _commands_parent(bodies: list[Activation]) -> bool:
    return any(call.kwargs.get("graph") is not None for call in _calls_under(bodies, "Command"))


def _tools_of(graph: Graph, node: Node) -> list[Value]:
    given = graph.builder.argument(1, "tools") if graph.state is None else Items(node.added.args)
    for part in ingredients(given, lambda call: call.name.startswith("with_")):
        if isinstance(part, Call) and part.name == "ToolNode":
            return members(part.argument(0, "tools"))
    return members(given) if graph.state is None else []


def _is_handoff(program: Program, tool: Value) -> bool:
    return type_name(tool) == "create_handoff_tool" or _commands_parent(
        tool_bodies(program.interpreter, tool)
    )


def _can_hand_off(sighting: Sighting, scene: Scene) -> bool:
    is_limited = any(map(turns_parallel_calls_off, scene.modules))
    return (in_running(sighting, scene) or involved(sighting, scene)) and not is_limited


@finder(facts.HANDOFF_AMONG_OTHER_TOOLS, _can_hand_off)
def handoff_among_other_tools(program: Program) -> Iterator[Sighting]:
    for graph in graphs_of(program).all:
        for node in [node for node in graph.nodes.values() if node.runs_tools]:
            tools = _tools_of(graph, node)
            if len(tools) > 1 and any(_is_handoff(program, tool) for tool in tools):
                text = "A handoff is one of several tools here, and nothing turns parallel tool calls off"
                yield Sighting(node.added, text, sure=False, owner=graph, subjects=[graph.builder])


def _removals(graph: Graph) -> Iterator[tuple[str, Call]]:
    """Each call that removes messages from a graph's own state, with their key."""
    for middleware in members(graph.builder.argument(None, "middleware")):
        if isinstance(middleware, Call) and middleware.name == "SummarizationMiddleware":
            yield "messages", middleware
    for node in graph.nodes.values():
        if _commands_parent(node.bodies):
            continue
        for removal in _calls_under(node.bodies, "RemoveMessage"):
            keys = [key for key, write in node.writes.items() if removal in ingredients(write.value)]
            yield keys[0] if keys else "messages", removal


def _failed_outside_subgraph(sighting: Sighting, scene: Scene) -> bool:
    """Within the subgraph the messages are gone, so they explain no failure there."""
    if not in_running(sighting, scene):
        return False
    running = running_tasks(scene.crash) or [
        name for name in graph_of(sighting).nodes if is_in_node(scene, name)
    ]
    return bool(running) and sighting.details["node"] not in running


@finder(facts.MESSAGES_REMOVED_ONLY_IN_SUBGRAPH, _failed_outside_subgraph)
def messages_removed_only_in_subgraph(program: Program) -> Iterator[Sighting]:
    for graph in graphs_of(program).all:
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


def _is_tool_result(message: Value) -> bool:
    if isinstance(message, Mapping):
        return message.entries.get("role") == "tool"
    return isinstance(message, Call) and message.name == "ToolMessage"


def _in_running_graph(sighting: Sighting, scene: Scene) -> bool:
    owners = graphs_of(scene.program).nodes_around(sighting.step) if sighting.step else []
    return any(each.graph in running_graphs(scene) for each in owners)


@finder(facts.PARENT_HANDOFF_WITHOUT_CALL, _in_running_graph, graphs_resolved)
def parent_handoff_without_call(program: Program) -> Iterator[Sighting]:
    for command in program.trace.calls_to("langgraph.Command"):
        update = command.kwargs.get("update")
        messages = update.entries.get("messages") if isinstance(update, Mapping) else None
        is_handoff = command.kwargs.get("graph") is not None
        if (
            is_handoff
            and isinstance(messages, Items)
            and messages.items
            and all(map(_is_tool_result, messages.items))
        ):
            text = "This Command gives the parent graph a tool result, and not the message that made the call"
            yield Sighting(command, text, step=command)
