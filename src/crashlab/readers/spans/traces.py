"""The part of each trace that a request holds. A span is sent when it ends, so a run's own comes last."""

from collections import OrderedDict

from msgspec import Struct, field
from opentelemetry.proto.trace.v1.trace_pb2 import ResourceSpans, Span, SpanFlags, TracesData

from crashlab.runtime.silent.failures import Subject

from ..otlp import TRACE_ID_BYTES, OtlpException, exceptions_in, tags_of
from .conventions import Step, step_of
from .verdicts import Trace

_MARKS = (b"gen_ai.operation.name", b"openinference.span.kind")
_MOST_FLAWED = 1000
_NOBODY = Subject("", "", "")

# By trace. What a model said is never stored, so this is the one thing that only this process knows.
_flawed_texts: OrderedDict[bytes, str] = OrderedDict()


class Piece(Struct):
    """`undecided` has the exceptions of inner spans, which are crashes unless the run survives them."""

    trace_id: bytes
    tags: dict[str, str]
    steps: dict[bytes, Step] = field(default_factory=dict)
    undecided: dict[bytes, list[OtlpException]] = field(default_factory=dict)


def tells_of_agents(body: bytes) -> bool:
    return any(mark in body for mark in _MARKS)


def take_pieces(data: TracesData) -> list[Piece]:
    """Leaves in `data` only the exceptions that are known to be crashes."""
    pieces: dict[bytes, Piece] = {}
    raisers: dict[bytes, list[tuple[Span, ResourceSpans]]] = {}
    for source in data.resource_spans:
        spans = [span for scope in source.scope_spans for span in scope.spans]
        tags = tags_of(source.resource)
        for span in sorted(spans, key=lambda span: span.end_time_unix_nano):
            if len(span.trace_id) != TRACE_ID_BYTES:
                continue
            piece = pieces.setdefault(span.trace_id, Piece(span.trace_id, tags))
            step = piece.steps[span.span_id] = _step(span)
            is_inner = step.parent and (step.role in ("model", "tool") or step.node)
            if is_inner and step.has_exception and not step.paused:
                raisers.setdefault(span.trace_id, []).append((span, source))
    for trace_id, raised in raisers.items():
        _take_exceptions(pieces[trace_id], raised)
    return list(pieces.values())


def _step(span: Span) -> Step:
    step = step_of(span, _flawed_texts.get(span.trace_id))
    if span.flags & SpanFlags.SPAN_FLAGS_CONTEXT_IS_REMOTE_MASK:
        step.parent = b""
    if (reply := step.reply) is not None:
        _flawed_texts.pop(span.trace_id, None)
        if reply.text and reply.flaw(_NOBODY):
            _flawed_texts[span.trace_id] = reply.text
            if len(_flawed_texts) > _MOST_FLAWED:
                _flawed_texts.popitem(last=False)
        step.reply = reply._replace(text=reply.text and "...")
    return step


def _take_exceptions(piece: Piece, raised: list[tuple[Span, ResourceSpans]]) -> None:
    trace = Trace(piece.steps, is_over=False)
    for span, source in raised:
        if span.span_id not in trace.ended:
            alone = TracesData()
            alone.resource_spans.add(resource=source.resource).scope_spans.add().spans.append(span)
            piece.undecided[span.span_id] = exceptions_in(alone)
        if not trace.crashed_in(span.span_id):
            del span.events[:]
