"""Two bugs, reported by the unmodified OTLP exporters as their environment variables direct."""

import os
from contextlib import suppress

from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

spans, logs = TracerProvider(), LoggerProvider()
spans.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter(timeout=60)))
logs.add_log_record_processor(BatchLogRecordProcessor(OTLPLogExporter(timeout=60)))
tracer, log = spans.get_tracer("app"), logs.get_logger("app")


class GraphInterrupt(Exception):
    pass


def call_model():
    with tracer.start_as_current_span("model"):
        raise PermissionError(f"Bad key {os.environ['THE_KEY']}")


# Each of these is recorded three times: by two spans and by a log line.
for _ in range(2):
    with suppress(PermissionError), tracer.start_as_current_span("request"):
        try:
            call_model()
        except PermissionError as error:
            log.emit(body="The request failed", exception=error)
            raise

for _ in range(3):
    try:
        {}["city"]
    except KeyError as error:
        log.emit(body="The tool failed", exception=error)

log.emit(body="No exception here")
with suppress(GraphInterrupt), tracer.start_as_current_span("approval"):
    raise GraphInterrupt("waiting for a person")
logs.shutdown()
