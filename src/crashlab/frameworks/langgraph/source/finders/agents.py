"""What the settings of an agent, and the way in which it is run, do to its steps and its history."""

from collections.abc import Iterator

from crashlab.code.annotations import names_of, type_name
from crashlab.code.call_trace import Activation, Call, Coroutine, awaited, ingredients, routes_to, steps_under
from crashlab.code.definitions import Function, Instance
from crashlab.code.program import Program
from crashlab.code.scene import Scene
from crashlab.code.values import MISSING, Items, Mapping, Value, members, options, root_of
from crashlab.frameworks.finding import At, Sighting, finder, in_running, involved, on_stack

from ... import facts
from ...tracebacks import recursion_limits
from ..graphs.graph import Graph, Node, checkpointers
from ..graphs.recovery import graphs_of
from ..graphs.running import graphs_resolved, running_graphs

_HOOKS = ("before_model", "after_model")
_BUILT_IN_HOOKS = {
    "PIIMiddleware": 2,
    "ModelCallLimitMiddleware": 2,
    "ToolCallLimitMiddleware": 1,
    "HumanInTheLoopMiddleware": 1,
    "SummarizationMiddleware": 1,
}
_FEW_TURNS = 10


def _all_prebuilt(sighting: Sighting, scene: Scene) -> bool:
    return in_running(sighting, scene) and not any(graph.state for graph in running_graphs(scene))


@finder(facts.AGENT_IS_PREBUILT, _all_prebuilt, graphs_resolved)
def agent_is_prebuilt(program: Program) -> Iterator[Sighting]:
    for graph in graphs_of(program).agents:
        text = f"The graph that ran is wired by {graph.builder.name}(), and has no router of yours"
        yield Sighting(graph.builder, text, sure=False, owner=graph)


def _answers_tool_calls(node: Node) -> bool:
    steps = steps_under(step for body in node.bodies for step in body.steps)
    return node.runs_tools or any(isinstance(step, Call) and "tool_calls" in step.args for step in steps)


def _nodes_known(scene: Scene) -> bool:
    return bool(running_graphs(scene)) and graphs_resolved(scene)


@finder(facts.GRAPH_RUNS_TOOLS, in_running, _nodes_known)
def graph_runs_tools(program: Program) -> Iterator[Sighting]:
    for graph in graphs_of(program).all:
        if node := next(filter(_answers_tool_calls, graph.nodes.values()), None):
            yield Sighting(node.added, f"The node '{node.name}' handles tool calls", sure=False, owner=graph)


def _hook_count(middleware: Value) -> int:
    if isinstance(middleware, Call):
        return _BUILT_IN_HOOKS.get(middleware.name, 0)
    names: set[str] = set()
    if isinstance(middleware, Function):
        names = set(map(type_name, middleware.definition.decorators))
    elif isinstance(middleware, Instance) and middleware.cls:
        names = {name for cls in middleware.cls.lineage() for name in cls.members}
    return sum(hook in names or f"a{hook}" in names for hook in _HOOKS)


def _leaves_few_turns(sighting: Sighting, scene: Scene) -> bool:
    most = _FEW_TURNS * int(sighting.details["steps"])
    return in_running(sighting, scene) and any(limit < most for limit in recursion_limits(scene.crash))


@finder(facts.HOOKS_USE_UP_STEPS, _leaves_few_turns)
def hooks_use_up_steps(program: Program) -> Iterator[Sighting]:
    for graph in graphs_of(program).agents:
        if (hooks := sum(map(_hook_count, members(graph.builder.argument(None, "middleware"))))) > 1:
            text = f"The middleware adds {hooks} steps to each turn, beside the model's and the tools'"
            yield Sighting(graph.builder, text, {"steps": str(hooks + 2)}, sure=False, owner=graph)


@finder(facts.STRUCTURED_RESPONSE_RETRIED, in_running)
def structured_response_retried(program: Program) -> Iterator[Sighting]:
    for graph in graphs_of(program).agents:
        wanted = graph.builder.argument(None, "response_format")
        if isinstance(wanted, Call):
            retries = wanted.name == "ToolStrategy" and wanted.kwargs.get("handle_errors") is not False
        else:
            # A bare schema may go to the provider instead, but an agent with no tools has no other loop.
            tools = members(graph.builder.argument(1, "tools"))
            retries = wanted not in (MISSING, None) and all(tool in (MISSING, None) for tool in tools)
        if retries and graph.builder.name != "create_react_agent":
            text = "The agent asks the model again whenever it gives no answer that fits response_format"
            yield Sighting(graph.builder, text, sure=False, owner=graph)


@finder(facts.SUPERVISOR_KEEPS_LAST_MESSAGE, involved)
def supervisor_keeps_last_message(program: Program) -> Iterator[Sighting]:
    for call in program.trace.calls_to("langgraph_supervisor.create_supervisor"):
        if call.kwargs.get("output_mode", "last_message") != "last_message":
            continue
        parts = list(ingredients(call.argument(0, "agents"), lambda _: True, most=1000))
        parts += [each for part in parts if isinstance(part, Function) for each in part.definition.decorators]
        if any(isinstance(part, Call) and part.kwargs.get("return_direct") is True for part in parts):
            text = "A worker can end on a return_direct tool, and only its last message is handed back"
            yield Sighting(call, text, sure=False, subjects=[call])


def _saved_runs(program: Program) -> Iterator[tuple[Graph, Call]]:
    for graph in graphs_of(program).all:
        for run, compiled in graph.runs:
            if any(saver is not None for saver in checkpointers(compiled)):
                yield graph, run


@finder(facts.SAVED_RUN_CAN_BE_CANCELLED, in_running)
def saved_run_can_be_cancelled(program: Program) -> Iterator[Sighting]:
    cancelled = {each for call in program.trace.calls("cancel") for each in options(call.receiver)}
    waits = {
        work.step if isinstance(work, Coroutine) else work: call
        for call in program.trace.calls("wait_for")
        for work in options(call.argument(0))
    }
    for graph, run in _saved_runs(program):
        for step in (route[0] for route in routes_to(run) if run.name.startswith("a")):
            around = [
                step.runner,
                waits.get(step),
                waits.get(step.runner),
                *(block.subject for block in step.blocks("with")),
            ]
            for call in (each for each in around if isinstance(each, Call)):
                is_timed = call.name in ("wait_for", "timeout", "fail_after", "move_on_after")
                if call in cancelled or (is_timed and call.is_from("asyncio", "anyio", "async_timeout")):
                    how = "under a time limit" if is_timed else "in a task that the app cancels"
                    yield Sighting(call, f"A graph with a checkpointer runs {how}", sure=False, owner=graph)


def _is_rebuilt_reply(message: Value) -> bool:
    """A model's message that the app made again from its text, so that it has lost its id."""
    if isinstance(message, Mapping):
        return message.entries.get("role") in ("assistant", "ai") and "id" not in message.entries
    if isinstance(message, Items):
        return len(message.items) == 2 and message.items[0] in ("assistant", "ai")
    return isinstance(message, Call) and message.name == "AIMessage" and "id" not in message.kwargs


def _has_own_thread(run: Call) -> bool:
    """Whether a thread id may be drawn anew for each run."""
    parts = ingredients(run.argument(1, "config"), lambda _: True)
    ids = [part for part in parts if isinstance(part, Call) and part.is_from("uuid", "secrets", "time")]
    if loops := run.blocks("loop"):
        return any(loops[0] in each.blocks("loop") or each.activation is not run.activation for each in ids)
    return bool(ids)


@finder(facts.TRANSCRIPT_RESENT_TO_THREAD, in_running)
def transcript_resent_to_thread(program: Program) -> Iterator[Sighting]:
    appends = program.trace.calls("append")
    transcripts = [root_of(call.receiver) for call in appends if _is_rebuilt_reply(call.argument(0))]
    if not transcripts:
        return
    for graph, run in _saved_runs(program):
        given = run.argument(0, "input")
        if not isinstance(given, Mapping) or graph.plain_field("messages") or _has_own_thread(run):
            continue
        base, keys = root_of(given.entries.get("messages", MISSING))
        if any(base is other and keys == path for other, path in transcripts):
            text = "Each run is given the app's own transcript, without ids, though the thread is saved"
            yield Sighting(run, text, sure=False, owner=graph)


def _is_after_model(hook: Activation) -> bool:
    names = names_of(hook)
    return any(name in ("after_model", "aafter_model") for name in names)


def _is_not_the_models(message: Value) -> bool:
    if isinstance(message, Mapping):
        return message.entries.get("role") in ("user", "system")
    return isinstance(message, Call) and message.name in ("HumanMessage", "SystemMessage")


@finder(facts.HOOK_ADDS_MESSAGE_BEFORE_TOOLS, in_running)
def hook_adds_message_before_tools(program: Program) -> Iterator[Sighting]:
    for graph in graphs_of(program).agents:
        for hook in filter(_is_after_model, graph.nodes["model"].bodies):
            for leaving in hook.returns:
                for update in options(awaited(leaving.value)):
                    if not isinstance(update, Mapping) or "jump_to" in update.entries:
                        continue
                    if any(map(_is_not_the_models, ingredients(update.entries.get("messages")))):
                        text = f"{hook.name}() adds a message after the model's, before its tools have run"
                        yield Sighting(At(hook.module, leaving.line), text, sure=False, owner=graph)


@finder(facts.STATE_MODIFIER_GIVEN, on_stack, raises={"TypeError"})
def state_modifier_given(program: Program) -> Iterator[Sighting]:
    for call in program.trace.calls_to("langgraph.create_react_agent"):
        if "state_modifier" in call.kwargs:
            yield Sighting(call, "create_react_agent() is given `state_modifier`", step=call)
