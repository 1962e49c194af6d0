"""Runs in spans that arrive apart, again, in part or never. tests/monitor has real instrumentations."""

import itertools

import pytest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status, TracesData

from crashlab.readers.otlp import exceptions_in
from crashlab.readers.spans import Traces, traces

AGENT, REQUEST = b"agent...", b"request."
_clock = itertools.count(1)


def span(operation, *, span_id=None, parent=AGENT, raises=None, seconds=0.01, **attributes):
    began = next(_clock) * 10**8
    made = Span(trace_id=b"t" * 16, span_id=span_id or began.to_bytes(8, "big"), parent_span_id=parent)
    made.start_time_unix_nano, made.end_time_unix_nano = began, began + int(seconds * 1e9)
    for key, value in {"operation_name": operation, **attributes}.items():
        made.attributes.add(key=f"gen_ai.{key.replace('_', '.')}").value.string_value = value
    if raises:
        made.status.code = Status.STATUS_CODE_ERROR
        made.events.add(name="exception").attributes.add(key="exception.type").value.string_value = raises
    return made


def agent(parent=b"", **options):
    return span("invoke_agent", span_id=AGENT, parent=parent, agent_name="support", **options)


def conversation(turns, model_seconds=0.01, **call):
    call = {"tool_name": "lookup", "tool_call_arguments": "{}", "tool_call_result": "the same"} | call
    spans = [(span("chat", seconds=model_seconds), span("execute_tool", **call)) for _ in range(turns)]
    return [*itertools.chain(*spans), span("chat")]


def send(store, *spans):
    """The kinds of failure in each run that has ended, and the crashes."""
    data = TracesData()
    data.resource_spans.add().scope_spans.add().spans.extend(spans)
    verdicts = store.take(data, data.SerializeToString())
    kinds = [[failure.kind for failure in verdict.failures] for verdict in verdicts]
    return kinds, [found.type for found in exceptions_in(data)]


def test_a_run_is_judged_when_its_trace_ends_and_alike_when_that_is_sent_again():
    store = Traces()
    for each in [*conversation(3, raises="KeyError"), agent(parent=REQUEST)]:
        assert send(store, each) == ([], [])
    request = Span(trace_id=b"t" * 16, span_id=REQUEST)
    assert send(store, request) == send(store, request) == ([["tool-errors"]], [])


@pytest.mark.parametrize(
    ("options", "kinds"),
    [
        ({}, ["loop"]),
        ({"tool_call_arguments": "__REDACTED__"}, []),
        ({"tool_call_arguments": '{"text": "cut by a limit on attrib'}, []),
        ({"model_seconds": 0.5}, []),
    ],
)
def test_calls_repeat_only_if_they_are_seen_whole_and_in_one_conversation(options, kinds):
    assert send(Traces(), *conversation(6, **options), agent()) == ([kinds], [])


def test_an_error_that_ends_the_run_is_a_crash_though_only_the_tool_recorded_it():
    store, failed = Traces(), agent()
    assert send(store, span("chat"), span("execute_tool", raises="KeyError")) == ([], [])
    failed.status.code = Status.STATUS_CODE_ERROR
    assert send(store, failed) == ([[]], ["KeyError"])


def test_a_trace_without_a_root_is_judged_when_it_is_forgotten(monkeypatch):
    store = Traces()
    assert send(
        store, *conversation(6), agent(parent=REQUEST), span("chat", parent=REQUEST, raises="OSError")
    ) == ([], [])
    monkeypatch.setattr(traces, "_MOST_SPANS", 5)
    assert send(store) == ([["loop"]], ["OSError"])
    assert send(store) == ([], [])


def test_the_root_of_a_service_that_a_tool_calls_does_not_end_the_run():
    store = Traces()
    served = Span(trace_id=b"t" * 16, span_id=REQUEST, parent_span_id=b"a client", flags=0x300)
    assert send(store, *conversation(3, raises="KeyError"), served) == ([], [])
    assert send(store, *conversation(1), agent()) == ([[]], [])


def test_spans_that_are_each_other_s_parents_do_no_harm():
    one, other = span("chat", span_id=REQUEST), agent(parent=REQUEST)
    assert send(Traces(), one, other, Span(trace_id=b"t" * 16, span_id=b"the root"))[1] == []
