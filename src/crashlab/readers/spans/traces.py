"""Putting traces together from requests. A span is sent when it ends, so a run's own comes last."""

import threading
import time
from collections import OrderedDict
from collections.abc import Iterator

from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.trace.v1.trace_pb2 import ResourceSpans, Span, SpanFlags, TracesData

from crashlab.runtime.silent.failures import Subject
from crashlab.runtime.silent.ledger import ToolHistory

from ..otlp import tags_of
from .conventions import Step, step_of
from .verdicts import Verdict, root_of, runs_in

_MARKS = (b"gen_ai.operation.name", b"openinference.span.kind")
_MOST_SPANS = 50_000
_MOST_SPANS_OF_TRACE = 5000
_BYTES_OF_SPAN = 500
_PATIENCE_SECONDS = 600
_NOBODY = Subject("", "", "")


class _Trace:
    def __init__(self) -> None:
        self.steps: dict[bytes, Step] = {}
        self.held: dict[bytes, ResourceSpans] = {}
        """The exceptions of inner spans, which are crashes only if the run does not survive them."""
        self.verdicts: dict[bytes, Verdict] = {}
        self.tags: dict[str, str] = {}
        self.flawed_text: str | None = None
        self.heard_at = 0.0
        self.weight = 0
        self.overflowed = False


class Traces:
    """The traces of one project that are under way, and those that an exporter may yet send again."""

    def __init__(self) -> None:
        self._traces: OrderedDict[bytes, _Trace] = OrderedDict()
        self._weight = 0
        self._history = ToolHistory()
        self._lock = threading.Lock()

    def take(self, data: TracesData | LogsData, body: bytes) -> list[Verdict]:
        """The verdicts on the runs that have now ended. `body` is the request that held these spans.

        Exceptions that a run may survive are taken out of `data`, and put back once it has not.
        """
        has_agents = any(mark in body for mark in _MARKS)
        if not isinstance(data, TracesData) or not (has_agents or self._traces):
            return []
        with self._lock:
            ended: dict[bytes, tuple[_Trace, set[bytes | None]]] = {}
            for source in data.resource_spans:
                spans = [span for scope in source.scope_spans for span in scope.spans]
                tags = tags_of(source.resource)
                for span in sorted(spans, key=lambda span: span.end_time_unix_nano):
                    if (has_agents or span.trace_id in self._traces) and self._add(span, source, tags):
                        _, roots = ended.setdefault(span.trace_id, (self._traces[span.trace_id], set()))
                        roots.add(span.span_id)
            verdicts: list[Verdict] = []
            for trace_id, (trace, roots) in [*ended.items(), *self._given_up()]:
                verdicts += self._judge(trace_id, trace, roots, data)
            return verdicts

    def _add(self, span: Span, source: ResourceSpans, tags: dict[str, str]) -> bool:
        """Whether the span is a root of a trace with an agent in it."""
        trace = self._traces.get(span.trace_id)
        step = step_of(span, trace.flawed_text if trace else None)
        # Whatever ends before a trace's first agent span is above none of them.
        if not span.trace_id or (trace is None and not step.role):
            return False
        trace = self._traces.setdefault(span.trace_id, trace or _Trace())
        self._traces.move_to_end(span.trace_id)
        trace.heard_at, trace.tags = time.monotonic(), tags
        if step.reply is not None:
            trace.flawed_text = step.reply.text if step.reply.flaw(_NOBODY) else None
            step.reply = step.reply._replace(text=step.reply.text and "...")
        is_root = not span.parent_span_id or bool(span.flags & SpanFlags.SPAN_FLAGS_CONTEXT_IS_REMOTE_MASK)
        is_new = span.span_id not in trace.steps
        if is_new and len(trace.steps) >= _MOST_SPANS_OF_TRACE and not is_root:
            trace.overflowed = True
            return False
        if is_root:
            step.parent = b""
        trace.steps[span.span_id] = step
        weight = int(is_new)
        is_inner = not is_root and (step.role in ("model", "tool") or step.node)
        if (
            is_new
            and is_inner
            and step.has_exception
            and not step.paused
            and root_of(span.span_id, trace.steps) is None
        ):
            held = trace.held[span.span_id] = ResourceSpans(resource=source.resource)
            held.scope_spans.add().spans.add(
                trace_id=span.trace_id, end_time_unix_nano=span.end_time_unix_nano, events=span.events
            )
            weight += held.ByteSize() // _BYTES_OF_SPAN
        if span.span_id in trace.held:
            del span.events[:]
        trace.weight += weight
        self._weight += weight
        return is_root

    def _given_up(self) -> Iterator[tuple[bytes, tuple[_Trace, set[bytes | None]]]]:
        """Forget the oldest traces. What is left to judge of each is the part whose root never came."""
        while self._traces:
            trace_id, trace = next(iter(self._traces.items()))
            if self._weight <= _MOST_SPANS and time.monotonic() - trace.heard_at < _PATIENCE_SECONDS:
                return
            del self._traces[trace_id]
            self._weight -= trace.weight
            yield trace_id, (trace, {None})

    def _judge(
        self, trace_id: bytes, trace: _Trace, roots: set[bytes | None], data: TracesData
    ) -> Iterator[Verdict]:
        """A service that a tool calls has a root of its own in the trace, which ends only its own part."""
        steps = {at: step for at, step in trace.steps.items() if root_of(at, trace.steps) in roots}
        runs = runs_in(steps, is_whole=None not in roots)
        owners = {span_id: run for run in runs.values() for span_id in run.members}
        for span_id, held in trace.held.items():
            if span_id in steps and not (span_id in owners and owners[span_id].survived(steps[span_id])):
                data.resource_spans.append(held)
        for span_id, run in runs.items():
            if run.is_paused:
                continue
            if span_id not in trace.verdicts:
                # The spans that were left out may be those in which all came right.
                failures = () if trace.overflowed else tuple(run.failures(self._history))
                failed = bool(failures) or run.error is not None
                run_id = (trace_id + span_id).hex()
                trace.verdicts[span_id] = Verdict(
                    run_id, run.name, run.top.ended, failed, failures, trace.tags
                )
            yield trace.verdicts[span_id]
