"""Settings of an Agents SDK run that decide how it can fail."""

import ast
from collections.abc import Iterator

from crashlab.code.call_trace import Call, ingredients
from crashlab.code.program import Program
from crashlab.code.scene import Scene
from crashlab.code.values import Items, Part, Value, members
from crashlab.frameworks.finding import Sighting, finder, involved

from .. import facts

_SERVER_HISTORY = ("conversation_id", "previous_response_id", "auto_previous_response_id")
_ABILITIES = ("tools", "handoffs", "mcp_servers", "prompt")


def _runs(program: Program) -> list[Call]:
    return program.trace.calls_to("agents.run", "agents.run_sync", "agents.run_streamed")


def _is_set(call: Call, *names: str) -> bool:
    values = (call.kwargs.get(name) for name in names)
    return any(value.items if isinstance(value, Items) and value.exact else value for value in values)


@finder(facts.HANDOFF_FILTER_WITH_SERVER_HISTORY, involved)
def handoff_filter_with_server_history(program: Program) -> Iterator[Sighting]:
    for run in (run for run in _runs(program) if _is_set(run, *_SERVER_HISTORY)):
        for part in ingredients(run, lambda call: call.is_from("agents"), most=1000):
            if isinstance(part, Call) and _is_set(part, "input_filter", "handoff_input_filter"):
                text = f"This filters a handoff's input, but the server keeps the history at {run.place}"
                yield Sighting(part, text, sure=False, subjects=[run])


@finder(facts.STOP_AT_TOOL_WITH_SERVER_HISTORY, involved)
def stop_at_tool_with_server_history(program: Program) -> Iterator[Sighting]:
    for run in (run for run in _runs(program) if _is_set(run, *_SERVER_HISTORY)):
        for part in ingredients(run, lambda call: call.is_from("agents"), most=1000):
            if isinstance(part, Call) and part.kwargs.get("tool_use_behavior") not in (None, "run_llm_again"):
                text = f"This agent can end a run at a tool, and the server keeps the history at {run.place}"
                yield Sighting(part, text, sure=False, subjects=[run])


def _agents_in(value: Value) -> Iterator[Call]:
    for each in members(value):
        if isinstance(each, Call) and each.name == "handoff":
            yield from _agents_in(each.argument(0, "agent"))
        elif isinstance(each, Call) and each.name == "Agent":
            yield each


def _handoffs(program: Program) -> dict[Call, list[Call]]:
    """Whom each agent can hand off to. A way back can only be added after both agents exist."""
    targets = {
        agent: list(_agents_in(agent.argument(None, "handoffs")))
        for agent in program.trace.calls_to("agents.Agent")
    }
    changes = ("append", "extend", "insert", "__iadd__", "__setattr__")
    for call in program.trace.calls(*changes):
        owner, key = call.receiver, call.argument(0)
        if isinstance(owner, Part):
            key, owner = owner.key, owner.base
        if key != "handoffs" or not call.args:
            continue
        for agent in _agents_in(owner):
            targets.setdefault(agent, []).extend(_agents_in(call.args[-1]))
    return targets


def _reachable(targets: dict[Call, list[Call]], start: Call) -> list[Call]:
    found = list(targets.get(start, ()))
    for agent in found:
        found += [each for each in targets.get(agent, ()) if each not in found]
    return found


@finder(facts.HANDOFFS_FORM_CYCLE, involved)
def handoffs_form_cycle(program: Program) -> Iterator[Sighting]:
    runs = _runs(program)
    targets = _handoffs(program) if runs else {}
    for run in runs:
        for start in _agents_in(run.argument(0, "starting_agent")):
            if cycle := [each for each in _reachable(targets, start) if each in _reachable(targets, each)]:
                yield Sighting(
                    cycle[0], "Handoffs lead from this agent back to it", sure=False, subjects=[run]
                )


def _gains_nothing_later(sighting: Sighting, scene: Scene) -> bool:
    return involved(sighting, scene) and not any(
        isinstance(node, ast.Attribute) and node.attr in _ABILITIES
        for module in scene.modules
        for node in ast.walk(module.tree)
    )


@finder(facts.TYPED_AGENT_WITHOUT_TOOLS, _gains_nothing_later)
def typed_agent_without_tools(program: Program) -> Iterator[Sighting]:
    for run in _runs(program):
        agent = run.argument(0, "starting_agent")
        if not (isinstance(agent, Call) and agent.name == "Agent"):
            continue
        if _is_set(agent, "output_type") and not _is_set(agent, *_ABILITIES, "**"):
            text = "This agent has an output type, and no tools or handoffs to spend turns on"
            yield Sighting(agent, text, sure=False, subjects=[run])
