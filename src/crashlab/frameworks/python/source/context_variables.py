"""ContextVars: where they are read, and whether they can get there."""

from collections.abc import Iterator

from crashlab.code.blocks import Block
from crashlab.code.call_trace import Call, Route, Step, routes_to
from crashlab.code.concurrency import TASK_STARTERS
from crashlab.code.excepts import is_caught
from crashlab.code.program import Program
from crashlab.code.scene import Scene
from crashlab.frameworks.finding import Sighting, finder, in_crashed_function, on_stack

from .. import facts

# Far below the thread, a read with a default is shared code that is written to do without the value.
_NEAR_READ = 4


def _crossing(step: Step) -> Block | None:
    """The hand-over that decides which context a step runs in, if there is one in its function."""
    return next(iter(step.blocks("bare-thread", "context")), None)


def bare_routes(read: Call) -> Iterator[tuple[Route, Call]]:
    """Each way to a call from a thread that starts with an empty context, with what starts the thread."""
    for route in routes_to(read, _crossing):
        block = _crossing(route[0])
        if block is not None and block.kind == "bare-thread" and isinstance(block.subject, Call):
            yield route, block.subject


def _name_of(variable: Call) -> str:
    name = variable.argument(0, "name")
    return name if isinstance(name, str) else f"made at {variable.place}"


def _variables(program: Program) -> dict[Call, list[Call]]:
    """The project's ContextVars, each with the calls that set it."""
    variables: dict[Call, list[Call]] = {
        call: [] for call in program.trace.calls_to("contextvars.ContextVar")
    }
    for call in program.trace.calls("set"):
        if isinstance(call.receiver, Call) and call.receiver in variables:
            variables[call.receiver].append(call)
    return variables


@finder(facts.CONTEXTVAR_READ_IN_THREAD, on_stack)
def contextvar_read_in_thread(program: Program) -> Iterator[Sighting]:
    variables = _variables(program)
    for read in program.trace.calls("get"):
        variable = read.receiver
        if not isinstance(variable, Call) or not variables.get(variable):
            continue
        setters = {
            route[0].activation for call in variables[variable] for route in routes_to(call, _crossing)
        }
        for route, start in bare_routes(read):
            if any(step.activation in setters for step in route[1:]) or is_caught(
                read, {"LookupError", "Exception"}
            ):
                continue
            # With a default the read succeeds, and is wrong only if the sender had set something else.
            senders = (each[0].activation for each in routes_to(start))
            has_default = bool(read.args) or "default" in variable.kwargs
            is_sent = any(each in setters or program.is_callback(each) for each in senders)
            name = _name_of(variable)
            text = (
                f"{start.name}() starts a thread without the context, "
                f"and '{name}' is read there, at {read.place}"
            )
            details = {"variable": name, "function": read.activation.name}
            is_sure = (is_sent and len(route) <= _NEAR_READ) or not has_default
            mitigation = "The read gets its default, and raises nothing" if has_default else ""
            yield Sighting(start, text, details, is_sure, step=read, mitigation=mitigation)


def _sets_for_crash(sighting: Sighting, scene: Scene) -> bool:
    reads = [step.receiver for step in scene.steps if isinstance(step, Call) and step.name == "get"]
    return any(each in sighting.subjects for each in reads) or (
        not reads and sighting.place.module in scene.modules
    )


def _reads_own_variable(scene: Scene) -> bool:
    variables = _variables(scene.program)
    is_own = any(
        isinstance(step, Call) and step.name == "get" and step.receiver in variables for step in scene.steps
    )
    return is_own and not any(
        call.path.startswith(".") and len(call.args) == 1 for call in scene.program.trace.calls("set")
    )


@finder(facts.CONTEXTVAR_SET, _sets_for_crash, _reads_own_variable)
def contextvar_set(program: Program) -> Iterator[Sighting]:
    for variable, setters in _variables(program).items():
        name = _name_of(variable)
        for call in setters:
            text = (
                f"{call.activation.name}() sets the ContextVar '{name}'"
                if call.activation.definition
                else f"'{name}' is set on import"
            )
            yield Sighting(call, text, {"variable": name}, subjects=[variable])


@finder(facts.GENERATOR_ADVANCED_IN_NEW_TASK, in_crashed_function)
def generator_advanced_in_new_task(program: Program) -> Iterator[Sighting]:
    waits = {call.argument(0, "fut"): call for call in _waits_for_item(program)}
    for step in program.trace.calls("anext", "__anext__"):
        start = step.runner if step.runner and step.runner.name in TASK_STARTERS else waits.get(step)
        if start is not None:
            text = f"{start.name}() runs each step of an async generator apart from the others"
            details = {"through": "wait_for" if start.name == "wait_for" else "task"}
            yield Sighting(start, text, details, sure=False, step=step)


def _waits_for_item(program: Program) -> list[Call]:
    calls = program.trace.calls_to("asyncio.wait_for")
    return [call for call in calls if isinstance(call.argument(0, "fut"), Call)]
