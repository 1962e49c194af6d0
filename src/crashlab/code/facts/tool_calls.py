"""Tool calls and their results in a conversation's history."""

import ast
import re
from collections.abc import Iterator
from itertools import pairwise

from ..call_trace import Activation, Call, ingredients, makers, routes_to
from ..program import Program
from ..scene import Scene
from ..values import EACH, MISSING, Argument, Function, Items, Mapping, Part, Value, members, options, root_of
from .kind import At, Sighting, fact, graphs_resolved, involved, reached, stack_resolved
from .models import is_model_call

_SENDS = (
    "invoke",
    "ainvoke",
    "stream",
    "astream",
    "create",
    "parse",
    "run",
    "run_sync",
    "completion",
    "acompletion",
)
# Code that looks at the kind of a message near the cut is taken to mend it.
_MENDS = re.compile(
    r"""isinstance\([^)]*(?:Tool|Human|AI)\w*Message|part_kind|Tool\w+Part|tool_call_id\b(?!["']?\s*[:=][^=])"""
    r"""|(?:role|type)\W{0,3}\s*(?:[=!]=|(?:not )?in)\s*[(\[{]?["'](?:tool|user|human|function)"""
)
_USES_TOOLS = re.compile(r"ToolMessage\(|bind_tools\(|\.tool_calls")
_CALL_LISTS = ("tool_calls", "content", "output")
ANSWER_KEYS = ("tool_call_id", "tool_use_id", "call_id")
_TOOL_KEYWORDS = {"tools", "toolsets", "mcp_servers", "**"}
_CUTS = ("__getslice__", "__delitem__", "trim_messages", "RemoveMessage", "deque", "pop", "popleft")
_TEXT_STEPS = ("decode", "str", "dumps", "format", "join", "strip")


def _cuts(value: Value) -> list[Call]:
    """The cuts by count that a list of messages went through, whatever was put around it."""
    found: list[Call] = []
    for part in ingredients(value, lambda call: call.name in ("convert_to_messages", "format_messages")):
        if isinstance(part, Call) and part.name == "__getslice__" and part.args[0] not in (None, -1):
            found += [part] if _holds_messages(value, part) and part.args[1] is None else []
        elif isinstance(part, Call) and part.name == "trim_messages" and part.path.startswith("langchain"):
            is_from_end = part.kwargs.get("strategy", "last") == "last"
            found += (
                [part] if is_from_end and not {"start_on", "**"} & part.kwargs.keys() and part.args else []
            )
    return found


def _holds_messages(value: Value, cut: Call) -> bool:
    """Whether the members of a cut are sent as they are, and not as text or by some of their fields."""
    for option in options(value):
        if isinstance(option, Mapping) and any(
            _holds_messages(each, cut) for each in option.entries.values()
        ):
            return True
        if option is cut or any(root_of(each) == (cut, [EACH]) for each in members(option)):
            return True
    return False


def _is_history(cut: Call) -> bool:
    if cut.name == "trim_messages":
        return True
    names = [getattr(each, "key", getattr(each, "name", "")) for each in options(cut.receiver)]
    names += [node.id for node in ast.walk(cut.node) if isinstance(node, ast.Name)]
    return isinstance(cut.receiver, Items | Argument) or any(
        re.search("(?i)mess|msg|hist", str(each)) for each in names
    )


def _is_mended(*bodies: Activation) -> bool:
    nodes = [(body.module, body.definition.node) for body in bodies if body.definition]
    return any(_MENDS.search(module.segment(node)) for module, node in nodes)


def _hooks(program: Program) -> Iterator[tuple[Call, Activation]]:
    for agent in program.trace.calls("Agent", "create_react_agent", "ProcessHistory", "HistoryProcessor"):
        given = [agent.kwargs.get(key) for key in ("history_processors", "pre_model_hook", "prompt")]
        given += agent.args if "History" in agent.name else []
        for hook in (hook for value in given for hook in members(value)):
            if isinstance(hook, Function):
                yield from ((agent, body) for body in program.interpreter.runs_of(hook.definition))


def _windows(program: Program) -> Iterator[tuple[Call, Call]]:
    """Each cut, with the call that sends what is left to a model."""
    for agent, body in _hooks(program):
        yield from ((cut, agent) for cut in _cuts(body.result))
    for call in (
        program.trace.calls(*_SENDS, "override")
        if program.trace.calls("__getslice__", "trim_messages")
        else ()
    ):
        if call.name == "override" or call.path.startswith(".") or is_model_call(program, call):
            sent = [call.argument(None if call.name == "override" else 0, "messages", "input")]
            sent += [call.argument(None, "message_history")]
            yield from ((cut, call) for value in sent for cut in _cuts(value))
    for body, owners in program.bodies.items():
        update = [each for each in options(body.result) if isinstance(each, Mapping)]
        for key, kept in [
            entry for each in update for entry in each.entries.items() if "messages" in str(entry[0])
        ]:
            graph, node = owners[0]
            # Under add_messages a shorter list changes nothing, unless the old one is removed first.
            removes = any(getattr(each, "name", "") == "RemoveMessage" for each in members(kept))
            if removes or graph.plain_field(str(key)):
                yield from ((cut, node.added) for cut in _cuts(kept))
    for removal in program.trace.calls("RemoveMessage"):
        cut = root_of(removal.argument(0, "id"))[0]
        if isinstance(cut, Call) and cut.name == "__getslice__" and cut.args[0] is None:
            yield cut, removal


def _keeps_only_text(sender: Call) -> bool:
    """Whether the caller records each reply as a message of its own making, without the tool calls."""
    bodies = {route[0].activation for route in routes_to(sender) if route[0].activation.definition}
    calls = [step for body in bodies for step in body.steps if isinstance(step, Call)]
    added = [call.args[0] for call in calls if call.name == "append" and call.args]
    replies = [each for each in added if isinstance(each, Call) and each.name == "AIMessage"]
    uses_tools = any(call.name == "ToolMessage" or "tool_calls" in call.kwargs for call in calls)
    return bool(replies) and not uses_tools


def _tools_in_play(program: Program, cut: Call, sender: Call) -> bool:
    """Whether the history that a call sends can hold tool calls."""
    if not program.nodes_around(cut) and _keeps_only_text(sender):
        return False
    if "tools" in sender.kwargs or any(each.name == "bind_tools" for each in makers(sender.receiver)):
        return True
    if any(sender in owners or sender.receiver in owners for owners in program.tools.values()):
        return True
    graphs = [outer for each in program.nodes_around(cut) for outer in each.graph.ancestry()]
    if sender.name == "override" or any(node.runs_tools for graph in graphs for node in graph.nodes.values()):
        return True
    nodes = [node for graph in graphs for node in graph.nodes.values()]
    functions = [
        (body.module, body.definition.node) for node in nodes for body in node.bodies if body.definition
    ]
    texts = [module.segment(function) for module, function in functions] or [sender.module.text]
    return any(_USES_TOOLS.search(text) for text in texts)


def _feeds_crash(sighting: Sighting, scene: Scene) -> bool:
    return reached(sighting, scene) or involved(sighting, scene)


def _nothing_is_cut(scene: Scene) -> bool:
    cuts = scene.program.trace.calls(*_CUTS)
    return (
        stack_resolved(scene)
        and graphs_resolved(scene)
        and not any(cut.module in scene.modules for cut in cuts)
    )


@fact("history-cut-blindly", _feeds_crash, _nothing_is_cut)
def history_cut_blindly(program: Program) -> Iterator[Sighting]:
    for cut, sender in _windows(program):
        if _is_history(cut) and not _is_mended(cut.activation):
            how = "trim_messages() has no start_on, so it" if cut.name == "trim_messages" else "This slice"
            text = (
                f"{how} can cut between a tool call and its result; "
                f"the rest goes to {sender.name} at {sender.place}"
            )
            sure = _tools_in_play(program, cut, sender) and not _is_mended(sender.activation)
            yield Sighting(cut, text, sure=sure, step=sender, subjects=[sender])


def _takes_one(value: Value) -> str | None:
    """How a single call was taken from a reply that can hold several."""
    for option in options(value):
        base, keys = root_of(option)
        if any(key in _CALL_LISTS and isinstance(index, int) for key, index in pairwise(keys)):
            return "by its index"
        if isinstance(base, Call) and base.path == "next":
            return "with next()"
    return None


def _answers(program: Program) -> Iterator[tuple[Call, Value]]:
    """Each call that adds a tool's result to a history, with the id that it answers."""
    for call in program.trace.calls("ToolMessage", "append", "extend", "__iadd__", "create"):
        given = [Mapping(dict(call.kwargs.items()))] if call.name == "ToolMessage" else []
        parts = ingredients(Items([*call.args, call.argument(None, "messages", "input")]))
        for entries in [part.entries for part in (*given, *parts) if isinstance(part, Mapping)]:
            yield from (
                (call, each) for key in ANSWER_KEYS if key in entries for each in options(entries[key])
            )


def _is_one_at_a_time(call: Call) -> bool:
    return bool(
        re.search(r"parallel_tool_calls\W{1,4}False|disable_parallel_tool_use\W{1,4}True", call.module.text)
    )


def _in_failing_loop(sighting: Sighting, scene: Scene) -> bool:
    return sighting.step is not None and (
        sighting.step.activation in scene.activations
        or any(each.graph in scene.graphs for each in scene.program.nodes_around(sighting.step))
        or any(
            route[0].activation in scene.activations and route[0].activation.definition
            for route in routes_to(sighting.step)
        )
    )


def _is_frameworks_loop(scene: Scene) -> bool:
    return bool(scene.graphs) and all(graph.state is None for graph in scene.graphs)


@fact("only-one-tool-call-answered", _in_failing_loop, _is_frameworks_loop)
def only_one_tool_call_answered(program: Program) -> Iterator[Sighting]:
    if not any(key in module.text for module in program.interpreter.imports.scopes for key in ANSWER_KEYS):
        return
    by_type = {
        call.args[1]: call
        for call in program.trace.calls("__setitem__")
        if isinstance(key := call.args[0], Part) and key.key == "type" and key.base is call.args[1]
    }
    for call, answered in _answers(program):
        element = answered.base if isinstance(answered, Part) else MISSING
        source = root_of(element)
        keyed = [each for value, each in by_type.items() if root_of(value) == source]
        loops = [block for block in call.blocks("loop") if isinstance(block.node, ast.For)]
        if _is_one_at_a_time(call) or not isinstance(element, Part | Call):
            continue
        if keyed and _looks_up_type(call):
            text = (
                "A dict keyed by type keeps only the last tool call of a reply, and only that one is answered"
            )
            yield Sighting(keyed[0], text, step=call)
        elif how := _takes_one(element):
            yield Sighting(
                call,
                f"One tool call is taken from the reply {how}, and only it is answered",
                sure=False,
                step=call,
            )
        elif source[1][-1:] == [EACH] and loops and _leaves_at_once(loops[0].node, call.line):
            yield Sighting(
                call, "The loop over a reply's tool calls ends after it has answered one", step=call
            )


def _looks_up_type(call: Call) -> bool:
    body = call.activation.code
    keys = [node.slice for node in ast.walk(body) if isinstance(node, ast.Subscript)]
    keys += [
        node.args[0]
        for node in ast.walk(body)
        if isinstance(node, ast.Call) and node.args and getattr(node.func, "attr", "") == "get"
    ]
    return any(getattr(key, "value", None) in ("tool_use", "function_call") for key in keys)


def _leaves_at_once(loop: ast.AST, line: int) -> bool:
    """Whether the statements that hold a line end in `break`."""
    bodies = [body for node in ast.walk(loop) if isinstance(body := getattr(node, "body", None), list)]
    holding = [body for body in bodies if body[0].lineno <= line <= (body[-1].end_lineno or 0)]
    return (
        bool(holding)
        and isinstance(holding[-1][-1], ast.Break)
        and not isinstance(holding[-1][0], ast.ExceptHandler)
    )


def _has_no_tools(scene: Scene) -> bool:
    calls = [each for each in scene.objects if isinstance(each, Call)]
    is_equipped = any(call.name == "bind_tools" or call.kwargs.keys() & _TOOL_KEYWORDS for call in calls)
    is_equipped |= any(node.runs_tools for graph in scene.graphs for node in graph.nodes.values())
    is_equipped |= any(body.module in scene.modules for body in scene.program.tools)
    return stack_resolved(scene) and not is_equipped


@fact("tool-returns-base64-text", _feeds_crash, _has_no_tools)
def tool_returns_base64_text(program: Program) -> Iterator[Sighting]:
    for body, owners in (
        program.tools.items() if program.trace.calls("b64encode", "standard_b64encode") else ()
    ):
        for leaving in body.returns:
            parts = list(ingredients(leaving.value, lambda call: call.name in _TEXT_STEPS))
            encoded = [each for each in parts if isinstance(each, Call) and each.name.endswith("b64encode")]
            # A typed content block is sent as an image, and a tool's artifact is not sent at all.
            is_block = any(isinstance(each, Mapping) and "type" in each.entries for each in parts)
            if encoded and not is_block and not isinstance(leaving.value, Items):
                text = f"The tool {body.name}() returns text made with {encoded[0].name}()"
                place = At(body.module, leaving.line)
                yield Sighting(place, text, {"tool": body.name}, False, step=encoded[0], subjects=owners)


def _is_tool_result(message: Value) -> bool:
    if isinstance(message, Mapping):
        return message.entries.get("role") == "tool"
    return isinstance(message, Call) and message.name == "ToolMessage"


def _in_running_graph(sighting: Sighting, scene: Scene) -> bool:
    owners = scene.program.nodes_around(sighting.step) if sighting.step else []
    return any(each.graph in scene.graphs for each in owners)


@fact("parent-handoff-without-call", _in_running_graph, graphs_resolved)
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
