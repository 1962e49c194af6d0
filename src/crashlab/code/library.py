"""The few library functions whose behaviour the interpreter has to know.

A model gets the recorded call and returns its result, or MISSING to leave the call itself as the result.
"""

from __future__ import annotations

from collections.abc import Callable

from .call_trace import Block, BlockKind, Call, Step, makers, path_of
from .expressions import awaited, text_of
from .objects import MOST_ITEMS, attribute, each, extend, item, merge, set_entry
from .scope import Scope
from .values import (
    MISSING,
    UNKNOWN,
    Coroutine,
    Function,
    Instance,
    Items,
    Mapping,
    Part,
    Super,
    Traced,
    Value,
    join,
    members,
    options,
    root_of,
)

BUILDER_METHODS = (
    *("add_node", "add_sequence", "add_edge", "add_conditional_edges"),
    *("set_entry_point", "set_conditional_entry_point", "set_finish_point"),
)
LOOP_RUNNERS = ("run", "run_until_complete")
TASK_STARTERS = ("gather", "create_task", "ensure_future", "as_completed", "wait")


def is_builder(value: Value) -> bool:
    return (
        isinstance(value, Call)
        and value.name in ("StateGraph", "MessageGraph")
        and value.is_from("langgraph")
    )


def callable_of(value: Value, scope: Scope, call: Call) -> Function | None:
    """The function of the project that runs when a node, a router or a tool is called."""
    if isinstance(value, Instance):
        value = attribute(value, "__call__", call.node, scope)
    elif isinstance(value, Call) and value.name in ("RunnableLambda", "RunnableCallable", "from_function"):
        value = value.argument(0, "func", "afunc", "coroutine")
    return value if isinstance(value, Function) else None


def _build(call: Call, scope: Scope) -> Value:
    if not is_builder(call.receiver):
        return MISSING
    for argument in (*call.args, *call.kwargs.values()):
        if isinstance(argument, str):
            continue
        for candidate in [inner for member in members(argument) for inner in members(member)]:
            if function := callable_of(candidate, scope, call):
                scope.interpreter.register(function, call.receiver)
    return call.receiver


def _cross(call: Call, kind: BlockKind, work: list[Value], kwargs: dict[str, Value], scope: Scope) -> Value:
    if not work:
        return MISSING
    outer = scope.block
    scope.block = Block(kind, call.node, outer, call)
    result = scope.interpreter.call(work[0], work[1:], kwargs, call.node, scope)
    scope.block = outer
    return result


def _pool_kind(pool: Value) -> BlockKind | None:
    for maker in (maker for option in options(pool) for maker in makers(option)):
        if maker.name in ("ThreadPoolExecutor", "ThreadPool"):
            # An initializer is the usual way to carry the context over.
            return "thread" if "initializer" in maker.kwargs else "bare-thread"
        if maker.name in ("ContextThreadPoolExecutor", "get_executor_for_config"):
            return "thread"
    return None


def _submit(call: Call, scope: Scope) -> Value:
    if kind := _pool_kind(call.receiver):
        if call.name == "submit":
            _cross(call, kind, call.args, call.kwargs, scope)
        else:
            _cross(call, kind, [*call.args[:1], *map(each, call.args[1:])], {}, scope)
    return MISSING


def _run_in_executor(call: Call, scope: Scope) -> Value:
    pool = call.argument(0)
    kind = "bare-thread" if pool is None else _pool_kind(pool)
    return _cross(
        call, "thread" if call.is_from("langchain_core") else kind or "thread", call.args[1:], {}, scope
    )


def _to_thread(call: Call, scope: Scope) -> Value:
    if not call.is_from("asyncio", "anyio", "trio", "starlette", "fastapi"):
        return MISSING
    return _cross(call, "thread", call.args, call.kwargs, scope)


def _thread(call: Call, scope: Scope) -> Value:
    target = call.argument(1, "target", "function")
    if call.is_from("threading") and target is not MISSING:
        args, kwargs = call.argument(None, "args"), call.argument(None, "kwargs")
        keywords = kwargs.entries if isinstance(kwargs, Mapping) else {}
        _cross(
            call,
            "thread" if "context" in call.kwargs else "bare-thread",
            [target, *(args.items if isinstance(args, Items) else [])],
            {key: value for key, value in keywords.items() if isinstance(key, str)},
            scope,
        )
    return MISSING


def _run(call: Call, scope: Scope) -> Value:
    is_context = call.is_from("contextvars") or (
        call.path.startswith(".") and isinstance(call.argument(0), Function)
    )
    return _cross(call, "context", call.args, call.kwargs, scope) if is_context else _schedule(call, scope)


def _schedule(call: Call, scope: Scope) -> Value:
    if not call.is_from("asyncio", "uvloop") and call.name not in ("create_task", "run_until_complete"):
        return MISSING
    for argument in call.args:
        for work in members(argument):
            step = work.step if isinstance(work, Coroutine) else work
            if isinstance(step, Step) and step.runner is None:
                step.runner = call
    return awaited(call.args[0]) if call.name in LOOP_RUNNERS and call.args else MISSING


def _partial(call: Call, scope: Scope) -> Value:
    target = call.argument(0)
    if not isinstance(target, Function) or not call.is_from("functools"):
        return MISSING
    kwargs = {**(target.kwargs or {}), **call.kwargs}
    return Function(target.definition, target.name, (*target.args, *call.args[1:]), kwargs, target.wraps)


def _passes_on(position: int) -> Callable[[Call, Scope], Value]:
    return lambda call, scope: call.argument(position)


def _collect(call: Call, scope: Scope) -> Value:
    if call.receiver is not None or len(call.args) > 1:
        return MISSING
    result = Items([], True, scope.block)
    for source in call.args:
        extend(
            result,
            Items(list(source.entries)) if isinstance(source, Mapping) and not source.spread else source,
        )
    result.exact &= call.name in ("list", "tuple")
    return result


def _dict(call: Call, scope: Scope) -> Value:
    if call.receiver is not None:
        return MISSING
    result = Mapping({}, scope.block)
    for source in call.args:
        merge(result, source)
    _set_keywords(result, call, scope)
    return result


def _set_keywords(target: Mapping, call: Call, scope: Scope) -> None:
    for key, value in call.kwargs.items():
        set_entry(target, UNKNOWN if key == "**" else key, value, call.line, scope)


def _range(call: Call, scope: Scope) -> Value:
    bounds = [bound for bound in call.args if isinstance(bound, int)]
    if (
        call.receiver is None
        and len(bounds) == len(call.args) in (1, 2)
        and max(map(abs, bounds)) <= MOST_ITEMS
    ):
        return Items(list(range(*bounds)))
    return MISSING


def _zip(call: Call, scope: Scope) -> Value:
    if call.receiver is not None or not call.args:
        return MISSING
    columns = call.args if call.name == "zip" else call.args[:1]
    known = [column.items for column in columns if isinstance(column, Items) and column.exact]
    start = 0 if call.argument(1, "start") is MISSING else call.argument(1, "start")
    if len(known) < len(columns) or (call.name == "enumerate" and not isinstance(start, int)):
        return Items([Items([UNKNOWN] * (call.name == "enumerate") + [*map(each, columns)])], exact=False)
    if call.name == "enumerate" and isinstance(start, int):
        return Items([Items(list(row)) for row in enumerate(known[0], start)])
    return Items([Items(list(row)) for row in zip(*known, strict=False)])


def _len(call: Call, scope: Scope) -> Value:
    # A list may be filled by code that the interpreter has not run yet, so its length is trusted only
    # where it can shape a graph.
    sized = call.argument(0)
    is_literal = isinstance(sized, Items) and sized.exact and scope.activation.module.builds_graph
    return len(sized.items) if isinstance(sized, Items) and is_literal and sized.items else MISSING


def _getattr(call: Call, scope: Scope) -> Value:
    name = call.argument(1)
    if call.receiver is not None or not isinstance(name, str):
        return MISSING
    return attribute(call.args[0], name, call.node, scope)


def _super(call: Call, scope: Scope) -> Value:
    definition = scope.activation.definition
    if definition is None or definition.owner is None:
        return MISSING
    return Super(definition.owner, next(iter(scope.activation.parameters.values()), UNKNOWN))


def _get(call: Call, scope: Scope) -> Value:
    holder = call.receiver
    if not call.args or not isinstance(holder, (Mapping, Traced, Part, Call)):
        return MISSING
    if isinstance(holder, (Part, Call)) and not path_of(holder).startswith(".") and "invoke" not in call.path:
        return MISSING
    found = item(holder, call.args[0], call.node, scope, "__contains__")
    if isinstance(holder, Mapping) and (
        call.args[0] not in holder.entries or call.args[0] in holder.optional
    ):
        return join([found, call.args[1] if len(call.args) > 1 else None])
    return found


def _view(call: Call, scope: Scope) -> Value:
    holder = call.receiver
    if not isinstance(holder, Mapping) or not holder.entries:
        return MISSING
    pairs = holder.entries.items()
    rows = {"keys": list(holder.entries), "values": list(holder.entries.values())}.get(call.name)
    return Items(rows or [Items(list(pair)) for pair in pairs], not holder.spread and not holder.optional)


def _grow(call: Call, scope: Scope) -> Value:
    target = call.receiver
    if isinstance(target, Items) and call.args:
        extend(target, call.args[0] if call.name == "extend" else Items(call.args[-1:]))
        target.exact &= scope.block is target.block and call.name != "insert"
    return MISSING


def _shrink(call: Call, scope: Scope) -> Value:
    if isinstance(call.receiver, Items):
        call.receiver.exact = False
    elif isinstance(call.receiver, Mapping):
        call.receiver.optional.update(call.args[:1] or call.receiver.entries)
        call.receiver.removed.update(call.args[:1] or call.receiver.entries)
    return MISSING


def _update(call: Call, scope: Scope) -> Value:
    target = call.receiver
    if not isinstance(target, Mapping):
        is_in_state = isinstance(target, Part) and isinstance(root_of(target)[0], Traced)
        return (
            Part(target, call.args[0]) if is_in_state and call.name == "setdefault" and call.args else MISSING
        )
    if call.name == "setdefault" and len(call.args) == 2:
        if call.args[0] not in target.entries:
            set_entry(target, call.args[0], call.args[1], call.line, scope)
        return target.entries.get(call.args[0], MISSING)
    for source in call.args:
        merge(target, source, surely=scope.block is target.block)
    _set_keywords(target, call, scope)
    return MISSING


def _copy(call: Call, scope: Scope) -> Value:
    if isinstance(call.receiver, (Mapping, Traced)):
        result = Mapping({}, scope.block)
        merge(result, call.receiver)
        return result
    if isinstance(call.receiver, Items):
        return Items(list(call.receiver.items), call.receiver.exact, scope.block)
    return MISSING


def _recase(call: Call, scope: Scope) -> Value:
    is_known = isinstance(call.receiver, str) and not call.args
    return getattr(call.receiver, call.name)() if is_known else MISSING


def _format(call: Call, scope: Scope) -> Value:
    template = call.receiver
    if (
        isinstance(template, str)
        and call.args
        and template.count("{") == template.count("{}") == len(call.args)
    ):
        pieces = zip(template.split("{}"), [*call.args, ""], strict=True)
        return text_of([piece for pair in pieces for piece in pair])
    return MISSING


MODELS: dict[str, Callable[[Call, Scope], Value]] = {
    **dict.fromkeys(BUILDER_METHODS, _build),
    **dict.fromkeys((*TASK_STARTERS, "run_until_complete"), _schedule),
    **dict.fromkeys(("submit", "map"), _submit),
    **dict.fromkeys(("to_thread", "run_sync", "run_in_threadpool"), _to_thread),
    **dict.fromkeys(("Thread", "Timer"), _thread),
    **dict.fromkeys(("closing", "aclosing", "enter_context", "enter_async_context"), _passes_on(0)),
    **dict.fromkeys(("list", "tuple", "set", "sorted", "reversed"), _collect),
    **dict.fromkeys(("zip", "enumerate"), _zip),
    **dict.fromkeys(("items", "keys", "values"), _view),
    **dict.fromkeys(("append", "extend", "insert", "add"), _grow),
    **dict.fromkeys(("pop", "remove", "clear"), _shrink),
    **dict.fromkeys(("update", "setdefault"), _update),
    **dict.fromkeys(("lower", "upper", "capitalize", "title", "strip"), _recase),
    **dict.fromkeys(("__enter__", "__aenter__"), lambda call, scope: call.receiver),
    "cast": _passes_on(1),
    "copy": _copy,
    "dict": _dict,
    "format": _format,
    "get": _get,
    "getattr": _getattr,
    "len": _len,
    "partial": _partial,
    "range": _range,
    "run": _run,
    "run_in_executor": _run_in_executor,
    "super": _super,
}
