"""From the body of a request to its events, for each protocol."""

import time
import uuid
from collections.abc import Callable
from functools import lru_cache
from itertools import islice
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from crashlab.frameworks.recordings import read_recording
from crashlab.model import Crash, InputError, cleaned
from crashlab.readers import otlp, sentry
from crashlab.readers.fingerprint import is_runaway
from crashlab.readers.recording.event import environment_of, parse, variant_of
from crashlab.readers.recording.shapes import with_shapes
from crashlab.readers.spans import Piece, take_pieces, tells_of_agents

from .agent_runs import CountedRuns, from_counts
from .events import Event, GuardAction, Heartbeat, Held, Occurrence, TracePart, evidence_rank, our_time
from .limits import EVENTS_IN_REQUEST, check_count, check_nesting

_RUNTIME_VERSION = 1
_RUNTIME_TAGS = ("release", "environment", "instance")
_REMEMBERED = 20_000
_Name = Annotated[str, Meta(min_length=1, max_length=300)]

# The fingerprint of a crash is taken after its secrets are removed, which is the costly step. A likeness
# needs no redaction, so with this a crash that we have met before is counted without it.
_fingerprints: dict[str, str] = {}


class _RuntimeEvent(Struct):
    id: _Name
    time: float
    kind: str


class _RuntimeHeartbeat(Struct):
    instance: _Name
    interval: Annotated[float, Meta(gt=0, le=7 * 86400)]
    stopping: bool = False
    runs: CountedRuns | None = None


class _RuntimeGuard(Struct):
    guard: _Name
    count: Annotated[int, Meta(ge=0, le=1 << 40)] = 1


def from_envelope(body: bytes) -> list[Event]:
    header = sentry.envelope_header(body)
    payloads = list(islice(sentry.event_payloads(body), EVENTS_IN_REQUEST + 1))
    check_count(len(payloads))
    if len(payloads) > 1:
        header = msgspec.structs.replace(header, event_id=None)
    return [event for payload in payloads for event in from_sentry_event(payload, header)]


def from_sentry_event(payload: bytes, header: sentry.EnvelopeHeader | None = None) -> list[Event]:
    # Most of an event is skipped unread, by a decoder that guards its own stack. A check of the nesting
    # would take longer than all the rest.
    event = sentry.SentryEvent(payload, header)
    if event.likeness is None:
        return []
    return [
        _occurrence(
            event, event.likeness, "sentry", our_time(event.at, event.sent_at), packages=event.has_packages
        )
    ]


def from_otlp(
    body: bytes, signal: otlp.Signal, as_json: bool, awaits_roots: bool
) -> tuple[list[Event], dict[bytes, TracePart], int]:
    """The crashes, the parts of traces, and how many more exceptions there were than a request may hold.

    `awaits_roots` says that spans which are no agent's may end a trace of an earlier request.
    """
    if as_json:
        check_nesting(body)
    data = otlp.parse_export(body, signal, as_json=as_json)
    has_runs = awaits_roots or tells_of_agents(body)
    pieces = take_pieces(data) if has_runs and isinstance(data, TracesData) else []
    found = otlp.exceptions_in(data)
    events: list[Event] = []
    for one in found[:EVENTS_IN_REQUEST]:
        events.append(_occurrence(one, one.likeness, "otlp", our_time(one.at), packages=False))
    room, surplus = EVENTS_IN_REQUEST - len(events), len(found) - len(events)
    for piece in pieces:
        for undecided in piece.undecided.values():
            surplus += len(undecided[room:])
            del undecided[room:]
            room -= len(undecided)
    return events, {piece.trace_id: _part(piece) for piece in pieces}, surplus


def _part(piece: Piece) -> TracePart:
    held = {span_id: list(map(_held, found)) for span_id, found in piece.undecided.items()}
    return TracePart(piece.steps, held, _without_secrets(tuple(piece.tags.items())))


def _held(found: otlp.OtlpException) -> Held:
    rank = evidence_rank(python=bool(found.python), packages=False)
    tags = _without_secrets(tuple(found.tags.items()))
    return Held(found.id, our_time(found.at), rank, tags, found.crash(), found.variant)


@lru_cache(maxsize=64)
def _without_secrets(tags: tuple[tuple[str, str], ...]) -> dict[str, str]:
    return {name: cleaned(value)[:200] for name, value in tags}


def from_runtime(body: bytes) -> list[Event]:
    check_nesting(body)
    try:
        document = msgspec.json.decode(body, type=dict[str, Any])
        if document.get("version") != _RUNTIME_VERSION:
            raise InputError(
                f"This server reads version {_RUNTIME_VERSION} of crashlab's events, and this is not one.",
                "Upgrade crashlab on the server.",
            )
        event = msgspec.convert(document, _RuntimeEvent)
        at = min(event.time, time.time())
        tags = {name: value for name in _RUNTIME_TAGS if isinstance(value := document.get(name), str)}
        if event.kind == "heartbeat":
            beat = msgspec.convert(document, _RuntimeHeartbeat)
            instance, installed = cleaned(beat.instance), environment_of(parse(document))
            sign = Heartbeat(event.id, event.time, instance, beat.interval, beat.stopping, tags, installed)
            return [sign, *from_counts(beat.runs, at, sign.deployment)]
        if event.kind == "guard":
            action = msgspec.convert(document, _RuntimeGuard)
            return [GuardAction(event.id, at, cleaned(action.guard), action.count)]
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(f"The event is not valid: {error}.", "Send it with crashlab.init(dsn).") from error
    if event.kind != "crash":
        raise InputError(
            "The event's kind is not crash, heartbeat or guard.", "Upgrade crashlab on the server."
        )
    # Most events only add to a count, and their shapes are never needed.
    shapes = document.pop("shapes", None)
    crash = read_recording(document)
    known = crash.environment
    rank = evidence_rank(
        python=bool(known.python), packages=bool(known.packages), recording=True, facts=len(crash.facts)
    )
    return [
        Occurrence(
            id=event.id,
            at=at,
            route="crashlab",
            fingerprint=crash.fingerprint,
            rank=rank,
            tags=tags,
            crash=_once(lambda: with_shapes(crash, shapes)),
            lists_packages=bool(known.packages),
            variant=variant_of(parse(document)) if is_runaway(crash.exception.type) else "",
        )
    ]


def _occurrence(
    event: sentry.SentryEvent | otlp.OtlpException, likeness: str, route: str, at: float, *, packages: bool
) -> Occurrence:
    crash = _once(event.crash)
    known = _fingerprints.get(likeness)
    if known is None:
        if len(_fingerprints) >= _REMEMBERED:
            _fingerprints.clear()
        known = _fingerprints[likeness] = crash().fingerprint
    event_id = event.id or uuid.uuid4().hex
    return Occurrence(
        id=event_id,
        at=at,
        route=route,
        fingerprint=known,
        rank=evidence_rank(python=bool(event.python), packages=packages),
        tags=event.tags,
        crash=crash,
        lists_packages=packages,
        variant=event.variant,
    )


def _once(build: Callable[[], Crash]) -> Callable[[], Crash]:
    """`functools.cache` takes many times as long to set up, and most crashes are never built."""
    built: list[Crash] = []

    def crash() -> Crash:
        if not built:
            built.append(build())
        return built[0]

    return crash
