"""The routes that a DSN's key opens. They only write, and only to the key's project."""

import asyncio
import base64
import re
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from typing import cast

import msgspec
from prometheus_client import CollectorRegistry, Counter, Histogram
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from crashlab.model import InputError, cleaned
from crashlab.readers.otlp import Signal

from ..store import access
from ..store.access import Grant
from ..store.database import OUTAGES, Database
from . import otlp_replies, protocols
from .events import Event, Receipt, Shipment, TracePart
from .limits import BODY_BYTES, OTLP_BODY_BYTES, RateLimit, TooLarge, decompress, read_body
from .writer import Writer

_SENTRY_KEY = re.compile(r"sentry_key=([^,\s]+)")
# We drop these, and this has the SDK stop sending them. A large attachment would cost its event a 413.
_UNWANTED = {
    "X-Sentry-Rate-Limits": "3600:attachment;log_item;monitor;profile;profile_chunk;session;span;"
    "trace_metric;transaction:project"
}
# Parsing holds the GIL, so threads add no speed, and handing a common event to one costs more than reading
# it. They only keep a big request from holding up the others.
_READ_AT_ONCE_BYTES = 256 << 10
_PARSERS = 2
_Contents = tuple[list[Event], dict[bytes, TracePart]]
_Reader = Callable[[bytes, int], _Contents]
"""Takes a body, and the id of its project."""


class Intake:
    """Checks a request, reads its events, and answers once they are committed."""

    def __init__(
        self, database: Database, writer: Writer, rate_limit: int, metrics: CollectorRegistry
    ) -> None:
        self._database = database
        self._writer = writer
        self._rate = RateLimit(rate_limit)
        self._parsers = ThreadPoolExecutor(_PARSERS, "crashlab-parser")
        # Safe to keep: the writer checks each key again, in the transaction that stores its events.
        self._keys: dict[str, Grant] = {}
        events = Counter("crashlab_events", "Events taken in.", ["route", "outcome"], registry=metrics)
        self._events = cache(events.labels)
        self._refusals = Counter(
            "crashlab_refused_requests", "Ingest requests refused.", ["route", "status"], registry=metrics
        )
        seconds = Histogram(
            "crashlab_ingest_seconds", "Time from a request to its commit.", ["route"], registry=metrics
        )
        self._seconds = cache(seconds.labels)

    def routes(self) -> list[Route]:
        endpoints: dict[str, Callable[[Request], Awaitable[Response]]] = {
            "/api/{project:int}/envelope/": self._envelope,
            "/api/{project:int}/store/": self._store,
            "/api/{project:int}/crashlab/": self._runtime,
            "/v1/traces": partial(self._otlp, "traces"),
            "/v1/logs": partial(self._otlp, "logs"),
            # The variable that points an SDK's spans and logs at us points its metrics here too.
            "/v1/metrics": partial(self._otlp, None),
        }
        return [Route(path, endpoint, methods=["POST"]) for path, endpoint in endpoints.items()]

    async def _envelope(self, request: Request) -> Response:
        return _sentry_reply((await self._take(request, "sentry", _plain(protocols.from_envelope)))[0])

    async def _store(self, request: Request) -> Response:
        return _sentry_reply((await self._take(request, "sentry", _plain(protocols.from_sentry_event)))[0])

    async def _runtime(self, request: Request) -> Response:
        _, receipt = await self._take(request, "crashlab", _plain(protocols.from_runtime))
        return _reply({"guards": receipt.guards})

    async def _otlp(self, signal: Signal | None, request: Request) -> Response:
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        as_json = media_type == "application/json"
        surplus = 0

        def read(body: bytes, project_id: int) -> _Contents:
            nonlocal surplus
            if not as_json and media_type not in (otlp_replies.PROTOBUF, "application/protobuf"):
                raise HTTPException(415, f"Content-Type must be {otlp_replies.PROTOBUF} or application/json.")
            if signal is None:
                return [], {}
            awaits_roots = project_id in self._writer.tracing
            events, traces, surplus = protocols.from_otlp(body, signal, as_json, awaits_roots)
            return events, traces

        try:
            await self._take(request, "otlp", read, OTLP_BODY_BYTES)
        except HTTPException as refusal:
            return otlp_replies.failure(refusal, as_json)
        return otlp_replies.success(signal, surplus, as_json)

    async def _take(
        self, request: Request, route: str, read: _Reader, limit: int = BODY_BYTES
    ) -> tuple[list[Event], Receipt]:
        started = time.perf_counter()
        try:
            events, receipt = await self._commit(request, read, limit)
        except HTTPException as refusal:
            self._refusals.labels(route, refusal.status_code).inc()
            raise
        finally:
            self._seconds(route).observe(time.perf_counter() - started)
        self._events(route, "counted").inc(receipt.fresh)
        self._events(route, "resent").inc(receipt.total - receipt.fresh)
        return events, receipt

    async def _commit(self, request: Request, read: _Reader, limit: int) -> tuple[list[Event], Receipt]:
        try:
            secret = _presented_key(request)
            key = self._keys.get(secret) or await run_in_threadpool(self._look_up, secret)
            project_id = cast(int, key.project_id)
            if request.path_params.get("project", project_id) != project_id:
                raise HTTPException(403, "This key belongs to another project.")
            self._rate.admit(project_id)
            shipment = await self._shipment(request, key, read, limit)
            events = shipment.events
            # A request with no event is free, or a healthy app's spans would use up the room for its crashes.
            self._rate.charge(project_id, len(events) - 1)
            if not events and not shipment.traces:
                return [], Receipt(0, 0, ())
            receipt = await self._writer.commit(shipment)
        except InputError as error:
            raise HTTPException(400, cleaned(str(error))) from error
        except RecursionError:
            raise HTTPException(400, "The JSON nests too deeply.") from None
        except OUTAGES as error:
            raise HTTPException(503, "The database is unavailable.", {"Retry-After": "5"}) from error
        if receipt is None:
            self._keys.pop(secret, None)
            raise _unknown_key()
        if receipt.total > len(events):
            self._rate.charge(project_id, receipt.total - len(events))
        return events, receipt

    async def _shipment(self, request: Request, key: Grant, read: _Reader, limit: int) -> Shipment:
        body, encoding = await read_body(request, limit), request.headers.get("content-encoding", "")
        project_id = cast(int, key.project_id)

        def contents(most_bytes: int) -> _Contents:
            return read(decompress(body, encoding, most_bytes), project_id)

        with suppress(TooLarge):
            return Shipment(key, project_id, *contents(_READ_AT_ONCE_BYTES))
        events, traces = await asyncio.get_running_loop().run_in_executor(self._parsers, contents, limit)
        return Shipment(key, project_id, events, traces, is_large=True)

    def _look_up(self, secret: str) -> Grant:
        with self._database.read() as connection:
            key = access.grant_of(connection, "dsn", secret)
        if key is None:
            raise _unknown_key()
        self._keys[secret] = key
        return key


def _plain(read: Callable[[bytes], list[Event]]) -> _Reader:
    return lambda body, _: (read(body), {})


def _presented_key(request: Request) -> str:
    if found := _SENTRY_KEY.search(request.headers.get("x-sentry-auth", "")):
        return found[1]
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    if found := _SENTRY_KEY.search(credentials):
        return found[1]
    if scheme.lower() == "bearer":
        return credentials.strip()
    if scheme.lower() == "basic":
        # What an HTTP client makes of the key in http://KEY@host.
        try:
            return base64.b64decode(credentials).decode().partition(":")[0]
        except ValueError:
            raise _unknown_key() from None
    if key := request.query_params.get("sentry_key"):
        return key
    raise _unknown_key()


def _unknown_key() -> HTTPException:
    return HTTPException(401, "The DSN's key is missing, unknown or revoked.", {"WWW-Authenticate": "Bearer"})


def _sentry_reply(events: list[Event]) -> Response:
    return _reply({"id": events[0].id} if events else {}, _UNWANTED)


def _reply(document: object, headers: dict[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(document), headers=headers, media_type="application/json")
