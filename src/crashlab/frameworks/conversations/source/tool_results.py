"""How a tool loop answers the calls of a reply, and what it puts beside the results."""

import ast
from collections.abc import Iterator
from itertools import pairwise

from crashlab.code.blocks import Block
from crashlab.code.call_trace import Activation, Call, ingredients, routes_to
from crashlab.code.concurrency import TASK_STARTERS
from crashlab.code.program import Program
from crashlab.code.scene import Scene
from crashlab.code.values import EACH, MISSING, Items, Mapping, Part, Value, members, options, root_of
from crashlab.frameworks.finding import (
    At,
    Sighting,
    feeds_crash,
    finder,
    in_crashed_function,
    involved,
    stack_resolved,
)
from crashlab.frameworks.langgraph.source.graphs.recovery import graphs_of
from crashlab.frameworks.langgraph.source.graphs.running import running_graphs
from crashlab.frameworks.providers.source.clients import turns_parallel_calls_off

from .. import facts

_CALL_LISTS = ("tool_calls", "content", "output")
ANSWER_KEYS = ("tool_call_id", "tool_use_id", "call_id")
_TOOL_KEYWORDS = {"tools", "toolsets", "mcp_servers", "**"}
_TEXT_STEPS = ("decode", "str", "dumps", "format", "join", "strip")

_REORDERING = ("insert", "sort", "reverse")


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


def _in_failing_loop(sighting: Sighting, scene: Scene) -> bool:
    return sighting.step is not None and (
        sighting.step.activation in scene.activations
        or any(
            each.graph in running_graphs(scene)
            for each in graphs_of(scene.program).nodes_around(sighting.step)
        )
        or any(
            route[0].activation in scene.activations and route[0].activation.definition
            for route in routes_to(sighting.step)
        )
    )


def _is_frameworks_loop(scene: Scene) -> bool:
    return bool(running_graphs(scene)) and all(graph.state is None for graph in running_graphs(scene))


@finder(facts.ONLY_ONE_TOOL_CALL_ANSWERED, _in_failing_loop, _is_frameworks_loop)
def only_one_tool_call_answered(program: Program) -> Iterator[Sighting]:
    if not any(module.has(key) for module in program.modules for key in ANSWER_KEYS):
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
        if turns_parallel_calls_off(call.module) or not isinstance(element, Part | Call):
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
        elif loops and _is_member(element, loops[0]) and _leaves_at_once(loops[0].node, call.line):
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


def _is_member(element: Value, loop: Block) -> bool:
    """A `break` in an inner loop over something else skips no call."""
    base, keys = root_of(element)
    # A filtered list holds the members themselves.
    looped = list(map(root_of, members(loop.subject)))
    return keys[-1:] == [EACH] and ((base, keys[:-1]) in looped or (base, keys) in looped)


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
    is_equipped |= any(node.runs_tools for graph in running_graphs(scene) for node in graph.nodes.values())
    return stack_resolved(scene) and not is_equipped and scene.lacks(scene.program.tools)


@finder(facts.TOOL_RETURNS_BASE64_TEXT, feeds_crash, _has_no_tools)
def tool_returns_base64_text(program: Program) -> Iterator[Sighting]:
    if not program.trace.calls("b64encode", "standard_b64encode"):
        return
    for body, owners in program.tools.items():
        for leaving in body.returns:
            parts = list(ingredients(leaving.value, lambda call: call.name in _TEXT_STEPS))
            encoded = [each for each in parts if isinstance(each, Call) and each.name.endswith("b64encode")]
            # A typed content block is sent as an image, and a tool's artifact is not sent at all.
            is_block = any(isinstance(each, Mapping) and "type" in each.entries for each in parts)
            if encoded and not is_block and not isinstance(leaving.value, Items):
                text = f"The tool {body.name}() returns text made with {encoded[0].name}()"
                place = At(body.module, leaving.line)
                yield Sighting(place, text, {"tool": body.name}, False, step=encoded[0], subjects=owners)


def _has_text_before_result(content: Value) -> bool:
    kinds = [each.entries.get("type") for each in members(content) if isinstance(each, Mapping)]
    return "text" in kinds and "tool_result" in kinds and kinds.index("text") < kinds.index("tool_result")


def _may_reorder(call: Call) -> bool:
    """The interpreter keeps members in the order in which they were added."""
    nodes = ast.walk(call.module.tree)
    return any(isinstance(node, ast.Attribute) and node.attr in _REORDERING for node in nodes)


@finder(facts.TEXT_BEFORE_TOOL_RESULT, involved)
def text_before_tool_result(program: Program) -> Iterator[Sighting]:
    for call in program.trace.calls("append", "create", "stream"):
        for message in ingredients(call.argument(0, "messages")):
            if not (isinstance(message, Mapping) and message.entries.get("role") == "user"):
                continue
            lists = [each for each in options(message.entries.get("content")) if isinstance(each, Items)]
            if any(map(_has_text_before_result, lists)) and not _may_reorder(call):
                text = "A user message here has a text block ahead of its tool_result blocks"
                yield Sighting(call, text, sure=False, subjects=[message])


def _adds_result(call: Call) -> bool:
    parts = ingredients(call.argument(0))
    return any(isinstance(part, Mapping) and part.entries.keys() & ANSWER_KEYS for part in parts)


def _outlives(history: Value, turn: Activation) -> bool:
    """Whether a list is a member of a store that the module made, such as its chats by id."""
    while isinstance(store := root_of(history)[0], Call) and store.name in ("get", "setdefault"):
        history = store.receiver
    if isinstance(store, Call):
        return store.name == "defaultdict" and store.activation.definition is None
    scope = turn.definition.scope if turn.definition else None
    is_global = scope is not None and any(store is value for value in scope.names.values())
    return is_global and isinstance(store, Items | Mapping)


@finder(facts.TURNS_SHARE_HISTORY, in_crashed_function)
def turns_share_history(program: Program) -> Iterator[Sighting]:
    for call in program.trace.calls("append"):
        turn = call.activation
        if not (turn.definition and turn.definition.is_async and _adds_result(call)):
            continue
        above = [route[0] for route in routes_to(call)]
        is_locked = any(
            isinstance(block.node, ast.AsyncWith) for step in above for block in step.blocks("with")
        )
        overlaps = program.handler_of(call) or any(
            step.runner and step.runner.name in TASK_STARTERS for step in above
        )
        if overlaps and not is_locked and _outlives(call.receiver, turn):
            text = f"{turn.name}() runs in several tasks at once, and adds to a shared history with no lock"
            yield Sighting(call, text, {"function": turn.name}, sure=False, step=call)
