"""MCP clients, and the task groups and cancel scopes that they hold open."""

import ast
from collections.abc import Iterator

from crashlab.code.annotations import type_name
from crashlab.code.call_trace import Call, ingredients, routes_to, steps_under
from crashlab.code.concurrency import starts_task
from crashlab.code.definitions import Class
from crashlab.code.excepts import catches, handlers_of
from crashlab.code.program import Program
from crashlab.code.scene import Scene
from crashlab.code.values import Items, Mapping, Value, members, options
from crashlab.frameworks.agents.source.tool import is_from
from crashlab.frameworks.finding import At, Sighting, finder, in_use, on_stack, stack_resolved
from crashlab.frameworks.reach import is_conditional, is_one_of_several

from .. import facts

_MCP_PACKAGES = ("mcp", "fastmcp", "mcpadapt", "langchain_mcp_adapters")
# Their clients connect as they are needed, and hold the connection in a way of their own.
_OWN_TASK = ("fastmcp", "pydantic_ai")
_USES = (
    "run",
    "run_sync",
    "invoke",
    "ainvoke",
    "stream",
    "astream",
    "kickoff",
    "call_tool",
    "execute_tool_call",
    "__call__",
)
_WAITS = ("wait", "Future", "sleep_forever")
_RESULTS = (*_USES, "read_resource", "get_prompt", "list_tools", "list_resources")


def _is_connection(value: Value) -> bool:
    """Whether a value is an MCP client, session or adapter."""
    if not isinstance(value, Call):
        return False
    return value.is_from(*_MCP_PACKAGES) or (not value.path.startswith(".") and "mcp" in value.path.lower())


def _holds_task_group(value: Value) -> bool:
    return _is_connection(value) or getattr(value, "name", "") in ("TaskGroup", "create_task_group")


@finder(facts.CONTEXT_ENTERED_IN_CHILD_TASK, in_use)
def context_entered_in_child_task(program: Program) -> Iterator[Sighting]:
    for enter in program.trace.calls("enter_async_context", "__aenter__", "connect"):
        held = enter.argument(0) if enter.name == "enter_async_context" else enter.receiver
        if not any(map(_holds_task_group, options(held))):
            continue
        for route in (each for each in routes_to(enter, starts_task) if starts_task(each[0])):
            start = route[0]
            inside = [step for step in steps_under([start]) if isinstance(step, Call)]
            closes = any(call.name in ("aclose", "__aexit__", "cleanup") for call in inside)
            owner = enter.receiver
            is_own = isinstance(owner, Call) and owner.managed is not None and owner in inside
            if start.runner and not closes and not is_own:
                text = (
                    f"{start.runner.name}() runs {enter.name}() at {enter.place} "
                    "in a task that ends with it still open"
                )
                # Behind a test, the connection is mostly made only if no other task has made it.
                is_sure = not any(is_conditional(step) or is_one_of_several(step) for step in route[1:])
                is_sure &= not any(is_from(each, *_OWN_TASK) for each in options(held))
                yield Sighting(start.runner, text, sure=is_sure, step=start, subjects=[owner])


def _class_names(value: Value) -> set[str]:
    if isinstance(value, Call):
        return {value.name}
    cls = getattr(value, "cls", value)
    return {each.node.name for each in cls.lineage()} if isinstance(cls, Class) else {type_name(value)}


def _wraps_this_error(sighting: Sighting, scene: Scene) -> bool:
    is_around = sighting.step is not None and sighting.step.activation in scene.activations
    return is_around and not scene.exception_names.isdisjoint(sighting.keys)


def _no_handler_fits(scene: Scene) -> bool:
    return bool(scene.steps)


@finder(facts.EXCEPT_MISSES_GROUP, _wraps_this_error, _no_handler_fits)
def except_misses_group(program: Program) -> Iterator[Sighting]:
    for call in program.trace.all_calls():
        if call.managed and isinstance(call.managed.node, ast.AsyncWith) and _holds_task_group(call):
            yield from _missed_handlers(call)


def _missed_handlers(group: Call) -> Iterator[Sighting]:
    body = [step for step in group.activation.steps if group.managed in step.blocks("with")]
    raises = [
        step for step in steps_under(body) if isinstance(step, Call) and step.name == "raise" and step.args
    ]
    for route in routes_to(group):
        if route[0] is not group and route[0].runner is not None:
            continue
        for block in route[0].blocks("try"):
            handlers = handlers_of(block) if isinstance(block.node, ast.Try) else []
            if any(
                catches(caught, {"ExceptionGroup", "BaseExceptionGroup"}) and caught for _, caught in handlers
            ):
                return
            for handler, caught in handlers:
                names = {type_name(each) for each in members(caught)} - {"", "Exception", "BaseException"}
                own = [
                    call
                    for call in raises
                    if names & _class_names(call.args[0]) and not _is_caught_inside(call, block)
                ]
                for name in sorted(names):
                    text = (
                        f"This clause expects {name}, but {group.name} at {group.place} "
                        "wraps what is raised inside it in a group"
                    )
                    keys = {name, *(each for call in own for each in _class_names(call.args[0]))}
                    place = At(route[0].module, handler.lineno)
                    # Other packages' clients need not pass an error through their task group.
                    is_sure = bool(own) and group.is_from("mcp", "asyncio", "anyio")
                    yield Sighting(place, text, {"exception": name}, is_sure, keys=keys, step=route[0])


def _is_caught_inside(call: Call, outer: Value) -> bool:
    inner = [block for block in call.blocks("try") if block is not outer]
    return any(
        catches(caught, _class_names(call.args[0])) for block in inner for _, caught in handlers_of(block)
    )


@finder(facts.MCP_TOOLS_ESCAPE_WITH_BLOCK, on_stack)
def mcp_tools_escape_with_block(program: Program) -> Iterator[Sighting]:
    managed = (call for call in program.trace.all_calls() if call.managed)
    closed = {
        call: call.managed.ended
        for call in managed
        if call.managed and call.managed.ended and _is_connection(call)
    }
    if not closed:
        return
    for use in program.trace.calls(*_USES):
        target = use.argument(0) if use.is_from("agents") else use.receiver
        if _is_connection(target) and any(block.subject is target for block in use.blocks("with")):
            continue
        for part in ingredients(target, lambda call: call.name not in _RESULTS):
            if isinstance(part, Call) and use.order > closed.get(part, use.order) and use.managed is None:
                is_reopened = any(
                    block.subject is part for route in routes_to(use) for block in route[0].blocks("with")
                )
                if not is_reopened and (
                    use.activation.entry == part.activation.entry or _is_left_at_once(part)
                ):
                    text = (
                        "Leaving this block closes the MCP connection, "
                        f"and {use.name}() at {use.place} needs it later"
                    )
                    # What a factory returns stands for all its results, and others may still be open.
                    is_sure = part.managed is not None and part.managed.node in ast.walk(part.activation.code)
                    is_sure &= not part.is_from(*_OWN_TASK) and not _is_held_open(part)
                    yield Sighting(part, text, sure=is_sure, step=use)
                    break


def _is_held_open(connection: Call) -> bool:
    """Whether a task of its own waits inside the block for a signal, while other tasks use the connection."""
    inside = (step for step in connection.activation.steps if connection.managed in step.blocks("with"))
    waits = any(isinstance(step, Call) and step.name in _WAITS and not step.args for step in inside)
    return waits and any(starts_task(route[0]) for route in routes_to(connection, starts_task))


def _is_left_at_once(connection: Call) -> bool:
    node = connection.managed.node if connection.managed else None
    return isinstance(node, ast.With | ast.AsyncWith) and isinstance(node.body[-1], ast.Return | ast.Assign)


def _launches(program: Program) -> Iterator[tuple[Call, dict[Value, Value]]]:
    """Each call that describes a stdio server, with its `command`, `args` and `env`."""
    for call in program.trace.calls(
        "StdioServerParameters", "MCPServerStdio", "MultiServerMCPClient", "StdioTransport"
    ):
        parts = ingredients(Items([*call.args, *call.kwargs.values()]))
        described = [
            each.entries for each in parts if isinstance(each, Mapping) and "command" in each.entries
        ]
        if not described and call.name != "MultiServerMCPClient":
            described.append(dict(call.kwargs.items()))
        for entries in described:
            yield call, entries


def _passed_names(entries: dict[Value, Value]) -> set[Value] | None:
    """The variables that a server is given, or None if they are not known."""
    env = entries.get("env")
    if isinstance(env, Mapping) and not env.spread:
        return set(env.entries)
    return set() if env is None and "**" not in entries else None


def _lacks_variable(sighting: Sighting, scene: Scene) -> bool:
    return scene.key not in sighting.keys and in_use(sighting, scene)


def _environments_known(scene: Scene) -> bool:
    launches = [entries for call, entries in _launches(scene.program) if call in scene.objects]
    return (
        stack_resolved(scene) and bool(launches) and all(_passed_names(each) is not None for each in launches)
    )


@finder(facts.MCP_SERVER_STARTED_WITHOUT_ENV, _lacks_variable, _environments_known)
def mcp_server_started_without_env(program: Program) -> Iterator[Sighting]:
    for call, entries in _launches(program):
        if (passed := _passed_names(entries)) is not None:
            what = "only the variables in its env" if passed else "no env"
            text = (
                f"The stdio server is started with {what}, so it inherits just a few, such as PATH and HOME"
            )
            yield Sighting(
                call, text, sure=False, keys=[str(name) for name in passed], step=call, subjects=[call]
            )
