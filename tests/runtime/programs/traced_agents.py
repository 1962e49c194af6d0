"""The plays under real instrumentations, whose spans the unmodified OTLP exporter sends. No crashlab here."""

import asyncio
import itertools
import time
from contextlib import suppress

import agents
import pydantic_ai
from openinference.instrumentation.langchain import LangChainInstrumentor
from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from plays import FRAMEWORKS, HEALTHY, PLANTED, perform, pydantic

STARTED = time.time_ns()


class Hurrying(SpanProcessor):
    """On a busy machine a turn can take a second, and a loop would then pass for polling."""

    def on_end(self, span):
        span._start_time = STARTED + (span.start_time - STARTED) // 20
        span._end_time = STARTED + (span.end_time - STARTED) // 20


spans = TracerProvider()
spans.add_span_processor(Hurrying())
# Small batches, so that most runs arrive in several requests.
spans.add_span_processor(
    BatchSpanProcessor(OTLPSpanExporter(timeout=60), max_export_batch_size=16, max_queue_size=100_000)
)
trace.set_tracer_provider(spans)
LangChainInstrumentor().instrument()
# This takes the place of the SDK's own exporter, so its tracing can be on.
OpenAIAgentsInstrumentor().instrument(exclusive_processor=True)
agents.set_tracing_disabled(False)
pydantic_ai.Agent.instrument_all()


async def main():
    plays = [*HEALTHY, *PLANTED, *["gives-up"] * 4]
    for framework, play in itertools.product(FRAMEWORKS, plays):
        if (framework, play) != (pydantic, "empty"):
            with suppress(*[Exception] if play == "endless" else []):
                await perform(framework, play)


asyncio.run(main())
spans.force_flush(600_000)
spans.shutdown()
