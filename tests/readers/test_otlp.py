import json
import traceback
from asyncio import CancelledError
from contextlib import suppress

import pytest
from google.protobuf.json_format import MessageToDict
from langchain_core.tracers.core import _TracerCore
from langgraph.errors import GraphDrained, GraphInterrupt
from opentelemetry.exporter.otlp.proto.common.log_encoder import encode_logs
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.logs import SeverityNumber
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import InMemoryLogRecordExporter, SimpleLogRecordProcessor
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanLimits, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from crashlab.readers import syntax
from crashlab.readers.otlp import read_export


def export(work, limits=None, **resource):
    spans = InMemorySpanExporter()
    provider = TracerProvider(resource=Resource(resource), span_limits=limits, shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(spans))
    tracer = provider.get_tracer("test")
    with suppress(ValueError), tracer.start_as_current_span("request"):
        work(tracer)
    return encode_spans(spans.get_finished_spans())


def in_spans(work, limits=None):
    return read_export(export(work, limits).SerializeToString(), "traces")


def in_log(**record):
    logs, provider = InMemoryLogRecordExporter(), LoggerProvider(shutdown_on_exit=False)
    provider.add_log_record_processor(SimpleLogRecordProcessor(logs))
    provider.get_logger("test").emit(**record)
    return read_export(encode_logs(logs.get_finished_logs()).SerializeToString(), "logs")


def recording(*errors, **attributes):
    def work(tracer):
        for error in errors:
            with tracer.start_as_current_span("step") as span:
                span.record_exception(
                    error, {f"exception.{name}": value for name, value in attributes.items()}
                )

    return work


def raised(error):
    try:
        raise error
    except BaseException:
        return error


def printed(error):
    return "".join(traceback.format_exception(error))


def as_langsmith_records(error):
    return Exception(_TracerCore._get_stacktrace(error))


def agent(tracer):
    tool(tracer)


def tool(tracer):
    with tracer.start_as_current_span("tool"):
        raise ValueError("no such city")


def test_an_exception_in_nested_spans_is_read_once_with_its_longest_stack():
    runtime = {"process.runtime.name": "cpython", "process.runtime.version": "3.10.4", "service.version": "7"}
    [found] = read_export(export(agent, **runtime).SerializeToString(), "traces")
    crash = found.crash()
    assert [frame.function for frame in crash.stack()][-3:] == ["export", "agent", "tool"]
    assert (crash.environment.python.value, found.tags) == ("3.10.4", {"release": "7"})


def test_two_places_that_fail_alike_in_one_trace_are_two():
    def both(tracer):
        with suppress(ValueError):
            tool(tracer)
        raise ValueError("no such city")

    assert len(in_spans(both)) == 2


def test_json_with_hex_ids_gives_the_same_event_as_protobuf():
    request = export(tool)
    document = MessageToDict(request)
    listed = document["resourceSpans"][0]["scopeSpans"][0]["spans"]
    for span, original in zip(listed, request.resource_spans[0].scope_spans[0].spans, strict=True):
        span.update(traceId=original.trace_id.hex(), spanId=original.span_id.hex(), parentSpanId="")
    as_json = read_export(json.dumps(document).encode(), "traces", as_json=True)
    assert as_json == read_export(request.SerializeToString(), "traces") != []


@pytest.mark.parametrize("form", [lambda error: error, as_langsmith_records], ids=["itself", "LangSmith"])
@pytest.mark.parametrize("error", [GraphInterrupt(), GraphDrained(), GeneratorExit(), CancelledError()])
def test_control_flow_in_a_span_is_no_crash(error, form):
    assert in_spans(recording(form(raised(error)))) == []


def test_an_interrupt_is_a_crash_in_the_apps_log_but_not_in_a_tracers_event():
    error = raised(GraphInterrupt())
    assert len(in_log(exception=error)) == 1
    assert in_log(exception=error, event_name="gen_ai.client.operation.exception") == []


def test_langsmiths_records_of_a_node_and_its_graph_are_one_crash():
    error = raised(KeyError("city"))
    node = as_langsmith_records(error)
    error.__notes__ = ["During task with name 'model' and id '1'"]
    [found] = in_spans(recording(node, as_langsmith_records(error)))
    assert found.crash().exception.headline == "KeyError: 'city'"


def test_a_span_and_each_form_of_a_log_line_are_the_same_event():
    error, logged = raised(KeyError("city")), []
    text = printed(error)
    # The handler for the logging module gives the exception's first argument for its message.
    bridged = {"exception.type": "KeyError", "exception.message": "city", "exception.stacktrace": text}

    def work(tracer):
        recording(error)(tracer)
        logged.extend(in_log(attributes=bridged))
        logged.extend(in_log(body=f"It failed\n{text}"))
        logged.extend(in_log(body={"event": "It failed", "exception": text}))
        logged.extend(in_log(body="It failed", attributes={"exception": text}))

    [spanned] = in_spans(work)
    assert [(each.id, each.crash()) for each in logged] == [(spanned.id, spanned.crash())] * 4


def test_two_logged_errors_from_one_line_of_one_trace_are_two():
    logged = []
    in_spans(lambda _: [logged.extend(in_log(body=printed(raised(KeyError(key))))) for key in "ab"])
    assert len({each.id for each in logged}) == 2


def test_a_debug_record_and_a_lone_header_are_no_crashes():
    error = raised(TimeoutError("retrying"))
    assert in_log(exception=error, severity_number=SeverityNumber.DEBUG) == []
    assert len(in_log(exception=error, severity_number=SeverityNumber.WARN)) == 1
    assert in_log(body="Traceback (most recent call last):") == []


def test_a_stack_that_a_length_limit_cut_keeps_its_error():
    error = raised(ValueError("no such city"))
    limits = SpanLimits(max_attribute_length=printed(error).index("raise error"))
    [found] = in_spans(recording(error), limits)
    crash = found.crash().exception
    assert (crash.headline, len(crash.frames), crash.gapless) == ("ValueError: no such city", 1, False)


def chain_of(length):
    error = raised(ValueError("no such city"))
    return f"\n{syntax.CAUSE}\n\n".join([printed(error)] * length)


@pytest.mark.parametrize("stacktrace", ["NoneType: None\n", chain_of(300)], ids=["none", "past a limit"])
def test_a_stack_of_no_use_leaves_the_type_and_the_message(stacktrace):
    [found] = in_spans(recording(ValueError("no such city"), stacktrace=stacktrace))
    assert found.crash().exception.headline == "ValueError: no such city"


def test_an_invalid_id_or_a_lone_surrogate_does_not_cost_a_json_request():
    body = {"stringValue": printed(raised(ValueError("cut at \ud83d")))}
    records = [
        {"traceId": trace, "timeUnixNano": str(second * 10**9), "body": body}
        for second, trace in enumerate(["not hex", None, "ab", "ab"], 1)
    ]
    document = json.dumps({"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]})
    assert [each.at for each in read_export(document.encode(), "logs", as_json=True)] == [1, 2, 3, 4]
    assert read_export(b"", "logs", as_json=True) == []
