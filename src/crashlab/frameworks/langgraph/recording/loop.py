"""Facts on a run that reached its recursion limit: stuck, on its way out, or neither that we can tell."""

from collections.abc import Iterator

from crashlab.model import Crash, Fact, counted, listed, quoted
from crashlab.readers.recording.places import location
from crashlab.readers.recording.schema import Event, Loop, Router, Run

from .. import facts

_HOOKS = (".before_model", ".after_model")
_LEAST_RETRIES = 3
_FEW_TURNS = 10


def observe(event: Event, crash: Crash) -> Iterator[Fact]:
    if event.run is None or (loop := event.run.loop) is None:
        return
    if stuck := _stuck(loop, event.run):
        yield from (stuck, facts.RECORDED_LOOP_APPROACHES_EXIT.ruled_out(stuck.evidence.text))
    elif finite := _finite(loop):
        yield from (finite, facts.RECORDED_LOOP_STUCK.ruled_out(finite.evidence.text))
    else:
        yield from _agent_turns(loop, event.run)
        yield from _leads(loop)


def _agent_turns(loop: Loop, run: Run) -> Iterator[Fact]:
    """In the graph of create_agent(), where each hook of a middleware is a node."""
    hooks = [node for node in run.nodes if node.endswith(_HOOKS)]
    tasks = [task for step in run.steps for task in step.tasks]
    if "tools" in loop.cycle:
        yield facts.RECORDED_STRUCTURED_RESPONSE_RETRIED.ruled_out("The agent went on calling its tools")
    elif loop.laps >= _LEAST_RETRIES and "model" in loop.cycle and "structured_response" in run.keys:
        # A hook, too, can send the run back to the model: by a jump, or by answering its calls.
        steered = any(task.node in hooks and {"jump_to", "messages"} & set(task.wrote) for task in tasks)
        routers = {router.name for router in loop.routers}
        answers = all("structured_response" in task.wrote for task in tasks if task.node == "model")
        if not steered and ("model_to_model" in routers or ("model_to_tools" in routers and answers)):
            text = f"The model was asked {loop.laps} times in a row, and gave no valid structured response"
            yield facts.RECORDED_STRUCTURED_RESPONSE_RETRIED.seen(text)
    if len(hooks) > 1 and loop.limit < _FEW_TURNS * (steps := len(hooks) + 2):
        turns = counted(loop.limit // steps, "whole turn")
        text = f"{len(hooks)} of a turn's {steps} steps are middleware hooks, so the limit allows {turns}"
        yield facts.RECORDED_HOOKS_USE_UP_STEPS.seen(text, steps=steps)


def _stuck(loop: Loop, run: Run) -> Fact | None:
    if loop.unconditional:
        text = (
            f"Static edges alone lead round {listed(loop.unconditional)}, whatever a router or a goto chooses"
        )
        name = loop.routers[0].name if loop.routers else None
        return facts.RECORDED_LOOP_STUCK.seen(
            text, location(run.places.get(loop.unconditional[0])), router=name
        )
    for router in loop.routers:
        reason = {
            "near-miss": f"It would leave on {router.expected}, and '{router.key}' differed only by "
            f"{router.difference}",
            "overshoots": f"At its pace '{router.key}' never meets the condition for leaving",
            "never-updated": f"It leaves on the number '{router.key}', which no node of the loop writes",
        }.get(router.verdict or "")
        if reason:
            return facts.RECORDED_LOOP_STUCK.seen(
                f"{_went_round(router, loop)}. {reason}",
                location(router.at),
                router=router.name,
                key=router.key,
            )
    if not loop.repeats:
        return None
    reason = "The whole state came back to the same values each time"
    for router in loop.routers:
        return facts.RECORDED_LOOP_STUCK.seen(
            f"{_went_round(router, loop)}. {reason}", location(router.at), router=router.name
        )
    return facts.RECORDED_LOOP_STUCK.seen(
        f"The run went round {listed(loop.cycle)} {counted(loop.laps, 'time')}. {reason}"
    )


def _finite(loop: Loop) -> Fact | None:
    if loop.acyclic:
        return facts.RECORDED_LOOP_APPROACHES_EXIT.seen(
            f"The graph has no cycle, but is longer than {loop.limit} steps"
        )
    for router in loop.routers:
        if router.verdict == "exits":
            text = (
                f"{_progress(loop, router.key)}. At that pace the router {router.name} exits after about "
                f"{router.steps_needed} steps, and the limit is {loop.limit}"
            )
            return facts.RECORDED_LOOP_APPROACHES_EXIT.seen(
                text, location(router.at), router=router.name, key=router.key, steps=router.steps_needed
            )
    for router in loop.routers:
        # A collection cannot shrink for ever, which a number can.
        if router.verdict == "opaque" and (keys := [key for key in router.reads if key in loop.shrinking]):
            text = f"{_progress(loop, keys[0])}, and the router {router.name} reads it"
            return facts.RECORDED_LOOP_APPROACHES_EXIT.seen(
                text, location(router.at), router=router.name, key=keys[0]
            )
    return None


def _leads(loop: Loop) -> Iterator[Fact]:
    for key in loop.shrinking:
        yield facts.RECORDED_WORK_LIST_SHRINKS.seen(_progress(loop, key), key=key)
    for router in loop.routers:
        # The routers of create_agent() look for a jump, which is unset in every healthy turn.
        is_own = "jump_to" not in router.reads
        if is_own and router.reads and router.constant == router.reads and not loop.shrinking:
            text = f"{_went_round(router, loop)}. It reads {quoted(router.reads)}, which did not change"
            yield facts.RECORDED_ROUTER_INPUT_CONSTANT.seen(text, location(router.at), router=router.name)
    if loop.cycle:
        changes = (
            f"{quoted(loop.changing)} kept changing" if loop.changing else "no change in the state was seen"
        )
        text = f"The run went round {listed(loop.cycle)} {counted(loop.laps, 'time')}, and {changes}"
        yield facts.RECORDED_LOOP.seen(text)


def _went_round(router: Router, loop: Loop) -> str:
    return f"The router {router.name} chose {listed(router.taken)} in the last {counted(loop.laps, 'lap')}"


def _progress(loop: Loop, key: str) -> str:
    if key in loop.shrinking:
        first, last = loop.shrinking[key]
        return f"'{key}' shrank in every lap, from {first} to {counted(last, 'item')}"
    return f"'{key}' moved by the same amount in every lap"
