"""Messages that can land between a tool call and its result."""

import ast
from collections.abc import Iterator

from ..call_trace import Activation, Call, ingredients, routes_to
from ..expressions import awaited
from ..library import TASK_STARTERS
from ..program import Program
from ..schemas import type_name
from ..values import Items, Mapping, Value, options, root_of
from .kind import At, Sighting, fact, in_crashed_function, in_graph
from .tool_calls import ANSWER_KEYS


def _is_after_model(hook: Activation) -> bool:
    names = [hook.name, *map(type_name, hook.definition.decorators if hook.definition else ())]
    return any(name in ("after_model", "aafter_model") for name in names)


def _is_not_the_models(message: Value) -> bool:
    if isinstance(message, Mapping):
        return message.entries.get("role") in ("user", "system")
    return isinstance(message, Call) and message.name in ("HumanMessage", "SystemMessage")


@fact("hook-adds-message-before-tools", in_graph)
def hook_adds_message_before_tools(program: Program) -> Iterator[Sighting]:
    for graph in program.graphs.agents:
        for hook in filter(_is_after_model, graph.nodes["model"].bodies):
            for leaving in hook.returns:
                for update in options(awaited(leaving.value)):
                    if not isinstance(update, Mapping) or "jump_to" in update.entries:
                        continue
                    if any(map(_is_not_the_models, ingredients(update.entries.get("messages")))):
                        text = f"{hook.name}() adds a message after the model's, before its tools have run"
                        yield Sighting(At(hook.module, leaving.line), text, sure=False, graph=graph)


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


@fact("turns-share-history", in_crashed_function)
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
