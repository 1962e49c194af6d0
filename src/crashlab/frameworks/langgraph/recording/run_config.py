"""Why the run config was missing: lost at a handoff, withheld from an async node, or there was no run."""

from collections.abc import Iterator

from crashlab.frameworks.python.recording import all_seen, losing_handoff, story, told, was_never_set
from crashlab.model import Crash, Fact, Stack
from crashlab.readers.recording.places import location, where
from crashlab.readers.recording.schema import Event, Variable

from ...python.tracebacks import run_as_value
from .. import facts

_CAUSES = (
    facts.RECORDED_RUN_CONFIG_LOST_IN_THREAD,
    facts.RECORDED_RUN_CONFIG_NEVER_SET_IN_ASYNC_NODE,
    facts.RECORDED_NO_GRAPH_RUN_ACTIVE,
)


def observe(event: Event, crash: Crash) -> Iterator[Fact]:
    if (variable := event.variable) and variable.run_config:
        yield from story(_lost(variable, event) or _never_set(variable, event, crash), _CAUSES, event)


def _lost(variable: Variable, event: Event) -> Fact | None:
    if (handoff := losing_handoff(event)) is None:
        return None
    node = f" for the node {variable.node}" if variable.node else ""
    text = f"The run config was set{node}, and lost at the {told(handoff)}"
    fact = facts.RECORDED_RUN_CONFIG_LOST_IN_THREAD
    if handoff.kind == "task":
        fact = facts.RECORDED_RUN_CONFIG_LOST_IN_TASK
    return fact.seen(text, location(handoff.at), node=variable.node or None)


def _never_set(variable: Variable, event: Event, crash: Crash) -> Fact | None:
    if not was_never_set(variable, event):
        return None
    if variable.withheld:
        inside = event.handoffs[len(event.handoffs) - variable.handoffs_in_node :]
        text = f"The run config was never set: the node {variable.node} was awaited on Python {event.python}"
        if not inside:
            text += ", and no thread or task lies between it and the crash"
        elif bare := [handoff for handoff in inside if handoff.kind != "task" and not handoff.carries]:
            text += f". The plain thread from {where(bare[-1].at)} would lose it on any Python"
        return facts.RECORDED_RUN_CONFIG_NEVER_SET_IN_ASYNC_NODE.seen(text, node=variable.node or "")
    if variable.node is not None or event.run is not None or not all_seen(event):
        return None
    # What a run has left behind looks the same from here: the recorder does not see where it was made.
    if variable.in_closure or any(each.details["how"] != "called" for each in run_as_value(Stack(crash, 0))):
        return None
    # On Python 3.10 an async node has no config to hand over, so its tasks look like anyone's.
    from_the_top = bool(crash.stack()) and crash.stack()[0].function == "<module>"
    in_a_task = event.mechanism == "task" or bool(event.handoffs)
    if (event.python or "").startswith("3.10.") and in_a_task and not from_the_top:
        return None
    return facts.RECORDED_NO_GRAPH_RUN_ACTIVE.seen(
        "The run config was never set: no graph run led to the failing call"
    )
