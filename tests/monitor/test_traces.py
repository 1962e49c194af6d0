"""Runs in spans that arrive apart, again, in part or never. Other tests have real instrumentations."""

import itertools
import json
import time
from contextlib import closing

import pytest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status, TracesData

from crashlab.monitor.ingest.events import Occurrence, RunCount
from crashlab.monitor.ingest.open_traces import PATIENCE_SECONDS, OpenTraces
from crashlab.monitor.ingest.protocols import from_otlp
from crashlab.monitor.store import projects, schema
from crashlab.monitor.store.database import Database
from crashlab.runtime.silent.ledger import ToolHistory
from tests.monitor.harness import until

AGENT, REQUEST = b"agent...", b"request."
SECRET = "sk-proj-" + "Ab3dE6gH9jK2mN5pQ8sT1vW4yZ7" * 2
_clock = itertools.count(1)


def span(operation, *, span_id=None, parent=AGENT, raises=None, seconds=0.01, **attributes):
    began = next(_clock) * 10**8
    made = Span(trace_id=b"t" * 16, span_id=span_id or began.to_bytes(8, "big"), parent_span_id=parent)
    made.start_time_unix_nano, made.end_time_unix_nano = began, began + int(seconds * 1e9)
    for key, value in {"operation_name": operation, **attributes}.items():
        made.attributes.add(key=f"gen_ai.{key.replace('_', '.')}").value.string_value = value
    if raises:
        made.status.code = Status.STATUS_CODE_ERROR
        made.status.message = f"Bad key {SECRET}"
        event = made.events.add(name="exception")
        for key, value in {"type": raises, "message": made.status.message}.items():
            event.attributes.add(key=f"exception.{key}").value.string_value = value
    return made


def agent(parent=b"", **options):
    return span("invoke_agent", span_id=AGENT, parent=parent, agent_name="support", **options)


def conversation(turns, model_seconds=0.01, **call):
    call = {"tool_name": "lookup", "tool_call_arguments": "{}", "tool_call_result": "the same"} | call
    spans = [(span("chat", seconds=model_seconds), span("execute_tool", **call)) for _ in range(turns)]
    return [*itertools.chain(*spans), span("chat")]


def body_of(*spans, trace=b"t", resource=()):
    data = TracesData()
    data.resource_spans.add().scope_spans.add().spans.extend(spans)
    for key, value in dict(resource).items():
        data.resource_spans[0].resource.attributes.add(key=key).value.string_value = value
    for each in data.resource_spans[0].scope_spans[0].spans:
        each.trace_id = trace * 16
    return data.SerializeToString()


@pytest.fixture
def send(tmp_path):
    """Gives the count of runs that have ended, and their failures. With no spans, the time runs out."""

    def send(*spans, later=0, listening=3600, **options):
        events, traces, _ = from_otlp(body_of(*spans, **options), "traces", False, True)
        now = time.time() + (later if spans else PATIENCE_SECONDS + 1)
        store = OpenTraces(connection, project_id, ToolHistory(), now)
        events += store.add(traces) if spans else store.close_overdue(listening)
        crashes = [event.crash() for event in events if isinstance(event, Occurrence)]
        runs = sum(event.good + event.failed for event in events if isinstance(event, RunCount))
        return runs, [crash.exception.type if crash.kind == "crash" else crash.kind for crash in crashes]

    with closing(Database.open(tmp_path / "monitor.sqlite")) as database, database.write() as connection:
        project_id = projects.create(connection, "app")
        yield send


def test_a_run_is_judged_once_when_its_trace_ends(send):
    spans = [*conversation(3, raises="KeyError"), agent(parent=REQUEST)]
    for each in spans:
        assert send(each) == (0, [])
    request = Span(span_id=REQUEST)
    assert send(request) == (1, ["tool-errors"])
    assert send(request) == send(spans[1]) == send() == (0, [])


@pytest.mark.parametrize(
    ("options", "kinds"),
    [
        ({}, ["loop"]),
        ({"tool_call_arguments": "__REDACTED__"}, []),
        ({"tool_call_arguments": '{"text": "cut by a limit on attrib'}, []),
        ({"model_seconds": 0.5}, []),
        ({"tool_call_result": '{"tool_call_id": "1", "content": "half an emoji: \\ud83d"}'}, ["loop"]),
    ],
)
def test_calls_repeat_only_if_they_are_seen_whole_and_in_one_conversation(send, options, kinds):
    assert send(*conversation(6, **options), agent()) == (1, kinds)


@pytest.mark.parametrize("is_apart", [False, True])
def test_an_error_that_ends_the_run_is_a_crash_though_only_the_tool_recorded_it(send, is_apart):
    spans, failed = [span("chat"), span("execute_tool", raises="KeyError")], agent()
    failed.status.code = Status.STATUS_CODE_ERROR
    if is_apart:
        assert send(*spans) == (0, [])
        spans = []
    assert send(*spans, failed) == (1, ["KeyError"])


def test_a_trace_without_a_root_is_judged_when_its_time_is_up(send):
    spans = [*conversation(6), agent(parent=REQUEST), span("chat", parent=REQUEST, raises="OSError")]
    assert send(*spans) == (0, [])
    assert send() == (1, ["OSError", "loop"])
    assert send() == (0, [])


def test_of_a_run_that_never_ends_only_the_error_after_its_last_reply_is_a_crash(send):
    assert send(*conversation(1, raises="KeyError"), span("execute_tool", raises="OSError")) == (0, [])
    assert send() == (0, ["OSError"])


def test_the_root_of_a_service_that_a_tool_calls_does_not_end_the_run(send):
    served = Span(span_id=REQUEST, parent_span_id=b"a client", flags=0x300)
    assert send(*conversation(3, raises="KeyError"), served) == (0, [])
    assert send(*conversation(1), agent()) == (1, [])


def slow_run(operation, seconds, *, ticks=0, **attributes):
    """A reply, and then one long span with some short ones inside it."""
    first, slow = span("chat"), span(operation, span_id=b"slow....", seconds=seconds, **attributes)
    inside = [Span(span_id=bytes([tick]) * 8, parent_span_id=slow.span_id) for tick in range(ticks)]
    for tick, each in enumerate(inside, 1):
        each.start_time_unix_nano = each.end_time_unix_nano = slow.start_time_unix_nano + tick * 10**11
    return first, *inside, slow, agent(seconds=seconds)


@pytest.mark.parametrize(
    ("spans", "resource", "kinds"),
    [
        (slow_run("execute_tool", 400, tool_name="lookup"), {}, ["stall"]),
        (slow_run("execute_tool", 400, raises="asyncio.CancelledError"), {}, ["stall"]),
        (slow_run("execute_tool", 400, tool_name="lookup"), {"crashlab.stall_after": "900"}, []),
        (slow_run("execute_tool", 400, tool_name="lookup", ticks=3), {}, []),
        (slow_run("execute_tool", 400, tool_name="ask_human"), {}, []),
        (slow_run("execute_tool", 400, tool_name="lookup")[1:], {}, []),
        (slow_run("chat", 400), {}, []),
        (slow_run("chat", 700), {}, ["stall"]),
        (slow_run("no step of an agent", 700), {}, []),
    ],
)
def test_a_long_silence_inside_a_tool_or_a_model_is_a_stall(send, spans, resource, kinds):
    assert send(*spans, resource=resource) == (1, kinds)


@pytest.mark.parametrize(
    ("tools", "survivor", "listening", "kinds"),
    [
        (["lookup", "hang"], "web-1", 3600, ["stall"]),
        (["lookup", "hang"], "web-2", 3600, []),
        (["lookup", "hang"], "web-1", 500, []),
        (["lookup"], "web-1", 3600, []),
        (["lookup", "ask_for_approval"], "web-1", 3600, []),
    ],
)
def test_a_tool_call_that_never_ends_is_a_stall_if_its_process_lives_on(
    send, tools, survivor, listening, kinds
):
    messages = json.dumps([{"parts": [{"type": "tool_call", "name": name} for name in tools]}])
    spans = span("chat", output_messages=messages), span("execute_tool", tool_name="lookup")
    send(*spans, resource={"service.instance.id": "web-1"})
    send(span("chat"), trace=b"o", resource={"service.instance.id": survivor}, later=400)
    assert send(listening=listening) == (len(kinds), kinds)


def test_spans_that_are_each_other_s_parents_do_no_harm(send):
    assert send(span("chat", span_id=REQUEST), agent(parent=REQUEST), Span(span_id=b"the root"))[1] == []
    assert send()[1] == []


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_kill_9_loses_no_exception_that_waits_for_the_end_of_its_run(launch, request, database):
    url = request.getfixturevalue("postgres_url") if database == "postgresql" else None
    project = launch("serve", database_url=url).ready().project()
    parts = schema.trace_parts

    def post(trace, *spans):
        body = body_of(*spans, trace=trace)
        project.post("/v1/traces", body, Content_Type="application/x-protobuf").raise_for_status()

    for trace, error in {b"s": "Survived", b"f": "Fatal", b"k": "AppWasKilled"}.items():
        post(trace, span("chat"), span("execute_tool", raises=error))
    assert project.groups() == []
    project.server.kill()
    stored = "".join(row.document for row in project.server.sql(parts.select()))
    assert "Bad key" in stored and SECRET not in stored
    quiet = parts.update().where(parts.c.trace == b"k" * 16)
    project.server.sql(quiet.values(at=time.time() - PATIENCE_SECONDS))

    project.server = launch("serve", database_url=url).ready()
    until(project.groups)
    failed = agent(parent=REQUEST)
    failed.status.code = Status.STATUS_CODE_ERROR
    post(b"s", span("chat"), agent())
    post(b"f", failed)
    for _ in range(2):
        post(b"f", Span(span_id=REQUEST))
    groups = {group["title"].partition(":")[0]: group["count"] for group in project.groups()}
    assert groups == {"AppWasKilled": 1, "Fatal": 1}
    assert [(each["total"], each["failed"]) for each in project.summary()["runs"]] == [(2, 1)]
    assert "Traceback" not in project.server.output
