"""From the body of a request to its events, for each protocol."""

import time
import uuid
from functools import cache
from itertools import islice
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from crashlab.frameworks.recordings import read_recording
from crashlab.model import InputError, cleaned
from crashlab.readers import otlp, sentry
from crashlab.readers.fingerprint import is_runaway
from crashlab.readers.recording.event import environment_of, parse, variant_of
from crashlab.readers.recording.shapes import with_shapes
from crashlab.readers.spans import Traces

from ..store.schema import DAY
from .agent_runs import CountedRuns, from_counts, from_verdicts
from .events import Event, GuardAction, Heartbeat, Occurrence, evidence_rank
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
    check_nesting(payload)
    event = sentry.SentryEvent(payload, header)
    if event.likeness is None:
        return []
    return [
        _occurrence(
            event, event.likeness, "sentry", _when(event.at, event.sent_at), packages=event.has_packages
        )
    ]


def from_otlp(body: bytes, signal: otlp.Signal, as_json: bool, traces: Traces) -> tuple[list[Event], int]:
    """The events, and how many more there were than a request may hold."""
    if as_json:
        check_nesting(body)
    data = otlp.parse_export(body, signal, as_json=as_json)
    verdicts = traces.take(data, body)
    found = otlp.exceptions_in(data)
    events: list[Event] = []
    for one in found[:EVENTS_IN_REQUEST]:
        events.append(_occurrence(one, one.likeness, "otlp", _when(one.at), packages=False))
    return [*events, *from_verdicts(verdicts, _when)], len(found) - len(events)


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
            return [sign, *from_counts(beat.runs, at, tags.get("environment", ""))]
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
            crash=cache(lambda: with_shapes(crash, shapes)),
            lists_packages=bool(known.packages),
            variant=variant_of(parse(document)) if is_runaway(crash.exception.type) else "",
        )
    ]


def _when(at: float, sent_at: float = 0) -> float:
    """The time of a crash by our clock, from its times by the app's."""
    now = time.time()
    if at and sent_at:
        return now - max(sent_at - at, 0)
    # A collector's queue can hold a crash until after its fix. Far beyond that, the app's clock is wrong.
    return at if now - DAY < at < now else now


def _occurrence(
    event: sentry.SentryEvent | otlp.OtlpException, likeness: str, route: str, at: float, *, packages: bool
) -> Occurrence:
    crash = cache(event.crash)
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
