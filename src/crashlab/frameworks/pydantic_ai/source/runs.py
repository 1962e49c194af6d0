"""What the runs of an agent share, and what they should."""

from collections.abc import Iterator

from crashlab.code.call_trace import Call, Step, ingredients, makers, steps_under
from crashlab.code.definitions import Function, Instance
from crashlab.code.program import Program
from crashlab.code.scene import Scene
from crashlab.code.values import MISSING, Part, options
from crashlab.frameworks.finding import Sighting, finder, involved, on_stack, reached
from crashlab.frameworks.python.facts import CONNECTION_SHARED_ACROSS_THREADS
from crashlab.frameworks.python.source.event_loops import across_loops, loop_runs
from crashlab.frameworks.python.source.threads import sqlite_connections, uses_in_workers

from .. import facts

_DEFAULT_REQUEST_LIMIT = 50


def _runs(program: Program, *names: str) -> list[Call]:
    calls = program.trace.calls(*names or ("run", "run_sync", "run_stream", "run_stream_events", "iter"))
    return [call for call in calls if call.is_from("pydantic_ai") and isinstance(call.receiver, Call)]


@finder(facts.NEW_PYDANTIC_AI_AGENT_PER_LOOP, on_stack)
def new_pydantic_ai_agent_per_loop(program: Program) -> Iterator[Sighting]:
    runs = set(_runs(program))
    if not runs:
        return
    agents: dict[Call, Call] = {}
    for start, steps in loop_runs(program).items():
        inside = set(steps)
        for run in (step for step in steps if isinstance(step, Call) and step in runs):
            made = ingredients(run.receiver, lambda call: call.is_from("pydantic_ai"))
            parts = [part for part in made if isinstance(part, Call) and part.is_from("pydantic_ai")]
            has_client = any(key.endswith(("client", "**")) for part in parts for key in part.kwargs)
            if parts and not has_client and all(part in inside and not part.kept for part in parts):
                agents.setdefault(start, parts[0])
    uses = {next(iter(agents.values())): list(agents)} if agents else {}
    for _, start in across_loops(program, uses, is_global=True):
        text = (
            f"Each {start.name}() here makes a new event loop, "
            f"and the agent that it builds at {agents[start].place} is given no HTTP client"
        )
        yield Sighting(start, text, sure=False, step=start)


@finder(facts.USAGE_SHARED_BETWEEN_RUNS, on_stack)
def usage_shared_between_runs(program: Program) -> Iterator[Sighting]:
    uses: dict[Call, list[Call]] = {}
    for run in _runs(program):
        usage = run.argument(None, "usage")
        if isinstance(usage, Call) and usage.name in ("RunUsage", "Usage"):
            uses.setdefault(usage, []).append(run)
    for usage, run in across_loops(program, uses, is_global=False):
        text = f"This run counts on from earlier ones, in the {usage.name} made at {usage.place}"
        yield Sighting(run, text, sure=False, step=run)


def _allows_more_requests(run: Call) -> bool:
    for limits in options(run.argument(None, "usage_limits")):
        most = limits.argument(None, "request_limit", "**") if isinstance(limits, Call) else MISSING
        if most is not MISSING and not (isinstance(most, int) and most <= _DEFAULT_REQUEST_LIMIT):
            return True
    return False


def _under_wider_limit(sighting: Sighting, scene: Scene) -> bool:
    return on_stack(sighting, scene) and any(run in scene.steps for run in sighting.subjects)


@finder(facts.DELEGATE_SHARES_USAGE_WITHOUT_LIMITS, _under_wider_limit)
def delegate_shares_usage_without_limits(program: Program) -> Iterator[Sighting]:
    runs = _runs(program)
    wider = [run for run in runs if _allows_more_requests(run)]
    if not wider:
        return
    for run in runs:
        usage = run.argument(None, "usage")
        is_shared = isinstance(usage, Part) and usage.key == "usage"
        if is_shared and run.argument(None, "usage_limits", "**") in (MISSING, None):
            text = "This run is given its caller's usage, and not the caller's higher usage_limits"
            yield Sighting(run, text, sure=False, step=run, subjects=wider)


@finder(facts.TEXT_AGENT_WITH_TOOLS_STREAMED, involved)
def text_agent_with_tools_streamed(program: Program) -> Iterator[Sighting]:
    for run in _runs(program, "run_stream", "run_stream_sync"):
        settings = {name: value for call in makers(run) for name, value in call.kwargs.items()}
        has_tools = any(run.receiver in owners for owners in program.tools.values())
        has_tools = has_tools or not settings.keys().isdisjoint(("tools", "toolsets", "mcp_servers"))
        if has_tools and settings.keys().isdisjoint(("output_type", "result_type", "**")):
            text = "This streams an agent that has tools, and takes any text for its output"
            yield Sighting(run, text, sure=False, subjects=[run])


def _sync_tools_with_deps(program: Program) -> Iterator[Step]:
    """The steps of pydantic-ai's synchronous tools, which run in worker threads, given each run's `deps`."""
    for run in program.trace.calls("run", "run_sync", "run_stream"):
        if run.is_from("pydantic_ai") and "deps" in run.kwargs:
            context = Instance(None, {"deps": run.kwargs["deps"]})
            for body, owners in list(program.tools.items()):
                if run.receiver in owners and body.definition and not body.definition.is_async:
                    tool = Function(body.definition, body.name)
                    yield from steps_under(program.interpreter.run_callback(tool, context).steps)


@finder(CONNECTION_SHARED_ACROSS_THREADS, reached)
def connection_in_deps(program: Program) -> Iterator[Sighting]:
    if sqlite_connections(program):
        in_tools = set(_sync_tools_with_deps(program))
        yield from uses_in_workers(program, lambda use, _: use in in_tools)
