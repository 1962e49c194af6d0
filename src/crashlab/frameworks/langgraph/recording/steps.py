"""Facts on the steps of a LangGraph run: who wrote a key, what was dropped, which pause was swallowed."""

import re
from collections import Counter
from collections.abc import Iterator

from crashlab.model import Crash, Fact, FactType, GraphRun, listed, quoted
from crashlab.readers.recording.places import location, where
from crashlab.readers.recording.schema import Event, Run, Silent, Step, Swallowed, Task

from .. import facts

_CONFLICT = re.compile(r"(?:At key '([^']+)': )?Can receive only one value per step")
_STEPS_DRAWN = 30
_STEPS_TOLD = 6
_INPUT = "__start__"
# LangGraph works these out for each step, and a parent passes them on with the rest of its state.
_MANAGED = ("is_last_step", "remaining_steps")


def drawing(event: Event) -> GraphRun | None:
    if (run := event.run) is None:
        return None
    steps = run.steps[-_STEPS_DRAWN:]
    path = tuple(tuple(dict.fromkeys(task.node for task in step.tasks)) for step in steps)
    failed = [task.node for step in steps[-1:] for task in step.tasks if task.outcome == "failed"]
    # With no node at fault, the loop itself or the step's merge failed.
    last_step = path[-1] if path else ()
    culprits = failed or (run.loop.cycle if run.loop else last_step)
    ends = [end for edge in (*run.edges, *run.conditional_edges) for end in edge if end == "__end__"]
    nodes = tuple(dict.fromkeys((*run.nodes, *ends)))
    return GraphRun(nodes, run.edges, run.conditional_edges, path, tuple(dict.fromkeys(culprits)))


def observe(event: Event, crash: Crash) -> Iterator[Fact]:
    run, earlier = event.run, event.earlier_run
    # Another saver is another history, whatever the thread is called.
    runs = [each for each in (run, earlier) if each is not None and each.same_saver is not False]
    keys = [raised.message[1:-1] for raised in crash.exceptions if raised.name == "KeyError"]
    missing = keys[0] if keys else None
    if run is not None:
        yield from _conflict(run, crash)
        if run.resumed and not run.found_checkpoint and run.saver:
            text = f"The run was resumed, but its {run.saver} held no checkpoint of the thread"
            if earlier is not None and earlier.same_saver is False:
                text += f". The thread's earlier run used another {earlier.saver}"
            yield facts.RECORDED_RESUMED_WITHOUT_CHECKPOINT.seen(text, saver=run.saver)
        if run.steps:
            yield facts.RECORDED_STEPS.seen("Last steps: " + " > ".join(map(_told, run.steps[-_STEPS_TOLD:])))
        for node, last_line in run.idle.items():
            text, place = f"The node {node} never ran", location(run.places.get(node))
            yield facts.RECORDED_NODE_NEVER_RAN.seen(text, place, node=node, last_line=last_line)
        for key, value in run.values.items():
            yield facts.RECORDED_STATE_VALUE.seen(f"State '{key}': {value}", key=key)
    yield from _dropped(runs, run, missing)
    yield from _swallowed(runs, run, missing)


def observe_silent(silent: Silent, crash: Crash) -> Iterator[Fact]:
    node = silent.name
    if silent.variant == "dropped":
        at = crash.stack()[-1].location if crash.stack() else None
        for key in silent.keys or ["..."]:
            text = f"{node} returned '{key}', which the state does not declare, and LangGraph dropped it"
            yield facts.RECORDED_WRITE_DROPPED.seen(text, at, key=key, writer=node)
    elif silent.variant == "interrupt":
        yield _pause(facts.RECORDED_INTERRUPT_SWALLOWED, Swallowed(node, silent.raised_at, silent.caught_at))


def _told(step: Step) -> str:
    def told(task: Task) -> str:
        what = task.outcome if task.outcome != "finished" else f"wrote {listed(task.wrote) or 'nothing'}"
        return f"{_name(task.node)} ({what})"

    return listed(map(told, step.tasks))


def _name(node: str) -> str:
    return "the input" if node == _INPUT else node


def _conflict(run: Run, crash: Crash) -> Iterator[Fact]:
    found = next(filter(None, (_CONFLICT.search(raised.message) for raised in crash.exceptions)), None)
    if found is None or len(run.steps) < 2:
        return
    before, step = run.steps[-2:]
    written = Counter(key for task in step.tasks for key in task.wrote)
    repeated = [key for key, count in written.items() if count > 1]
    key = found[1] or (repeated[0] if len(repeated) == 1 else "")
    if key not in repeated:
        return
    writers = Counter(task.node for task in step.tasks for each in task.wrote if each == key)
    for task in before.tasks:
        chosen = [node for node in writers if node in task.gotos]
        fixed = [node for node in writers if (task.node, node) in run.edges and node not in task.gotos]
        # Without the static edges there must be no conflict left, or they are not what causes it.
        if chosen and fixed and writers.total() - len(fixed) == 1:
            text = (
                f"{task.node} chose {listed(chosen)} with Command(goto), and its static edge also ran "
                f"{listed(fixed)}. Both wrote '{key}' in step {step.number}"
            )
            at = run.places.get(task.node)
            yield facts.RECORDED_GOTO_BESIDE_STATIC_EDGE.seen(
                text, location(at), router=task.node, key=key, writers=listed(writers)
            )
            yield facts.RECORDED_PARALLEL_WRITES.ruled_out(text)
            return
    names = listed(node if count == 1 else f"{count} results of {node}" for node, count in writers.items())
    text = f"{names} each wrote '{key}' in step {step.number}"
    yield facts.RECORDED_PARALLEL_WRITES.seen(
        text, location(run.places.get(next(iter(writers)))), key=key, writers=names
    )
    yield facts.RECORDED_GOTO_BESIDE_STATIC_EDGE.ruled_out(text)


def _dropped(runs: list[Run], failed: Run | None, missing: str | None) -> Iterator[Fact]:
    declared, places = (failed.keys, failed.places) if failed else ((), {})
    for node, key in dict.fromkeys(drop for run in runs for drop in run.dropped):
        if key not in declared and not (node == _INPUT and key in _MANAGED):
            text = f"{_name(node)} returned '{key}', and LangGraph dropped it"
            if declared:
                text += f": the state declares {quoted(declared)}"
            yield facts.RECORDED_WRITE_DROPPED.seen(
                text, location(places.get(node)), key=key, writer=_name(node)
            )
    if missing in declared:
        yield facts.RECORDED_WRITE_DROPPED.ruled_out(f"The state declares '{missing}'")


def _swallowed(runs: list[Run], failed: Run | None, missing: str | None) -> Iterator[Fact]:
    pauses = {pause.node: pause for run in runs for pause in run.swallowed}
    # The node did not get its answer, so what it would have written is what a later one misses.
    explains = failed is not None and missing in failed.empty_keys
    for pause in pauses.values():
        yield _pause(
            facts.RECORDED_INTERRUPT_SWALLOWED if explains else facts.RECORDED_INTERRUPT_CAUGHT, pause
        )
    if failed is not None and not pauses and not failed.found_checkpoint:
        yield facts.RECORDED_INTERRUPT_SWALLOWED.ruled_out("No pause was swallowed since the thread began")


def _pause(fact: FactType, pause: Swallowed) -> Fact:
    text = (
        f"interrupt() at {where(pause.raised_at)} raised its pause, an except around "
        f"{where(pause.caught_at)} caught it, and the node {pause.node} went on"
    )
    return fact.seen(text, location(pause.caught_at), catcher=pause.node, node=pause.node)
