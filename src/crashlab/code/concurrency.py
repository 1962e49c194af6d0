"""What threads, pools, tasks and contexts do with the work that they are handed."""

from .blocks import Block, BlockKind
from .call_trace import Call, Coroutine, Step, awaited, makers
from .definitions import Function
from .objects import each
from .scope import Model, Scope
from .values import MISSING, Items, Mapping, Value, members, options

LOOP_RUNNERS = ("run", "run_until_complete")
TASK_STARTERS = ("gather", "create_task", "ensure_future", "as_completed", "wait")


def in_thread(step: Step) -> bool:
    return bool(step.blocks("thread", "bare-thread"))


def starts_task(step: Step) -> bool:
    return step.runner is not None and step.runner.name in TASK_STARTERS


def hand_over(
    call: Call, kind: BlockKind, work: list[Value], kwargs: dict[str, Value], scope: Scope
) -> Value:
    """Run a callable, which `work` gives with its arguments, beyond a thread's or a context's border."""
    if not work:
        return MISSING
    outer = scope.block
    scope.block = Block(kind, call.node, outer, call)
    result = scope.interpreter.call(work[0], work[1:], kwargs, call.node, scope)
    scope.block = outer
    return result


def _pool_kind(pool: Value, scope: Scope) -> BlockKind | None:
    for maker in (maker for option in options(pool) for maker in makers(option)):
        if maker.name in ("ThreadPoolExecutor", "ThreadPool"):
            # An initializer is the usual way to carry the context over.
            return "thread" if "initializer" in maker.kwargs else "bare-thread"
        if maker.name in scope.interpreter.library.context_pools:
            return "thread"
    return None


def _submit(call: Call, scope: Scope) -> Value:
    if kind := _pool_kind(call.receiver, scope):
        if call.name == "submit":
            hand_over(call, kind, call.args, call.kwargs, scope)
        else:
            hand_over(call, kind, [*call.args[:1], *map(each, call.args[1:])], {}, scope)
    return MISSING


def _run_in_executor(call: Call, scope: Scope) -> Value:
    pool = call.argument(0)
    kind = "bare-thread" if pool is None else _pool_kind(pool, scope)
    return hand_over(call, kind or "thread", call.args[1:], {}, scope)


def _to_thread(call: Call, scope: Scope) -> Value:
    if not call.is_from("asyncio", "anyio", "trio"):
        return MISSING
    return hand_over(call, "thread", call.args, call.kwargs, scope)


def _thread(call: Call, scope: Scope) -> Value:
    target = call.argument(1, "target", "function")
    if call.is_from("threading") and target is not MISSING:
        args, kwargs = call.argument(None, "args"), call.argument(None, "kwargs")
        keywords = kwargs.entries if isinstance(kwargs, Mapping) else {}
        hand_over(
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
    return hand_over(call, "context", call.args, call.kwargs, scope) if is_context else _schedule(call, scope)


def _schedule(call: Call, scope: Scope) -> Value:
    if not call.is_from("asyncio", "uvloop") and call.name not in ("create_task", "run_until_complete"):
        return MISSING
    for argument in call.args:
        for work in members(argument):
            step = work.step if isinstance(work, Coroutine) else work
            if isinstance(step, Step) and step.runner is None:
                step.runner = call
    return awaited(call.args[0]) if call.name in LOOP_RUNNERS and call.args else MISSING


CONCURRENCY_MODELS: dict[str, Model] = {
    **dict.fromkeys((*TASK_STARTERS, "run_until_complete"), _schedule),
    **dict.fromkeys(("submit", "map"), _submit),
    **dict.fromkeys(("to_thread", "run_sync"), _to_thread),
    **dict.fromkeys(("Thread", "Timer"), _thread),
    "run": _run,
    "run_in_executor": _run_in_executor,
}
