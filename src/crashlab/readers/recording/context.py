"""Facts on ContextVars: set here and lost at that handoff, or never set."""

from collections.abc import Iterator

from crashlab.model import Crash, Fact, listed

from .phrasing import ruled_out, seen, where
from .schema import Event, Handoff, Variable

_ACTS = {"pool": "submit to a thread pool", "thread": "start of a thread", "task": "start of a task"}
_CONFIG_CAUSES = ("run-config-lost-in-thread", "run-config-never-set-in-async-node", "no-graph-run-active")
_VARIABLE_CAUSES = ("contextvar-lost-in-thread", "contextvar-never-set")


def facts(event: Event, crash: Crash) -> Iterator[Fact]:
    if event.variable is None:
        yield from _handoffs(event)
        return
    variable = event.variable
    cause = _lost(variable, event) or (_config_never_set if variable.run_config else _never_set)(event, crash)
    if cause is None:
        yield from _handoffs(event)
        return
    yield cause
    for rival in _CONFIG_CAUSES if variable.run_config else _VARIABLE_CAUSES:
        if variable.raised and cause.name != f"recording.{rival}":
            yield ruled_out(rival, cause.evidence.text)


def _lost(variable: Variable, event: Event) -> Fact | None:
    last = next((handoff for handoff in reversed(event.handoffs) if handoff.set_before is not False), None)
    if last is None or not last.set_before or last.set_after is not False:
        return None
    loss = f"and lost at the {_ACTS.get(last.kind, 'handoff')} at {where(last.at)}"
    if variable.run_config:
        node = {"node": variable.node} if variable.node else {}
        text = f"The run config was set{f' for the node {variable.node}' if node else ''}, {loss}"
        return seen(f"run-config-lost-in-{_side(last)}", text, last.at, **node)
    text = f"The ContextVar {variable.name} was set{_at(variable)}, {loss}"
    if not variable.raised:
        return seen(
            "contextvar-default-used", f"{text}. The failing code reads it", last.at, variable=variable.name
        )
    return seen(f"contextvar-lost-in-{_side(last)}", text, last.at, variable=variable.name)


def _side(handoff: Handoff) -> str:
    return "task" if handoff.kind == "task" else "thread"


def _at(variable: Variable) -> str:
    return f" at {' or '.join(map(where, variable.set_at))}" if variable.set_at else ""


def _config_never_set(event: Event, crash: Crash) -> Fact | None:
    variable = event.variable
    if variable is None or not variable.raised or any(handoff.set_before for handoff in event.handoffs):
        return None
    if variable.withheld:
        inside = event.handoffs[len(event.handoffs) - variable.handoffs_in_node :]
        text = f"The run config was never set: the node {variable.node} was awaited on Python {event.python}"
        if not inside:
            text += ", and no thread or task lies between it and the crash"
        elif bare := [handoff for handoff in inside if handoff.kind != "task" and not handoff.carries]:
            text += f". The plain thread from {where(bare[-1].at)} would lose it on any Python"
        return seen("run-config-never-set-in-async-node", text, node=variable.node or "")
    if variable.node is not None or event.run is not None or not _all_seen(event):
        return None
    # On Python 3.10 an async node has no config to hand over, so its tasks look like anyone's.
    from_the_top = bool(crash.stack()) and crash.stack()[0].function == "<module>"
    in_a_task = event.mechanism == "task" or bool(event.handoffs)
    if (event.python or "").startswith("3.10.") and in_a_task and not from_the_top:
        return None
    return seen("no-graph-run-active", "The run config was never set: no graph run led to the failing call")


def _never_set(event: Event, _: Crash) -> Fact | None:
    variable = event.variable
    if variable is None or not variable.raised or any(handoff.set_before for handoff in event.handoffs):
        return None
    if variable.set_at and not _all_seen(event):
        return None
    text = f"The ContextVar {variable.name} was never set on the way to the crash"
    if event.handoffs and event.handoffs[-1].at:
        last = event.handoffs[-1]
        text += f": it had no value at the {_ACTS.get(last.kind, 'handoff')} at {where(last.at)} either"
    if variable.set_at:
        text += f". Its set(){_at(variable)} ran in another context, later, or not at all"
    elif any(handoff.set_before is None for handoff in event.handoffs):
        return None
    return seen("contextvar-never-set", text, variable=variable.name)


def _all_seen(event: Event) -> bool:
    """A thread of its own may be fed through a queue, by callers that the recorder cannot see."""
    return all(handoff.set_before is not None and handoff.kind != "thread" for handoff in event.handoffs)


def _handoffs(event: Event) -> Iterator[Fact]:
    for handoff in event.handoffs:
        if handoff.after is not None and (
            lost := [name for name in handoff.before or () if name not in handoff.after]
        ):
            act = _ACTS.get(handoff.kind, "handoff")
            yield seen("handoff", f"The {act} at {where(handoff.at)} left behind {listed(lost)}", handoff.at)
