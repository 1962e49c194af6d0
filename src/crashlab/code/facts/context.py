"""ContextVars and the run config: where they are read, and whether they can get there."""

from collections.abc import Iterator

from ..call_trace import Block, Call, Entered, Route, Step, routes_to
from ..excepts import catches, handlers_of
from ..graph import ASYNC_RUNS
from ..library import TASK_STARTERS
from ..program import Program
from ..scene import Scene
from .kind import Sighting, fact, in_crashed_function, in_graph, on_stack

_CONFIG_READERS = tuple(
    f"langgraph.{name}"
    for name in ("interrupt", "get_config", "get_stream_writer", "get_store", "get_runtime")
)


# Far below the thread, a read with a default is shared code that is written to do without the value.
_NEAR_READ = 4


def _crossing(step: Step) -> Block | None:
    """The hand-over that decides which context a step runs in, if there is one in its function."""
    return next(iter(step.blocks("bare-thread", "context")), None)


def _bare_routes(read: Call) -> Iterator[tuple[Route, Call]]:
    """Each way to a call from a thread that starts with an empty context, with what starts the thread."""
    for route in routes_to(read, _crossing):
        block = _crossing(route[0])
        if block is not None and block.kind == "bare-thread" and isinstance(block.subject, Call):
            yield route, block.subject


def _expects_failure(read: Call, error: str) -> bool:
    """Whether the code around a read is written for the case that there is nothing to read."""
    expected = {error} if read.name == "interrupt" else {error, "Exception"}
    return any(catches(caught, expected) for block in read.blocks("try") for _, caught in handlers_of(block))


@fact("run-config-read-in-thread", on_stack)
def run_config_read_in_thread(program: Program) -> Iterator[Sighting]:
    for read in program.trace.calls_to(*_CONFIG_READERS):
        for _, start in _bare_routes(read):
            if not _expects_failure(read, "RuntimeError"):
                details = {"function": read.activation.name}
                if nodes := program.nodes_around(start):
                    details["node"] = nodes[0].node.name
                text = (
                    f"{start.name}() starts a thread without the context, "
                    f"and {read.name}() at {read.place} reads it"
                )
                yield Sighting(start, text, details, step=read)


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


@fact("contextvar-read-in-thread", on_stack)
def contextvar_read_in_thread(program: Program) -> Iterator[Sighting]:
    variables = _variables(program)
    for read in program.trace.calls("get"):
        variable = read.receiver
        if not isinstance(variable, Call) or not variables.get(variable):
            continue
        setters = {
            route[0].activation for call in variables[variable] for route in routes_to(call, _crossing)
        }
        for route, start in _bare_routes(read):
            if any(step.activation in setters for step in route[1:]) or _expects_failure(read, "LookupError"):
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
            yield Sighting(
                start, text, details, (is_sent and len(route) <= _NEAR_READ) or not has_default, step=read
            )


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


@fact("contextvar-set", _sets_for_crash, _reads_own_variable)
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


@fact("generator-advanced-in-new-task", in_crashed_function)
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


@fact("async-run-needs-config", in_graph)
def async_run_needs_config(program: Program) -> Iterator[Sighting]:
    protections = program.trace.calls_to("crashlab.protect")
    needs = [(graph, graph.approval, True) for graph in program.graphs.all if graph.approval]
    for read in program.trace.calls_to(*_CONFIG_READERS):
        if not _expects_failure(read, "RuntimeError"):
            # A tool sets the config for itself, unless it is async.
            for route, (graph, node) in program.node_routes(read):
                definition = route[0].activation.definition
                is_async = definition is not None and definition.is_async
                needs += [(graph, read, not is_async)] if is_async or not node.runs_tools else []
    for graph, read, can_run_sync in needs:
        runs = [run for outer in graph.ancestry() for run, _ in outer.runs if run.name in ASYNC_RUNS]
        is_protected = any(program.together(call, step) for call in protections for step in (read, *runs))
        if (runs or not can_run_sync) and not is_protected:
            how = f"is run with {runs[0].name}() at {runs[0].place}" if runs else "has async nodes"
            yield Sighting(read, f"{read.name} needs the run config, and its graph {how}", graph=graph)


@fact("node-called-outside-graph", on_stack)
def node_called_outside_graph(program: Program) -> Iterator[Sighting]:
    nodes = {body.definition for body, owners in program.bodies.items() if not owners[0].node.runs_tools}
    for read in program.trace.calls_to(*_CONFIG_READERS):
        for route in routes_to(
            read, lambda step: step.activation in program.bodies or step.activation in program.tools
        ):
            call = route[0]
            if (
                isinstance(call, Entered)
                and call.callee.definition in nodes
                and not _expects_failure(read, "RuntimeError")
            ):
                above = [each[0].activation for each in routes_to(call)]
                is_inside = any(each in program.bodies or each in program.tools for each in above)
                if not is_inside and any(
                    not each.definition or each.definition in program.handlers for each in above
                ):
                    text = (
                        f"The node {call.callee.name}() is called directly, "
                        f"and {read.name}() at {read.place} needs a run"
                    )
                    yield Sighting(call, text, {"function": call.callee.name}, step=call)
