"""Event loops and threads: what blocks them, and what must not be shared between them."""

import re
from collections.abc import Iterator
from itertools import pairwise

from ..call_trace import Activation, Call, Step, both_run, ingredients, makers, routes_to, steps_under
from ..library import LOOP_RUNNERS
from ..program import Program
from ..scene import Scene
from ..values import Function, Instance, Items, Value, options
from .kind import Sighting, came_before, fact, in_graph, on_stack, reached, stack_resolved
from .models import chat_model, is_model_call, runs_chat_model

_BLOCKING = re.compile(
    r"time\.sleep|input|os\.system|urllib\.request\.urlopen|subprocess\.(?:run|call|check_call|check_output)"
    r"|(?:requests(?:\.Session)?|httpx(?:\.Client)?)\.(?:get|post|put|patch|delete|head|request)"
    r"|(?:openai\.(?:Azure)?OpenAI|anthropic\.Anthropic)\.[\w.]+\.(?:create|parse)"
)
_BLOCKING_NAMES = (
    *("sleep", "input", "system", "urlopen", "run", "call", "check_call", "check_output", "invoke"),
    *("get", "post", "put", "patch", "delete", "head", "request", "create", "parse", "batch"),
)
_NEAREST_RUNS = 8
_LOOP_BOUND = (
    *("httpx.AsyncClient", "aiohttp.ClientSession", "openai.AsyncOpenAI", "openai.AsyncAzureOpenAI"),
    *("anthropic.AsyncAnthropic", "asyncpg.create_pool", "asyncpg.connect", "motor.AsyncIOMotorClient"),
    *("pymongo.AsyncMongoClient", "psycopg_pool.AsyncConnectionPool", "sqlalchemy.create_async_engine"),
)


def in_thread(step: Step) -> bool:
    return bool(step.blocks("thread", "bare-thread"))


def _is_async(activation: Activation) -> bool:
    return activation.definition is not None and activation.definition.is_async


@fact("blocking-call-in-async-node", in_graph)
def blocking_call_in_async_node(program: Program) -> Iterator[Sighting]:
    if not any(map(_is_async, program.bodies)):
        return
    for call in program.trace.calls(*_BLOCKING_NAMES):
        is_model = call.name in ("invoke", "batch") and runs_chat_model(call)
        if not is_model and not _BLOCKING.fullmatch(call.path):
            continue
        for route in routes_to(call, in_thread):
            body = route[0].activation
            for graph, node in (
                program.bodies.get(body, ()) if _is_async(body) and not in_thread(route[0]) else ()
            ):
                what = f"A chat model's {call.name}" if is_model else call.path
                text = (
                    f"{what}() blocks the event loop, and the async "
                    f"{body.name}() reaches it with no thread between"
                )
                yield Sighting(
                    call,
                    text,
                    {"call": f"{call.name}()", "node": body.name if node.runs_tools else node.name},
                    graph=graph,
                )


def _loop_runs(program: Program) -> dict[Call, list[Step]]:
    """Each call that runs a coroutine on a loop of its own, with all that happens on that loop."""
    starts = [call for call in program.trace.calls(*LOOP_RUNNERS) if _makes_loop(call)]
    return {
        start: program.steps_run_by(step for step in start.activation.steps if step.runner is start)
        for start in starts
    }


def _makes_loop(call: Call) -> bool:
    loop = call.receiver
    if isinstance(loop, Call) and loop.name == "new_event_loop":
        return (
            loop.activation is call.activation
            and loop.blocks("loop") == call.blocks("loop")
            and not loop.kept
        )
    return call.path in ("asyncio.run", "uvloop.run")


def _repeats(program: Program, start: Call, shared: Call | None) -> bool:
    """Whether a loop is made more than once in the life of a shared object. None is as old as the process."""
    makes = (
        {route[0].activation: route[0] for route in routes_to(shared)} if shared and not shared.kept else {}
    )
    for route in routes_to(start, lambda step: step.activation in makes):
        step = route[0]
        around = makes[step.activation].blocks("loop") if step.activation in makes else []
        if any(block not in around for block in step.blocks("loop")):
            return True
        if step.activation in makes:
            continue
        activation = step.activation
        if program.is_callback(activation):
            return True
        runs = activation.definition.activations.values() if activation.definition else ()
        callers = [caller for run in runs for caller in run.callers]
        if any(both_run(first, second) for first, second in pairwise(callers)):
            return True
    return False


def _across_loops(
    program: Program, uses: dict[Call, list[Call]], *, is_global: bool
) -> Iterator[tuple[Call, Call]]:
    for shared, starts in uses.items():
        for index, start in enumerate(starts):
            earlier = [other for other in starts[:index] if other.node is not start.node]
            if any(both_run(other, start) for other in earlier[-_NEAREST_RUNS:]) or _repeats(
                program, start, None if is_global else shared
            ):
                yield shared, start


def _used_by(steps: list[Step]) -> set[Value]:
    """The objects that calls are made on, and those that they were built with."""
    calls = [step for step in steps if isinstance(step, Call)]
    used: list[Value] = [call.receiver for call in calls if not isinstance(call.receiver, Instance)]
    used += [call.argument(0) for call in calls if call.path.startswith("agents.Runner.")]
    return set(ingredients(Items(used), lambda call: True, most=len(used) + 1000))


def _is_made_once(client: Call) -> bool:
    """Whether a client that a coroutine makes is cached for the next, in a global or by a decorator."""
    definition = client.activation.definition
    return client.kept and definition is not None and definition.owner is None


def _shares_a_loop(sighting: Sighting, scene: Scene) -> bool:
    return on_stack(sighting, scene) or not scene.objects.isdisjoint(sighting.subjects)


@fact("client-shared-across-loops", _shares_a_loop)
def client_shared_across_loops(program: Program) -> Iterator[Sighting]:
    clients = program.trace.calls_to(*_LOOP_BOUND)
    clients += [
        call for call in program.trace.calls("Redis", "from_url") if call.path.startswith("redis.asyncio")
    ]
    clients = [call for call in clients if call.managed is None and "poolclass" not in call.kwargs]
    # An engine whose pool is disposed of between loops opens new connections on the next.
    if any("dispose(" in each.text for each in program.interpreter.imports.scopes):
        clients = [call for call in clients if call.name != "create_async_engine"]
    uses: dict[Call, list[Call]] = {}
    for start, steps in _loop_runs(program).items() if clients else ():
        used, inside = _used_by(steps), {step.node for step in steps}
        for client in clients:
            if client in used and (client.node not in inside or _is_made_once(client)):
                uses.setdefault(client, []).append(start)
    for client, start in _across_loops(program, uses, is_global=False):
        text = (
            f"Each {start.name}() here makes a new event loop, "
            f"and all use the {client.path} made at {client.place}"
        )
        yield Sighting(start, text, {"client": client.name}, step=start, subjects=[client])


def _uses_default_client(model: Call | None) -> bool:
    if model is None or {"http_async_client", "**"} & model.kwargs.keys():
        return False
    name = model.argument(0, "model")
    is_openai = isinstance(name, str) and name.startswith(("openai:", "gpt-"))
    return model.is_from("langchain_openai") or (model.name == "init_chat_model" and is_openai)


def _models_known(scene: Scene) -> bool:
    models = [each for each in scene.objects if isinstance(each, Call) and chat_model(each) is each]
    return (
        stack_resolved(scene) and bool(models) and all("http_async_client" in each.kwargs for each in models)
    )


@fact("default-http-client-across-loops", _shares_a_loop, _models_known)
def default_http_client_across_loops(program: Program) -> Iterator[Sighting]:
    awaited = [
        call for call in program.trace.calls("ainvoke", "astream", "abatch") if is_model_call(program, call)
    ]
    first_model: Call | None = None
    starts = []
    for start, steps in _loop_runs(program).items() if awaited else ():
        models = [
            chat_model(call.receiver) for call in set(steps).intersection(awaited) if isinstance(call, Call)
        ]
        if found := sorted(filter(None, filter(_uses_default_client, models)), key=lambda call: call.order):
            first_model = first_model or found[0]
            starts.append((start, found[0]))
    # The client is cached for the process, so it is shared even if each loop makes a model of its own.
    uses = {first_model: [start for start, _ in starts]} if first_model else {}
    for _, start in _across_loops(program, uses, is_global=True):
        model = dict(starts)[start]
        text = (
            f"Each {start.name}() here makes a new event loop, "
            f"and {model.name} at {model.place} has no http_async_client"
        )
        yield Sighting(start, text, {"client": model.name}, step=start, subjects=[model])


def _no_loop_is_set(scene: Scene) -> bool:
    closes = [call for call in scene.program.trace.calls("close") if "loop" in call.path]
    return not any(call.module in scene.modules for call in closes)


@fact("closed-loop-left-current", came_before, _no_loop_is_set)
def closed_loop_left_current(program: Program) -> Iterator[Sighting]:
    trace = program.trace
    settings = trace.calls_to("asyncio.set_event_loop")
    users = [*trace.calls_to("asyncio.get_event_loop"), *trace.calls("run_sync")]
    for close in trace.calls("close"):
        loop = close.receiver
        if not isinstance(loop, Call) or not loop.is_from("asyncio"):
            continue
        is_current = loop.name == "get_event_loop" or any(
            loop in options(call.argument(0)) for call in settings
        )
        is_reset = any(call.activation is close.activation and call.order > close.order for call in settings)
        if is_current and not is_reset and not any(in_thread(route[0]) for route in routes_to(close)):
            entry = close.activation.entry
            later = [call for call in users if call.order > close.order and call.activation.entry == entry]
            text = f"{close.activation.name} closes the thread's current event loop, and sets no other"
            text += f"; {later[0].name}() at {later[0].place} then picks it up" if later else ""
            yield Sighting(close, text, {"function": close.activation.name}, bool(later), step=close)


def _sync_tools_with_deps(program: Program) -> Iterator[Step]:
    """The steps of pydantic-ai's synchronous tools, which run in worker threads, given each run's `deps`."""
    for run in program.trace.calls("run", "run_sync", "run_stream"):
        if run.is_from("pydantic_ai") and "deps" in run.kwargs:
            context = Instance(None, {"deps": run.kwargs["deps"]})
            for body, owners in list(program.tools.items()):
                if run.receiver in owners and body.definition and not body.definition.is_async:
                    tool = Function(body.definition, body.name)
                    yield from steps_under(program.interpreter.run_callback(tool, context).steps)


def _is_in_worker(program: Program, use: Call, made: Call) -> bool:
    """Whether a thread starts between the making of a connection and a use of it."""
    makes = {route[0].activation for route in routes_to(made)}
    for route in routes_to(use, lambda step: step.activation in makes):
        body = route[0].activation
        # Frameworks run synchronous tools and handlers in a pool.
        is_pooled = body in program.tools or body.definition in program.handlers
        if is_pooled and not _is_async(body) and body not in makes:
            return True
        if in_thread(route[0]) and not (made.activation is body and in_thread(made)):
            return True
    return False


@fact("connection-shared-across-threads", reached)
def connection_shared_across_threads(program: Program) -> Iterator[Sighting]:
    opened = program.trace.calls_to("sqlite3.connect")
    connections = {call for call in opened if not {"check_same_thread", "**"} & call.kwargs.keys()}
    if not connections:
        return
    for saver in program.trace.calls_to("langgraph.SqliteSaver"):
        if saver.argument(0, "conn") in connections:
            text = "SqliteSaver writes from a worker thread, and its connection lacks check_same_thread=False"
            yield Sighting(saver, text, step=saver)
    in_tools = set(_sync_tools_with_deps(program))
    for use in program.trace.calls("execute", "executemany", "executescript", "cursor", "commit"):
        made = next((each for each in makers(use.receiver) if each in connections), None)
        if made is not None and (use in in_tools or _is_in_worker(program, use, made)):
            connections.remove(made)
            yield Sighting(
                use, f"This runs in a worker thread, on the connection from {made.place}", step=use
            )


def pydantic_ai_runs(program: Program, *names: str) -> list[Call]:
    calls = program.trace.calls(*names or ("run", "run_sync", "run_stream", "run_stream_events", "iter"))
    return [call for call in calls if call.is_from("pydantic_ai") and isinstance(call.receiver, Call)]


@fact("new-pydantic-ai-agent-per-loop", on_stack)
def new_pydantic_ai_agent_per_loop(program: Program) -> Iterator[Sighting]:
    runs = set(pydantic_ai_runs(program))
    agents: dict[Call, Call] = {}
    for start, steps in _loop_runs(program).items() if runs else ():
        inside = set(steps)
        for run in (step for step in steps if isinstance(step, Call) and step in runs):
            made = ingredients(run.receiver, lambda call: call.is_from("pydantic_ai"))
            parts = [part for part in made if isinstance(part, Call) and part.is_from("pydantic_ai")]
            has_client = any(key.endswith(("client", "**")) for part in parts for key in part.kwargs)
            if parts and not has_client and all(part in inside and not part.kept for part in parts):
                agents.setdefault(start, parts[0])
    uses = {next(iter(agents.values())): list(agents)} if agents else {}
    for _, start in _across_loops(program, uses, is_global=True):
        text = (
            f"Each {start.name}() here makes a new event loop, "
            f"and the agent that it builds at {agents[start].place} is given no HTTP client"
        )
        yield Sighting(start, text, sure=False, step=start)


@fact("usage-shared-between-runs", on_stack)
def usage_shared_between_runs(program: Program) -> Iterator[Sighting]:
    uses: dict[Call, list[Call]] = {}
    for run in pydantic_ai_runs(program):
        usage = run.argument(None, "usage")
        if isinstance(usage, Call) and usage.name in ("RunUsage", "Usage"):
            uses.setdefault(usage, []).append(run)
    for usage, run in _across_loops(program, uses, is_global=False):
        text = f"This run counts on from earlier ones, in the {usage.name} made at {usage.place}"
        yield Sighting(run, text, sure=False, step=run)
