"""Histories that are cut between a tool call and its result."""

import ast
import re
from collections.abc import Iterator

from crashlab.code.call_trace import Activation, Call, ingredients, makers, routes_to
from crashlab.code.definitions import Function
from crashlab.code.program import Program
from crashlab.code.scene import Scene
from crashlab.code.values import EACH, Argument, Items, Mapping, Traced, Value, members, options, root_of
from crashlab.frameworks.finding import Sighting, feeds_crash, finder, stack_resolved
from crashlab.frameworks.langgraph.source.graphs.recovery import graphs_of
from crashlab.frameworks.langgraph.source.graphs.running import graphs_resolved

from .. import facts
from .tool_results import ANSWER_KEYS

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
_WITH_RESULTS = ("ToolMessage", "all_messages", "new_messages", "to_input_list")
_CUTS = ("__getslice__", "__delitem__", "trim_messages", "RemoveMessage", "deque", "pop", "popleft")


def _cuts(value: Value) -> list[Call]:
    """The cuts by count that a list of messages went through, whatever was put around it."""
    found: list[Call] = []
    for part in ingredients(value, lambda call: call.name in ("convert_to_messages", "format_messages")):
        if isinstance(part, Call) and part.name == "__getslice__" and part.args[0] not in (None, -1):
            if _holds_messages(value, part) and part.args[1] is None:
                found.append(part)
        elif isinstance(part, Call) and part.name == "trim_messages" and part.path.startswith("langchain"):
            is_from_end = part.kwargs.get("strategy", "last") == "last"
            if is_from_end and not {"start_on", "**"} & part.kwargs.keys() and part.args:
                found.append(part)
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
        if "History" in agent.name:
            given += agent.args
        for hook in (hook for value in given for hook in members(value)):
            if isinstance(hook, Function):
                yield from ((agent, body) for body in program.interpreter.runs_of(hook.definition))


def _windows(program: Program) -> Iterator[tuple[Call, Call]]:
    """Each cut, with the call that sends what is left to a model."""
    for agent, body in _hooks(program):
        yield from ((cut, agent) for cut in _cuts(body.result))
    # Not before the hooks, whose cuts are seen only once they have been run.
    if not program.trace.calls("__getslice__", "trim_messages"):
        return
    for call in program.trace.calls(*_SENDS, "override"):
        if call.name == "override" or call.path.startswith(".") or program.is_model_call(call):
            sent = [call.argument(None if call.name == "override" else 0, "messages", "input")]
            sent += [call.argument(None, "message_history")]
            yield from ((cut, call) for value in sent for cut in _cuts(value))
    for body, owners in graphs_of(program).bodies.items():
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
    if not graphs_of(program).nodes_around(cut) and _keeps_only_text(sender):
        return False
    if "tools" in sender.kwargs or any(each.name == "bind_tools" for each in makers(sender.receiver)):
        return True
    if any(sender in owners or sender.receiver in owners for owners in program.tools.values()):
        return True
    graphs = [outer for each in graphs_of(program).nodes_around(cut) for outer in each.graph.ancestry()]
    if sender.name == "override" or any(node.runs_tools for graph in graphs for node in graph.nodes.values()):
        return True
    nodes = [node for graph in graphs for node in graph.nodes.values()]
    functions = [
        (body.module, body.definition.node) for node in nodes for body in node.bodies if body.definition
    ]
    texts = [module.segment(function) for module, function in functions] or [sender.module.text]
    return any(_USES_TOOLS.search(text) for text in texts)


def _is_tool_result(value: Value) -> bool:
    if isinstance(value, Mapping):
        return value.entries.get("role") == "tool" or not value.entries.keys().isdisjoint(ANSWER_KEYS)
    return isinstance(value, Call) and value.name in _WITH_RESULTS


def _holds_tool_results(program: Program, cut: Call, sender: Call) -> bool:
    """Many apps keep only the text of each turn, though their model calls tools within one."""
    if sender.name not in _SENDS:
        return True
    history = cut.args[0] if cut.name == "trim_messages" else cut.receiver
    parts = list(ingredients(history, lambda call: call.name == "list"))
    if any(isinstance(part, Traced) or _is_tool_result(part) for part in parts):
        return True
    if any(isinstance(part, Call) and graphs_of(program).compiled(part.receiver) for part in parts):
        return True
    # A list of unknown origin is known only by what the same file adds to such lists.
    adds = (call for call in program.trace.calls("append", "extend", "__iadd__") if call.module is cut.module)
    unknown = (call for call in adds if not isinstance(call.receiver, Items))
    return any(_is_tool_result(part) for call in unknown for part in ingredients(call.argument(0)))


def _nothing_is_cut(scene: Scene) -> bool:
    cuts = scene.program.trace.calls(*_CUTS)
    return stack_resolved(scene) and graphs_resolved(scene) and scene.lacks(cuts)


@finder(facts.HISTORY_CUT_BLINDLY, feeds_crash, _nothing_is_cut)
def history_cut_blindly(program: Program) -> Iterator[Sighting]:
    for cut, sender in _windows(program):
        if _is_history(cut) and not _is_mended(cut.activation):
            how = "trim_messages() has no start_on, so it" if cut.name == "trim_messages" else "This slice"
            text = (
                f"{how} can cut between a tool call and its result; "
                f"the rest goes to {sender.name} at {sender.place}"
            )
            sure = _tools_in_play(program, cut, sender) and not _is_mended(sender.activation)
            sure = sure and _holds_tool_results(program, cut, sender)
            yield Sighting(cut, text, sure=sure, step=sender, subjects=[sender])
