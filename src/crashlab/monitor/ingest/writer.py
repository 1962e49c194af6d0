"""Group commit: the requests that arrive during one transaction share the next, and its wait for the disk."""

import asyncio
import hashlib
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from itertools import accumulate

import sqlalchemy as sa
from starlette.exceptions import HTTPException

from ..jobs import Jobs
from ..settings import Settings
from ..store import access, projects, runs, schema
from ..store.database import OUTAGES, upsert
from .deployments import Noted, note_deployments
from .events import Event, GuardAction, Heartbeat, Occurrence, Receipt, RunCount, Shipment
from .tally import Tally

_BATCH_EVENTS = 500
_WAITING = 2000
_REMEMBERED = 10_000
_PATIENCE_SECONDS = 15
_GATHER_SECONDS = 0.01
_Pending = tuple[Shipment, "asyncio.Future[Receipt | None]"]


class Writer:
    """The one task of a server that writes events."""

    def __init__(self, jobs: Jobs, settings: Settings) -> None:
        self._jobs = jobs
        self._settings = settings
        self._pending: list[_Pending] = []
        self._task: asyncio.Task[None] | None = None
        self._deployments: set[Noted] = set()
        self._expected = 0
        self._gathered = asyncio.Event()

    @contextmanager
    def expecting(self) -> Iterator[None]:
        """Say that a shipment is being read, so that the next transaction waits a moment for it.

        A transaction costs more than an event does, and would only take turns with the reader for the GIL.
        """
        self._expected += 1
        self._gathered.clear()
        try:
            yield
        finally:
            self._expected -= 1
            if not self._expected:
                self._gathered.set()

    async def commit(self, shipment: Shipment) -> Receipt | None:
        """Return once the events are on disk; with None if their key has been revoked."""
        if len(self._pending) < _WAITING:
            outcome: asyncio.Future[Receipt | None] = asyncio.get_running_loop().create_future()
            self._pending.append((shipment, outcome))
            if self._task is None or self._task.done():
                self._task = asyncio.create_task(self._drain())
            try:
                return await asyncio.wait_for(outcome, _PATIENCE_SECONDS)
            except asyncio.TimeoutError:
                pass
        raise HTTPException(503, "The database is not keeping up.", {"Retry-After": "5"})

    async def _drain(self) -> None:
        while self._pending:
            if self._expected:
                with suppress(asyncio.TimeoutError):
                    await asyncio.wait_for(self._gathered.wait(), _GATHER_SECONDS)
            sizes = accumulate(len(shipment.events) for shipment, _ in self._pending)
            cut = max(sum(size <= _BATCH_EVENTS for size in sizes), 1)
            batch, self._pending = self._pending[:cut], self._pending[cut:]
            await self._settle([entry for entry in batch if not entry[1].done()])

    async def _settle(self, batch: list[_Pending]) -> None:
        try:
            receipts = await asyncio.to_thread(self._write, [shipment for shipment, _ in batch])
        except Exception as error:
            if len(batch) > 1 and not isinstance(error, OUTAGES):
                # One bad event must not take its neighbours with it.
                for entry in batch:
                    await self._settle([entry])
                return
            for _, outcome in batch:
                if not outcome.done():
                    outcome.set_exception(error)
            return
        for (_, outcome), receipt in zip(batch, receipts, strict=True):
            if not outcome.done():
                outcome.set_result(receipt)

    def _write(self, shipments: list[Shipment]) -> list[Receipt | None]:
        with self._jobs.transaction() as transaction:
            connection, now = transaction.connection, time.time()
            valid = access.still_valid(connection, {shipment.key.token_id for shipment in shipments})
            taken = [shipment if shipment.key.token_id in valid else None for shipment in shipments]
            locked = projects.lock(connection, {shipment.project_id for shipment in taken if shipment})
            fresh = _unseen(connection, taken, now)
            crashes: dict[int, list[Occurrence]] = defaultdict(list)
            noted: set[Noted] = set()
            for shipment, events in zip(shipments, fresh, strict=True):
                noted |= note_deployments(connection, shipment.project_id, events, self._deployments, now)
                for event in events:
                    if isinstance(event, Occurrence):
                        crashes[shipment.project_id].append(event)
                    elif isinstance(event, Heartbeat):
                        _note_heartbeat(connection, shipment.project_id, event, now)
                    elif isinstance(event, RunCount):
                        _note_runs(connection, shipment.project_id, event)
                    else:
                        _note_guard(connection, shipment.project_id, event)
            for project in locked:
                Tally(transaction, project.id, self._settings, now).add(crashes[project.id])
                projects.heard_from(connection, project, now)
        # Only now that they are committed.
        if len(self._deployments) > _REMEMBERED:
            self._deployments.clear()
        self._deployments |= noted
        guards = {project.id: tuple(project.guards.split()) for project in locked}
        return [
            Receipt(len(events), guards[shipment.project_id]) if shipment else None
            for shipment, events in zip(taken, fresh, strict=True)
        ]


def _unseen(connection: sa.Connection, shipments: Sequence[Shipment | None], now: float) -> list[list[Event]]:
    """Of each shipment, the events that were not sent before."""
    first: dict[bytes, tuple[int, Event]] = {}
    fresh: list[list[Event]] = [[] for _ in shipments]
    for index, shipment in enumerate(shipments):
        for event in shipment.events if shipment else ():
            if isinstance(event, Heartbeat):
                # A repeated heartbeat is known by its time, so they leave no receipts to keep.
                fresh[index].append(event)
            elif shipment:
                name = f"{shipment.project_id}/{event.id}".encode(errors="replace")
                first.setdefault(hashlib.blake2b(name, digest_size=16).digest(), (index, event))
    if first:
        rows = [{"digest": digest, "hour": schema.hour_of(now)} for digest in first]
        inserted = set(connection.scalars(_adding_receipts(connection.dialect.name), rows))
        for digest, (index, event) in first.items():
            if digest in inserted:
                fresh[index].append(event)
    return fresh


@cache
def _adding_receipts(dialect: str) -> sa.Executable:
    return upsert(dialect, schema.receipts).on_conflict_do_nothing().returning(schema.receipts.c.digest)


def _note_heartbeat(connection: sa.Connection, project_id: int, beat: Heartbeat, now: float) -> None:
    state = "stopped" if beat.stopping else "alive"
    values = {"state": state, "interval": beat.interval, "sent_at": beat.at, "heard_at": now}
    insert = upsert(connection.dialect.name, schema.instances).values(
        project_id=project_id, name=beat.instance, **values
    )
    # A spool delivers late and out of order: an old beat must not undo the news of a clean exit.
    sent_at = schema.instances.c.sent_at
    newer = sent_at <= beat.at if beat.stopping else sent_at < beat.at
    connection.execute(
        insert.on_conflict_do_update(index_elements=["project_id", "name"], set_=values, where=newer)
    )


def _note_runs(connection: sa.Connection, project_id: int, count: RunCount) -> None:
    names = {"environment": count.environment, "agent": count.agent}
    runs.add(connection, project_id, **names, at=max(count.at, 0), good=count.good, failed=count.failed)


def _note_guard(connection: sa.Connection, project_id: int, action: GuardAction) -> None:
    table = schema.guard_actions
    insert = upsert(connection.dialect.name, table).values(
        project_id=project_id, guard=action.guard, times=action.count, last_at=action.at
    )
    change = {"times": table.c.times + action.count, "last_at": action.at}
    connection.execute(insert.on_conflict_do_update(index_elements=["project_id", "guard"], set_=change))
