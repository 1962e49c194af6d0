"""Group commit: the requests that arrive during one transaction share the next, and its wait for the disk."""

import asyncio
import time
from collections import defaultdict
from contextlib import suppress
from itertools import accumulate

import sqlalchemy as sa
from starlette.exceptions import HTTPException

from crashlab.runtime.silent.ledger import ToolHistory

from ..jobs import Jobs, Transaction
from ..settings import Settings
from ..store import access, direct, projects, runs, schema
from ..store.database import OUTAGES, upsert
from . import receipts
from .deployments import Noted, note_deployments, unnoted
from .events import Event, GuardAction, Heartbeat, Occurrence, Receipt, RunCount, Shipment
from .open_traces import OpenTraces, overdue, projects_with_traces
from .receipts import Lot
from .tally import Tally

SWEEP_SECONDS = 10
_BATCH_EVENTS = 500
_WAITING = 2000
_REMEMBERED = 10_000
_PATIENCE_SECONDS = 15
_GATHER_SECONDS = 0.01
_FEW_EVENTS = 32
_QUICK_SECONDS = 0.05
_Outcome = asyncio.Future[Receipt | None]
_Pending = tuple[Shipment, _Outcome]


class Writer:
    """The one task of a server that writes events."""

    def __init__(self, jobs: Jobs, settings: Settings) -> None:
        self.tracing: set[int] = set()
        """The projects that have had open traces. Of those that another server opened, a sweep tells."""
        self._histories: defaultdict[int, ToolHistory] = defaultdict(ToolHistory)
        self._jobs = jobs
        self._settings = settings
        self._pending: list[_Pending] = []
        self._task: asyncio.Task[None] | None = None
        self._deployments: set[Noted] = set()
        self._expected = 0
        """How many requests were under way during the last transaction."""
        self._gathered = asyncio.Event()
        self._is_quick = False
        """Whether the last transaction was. On a slow disk, none is."""

    async def commit(self, shipment: Shipment) -> Receipt | None:
        """Return once the events are on disk; with None if their key has been revoked."""
        if len(self._pending) >= _WAITING:
            raise _overloaded()
        loop = asyncio.get_running_loop()
        outcome: _Outcome = loop.create_future()
        self._pending.append((shipment, outcome))
        if len(self._pending) >= self._expected:
            self._gathered.set()
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._drain())
        patience = loop.call_later(_PATIENCE_SECONDS, lambda: _fail(outcome, _overloaded()))
        try:
            return await outcome
        finally:
            patience.cancel()

    def sweep(self, listening_seconds: float) -> None:
        """Judge and forget the traces whose time is up. To be called every SWEEP_SECONDS, in a thread."""
        with self._jobs.database.read() as connection:
            project_ids = projects_with_traces(connection)
        self.tracing |= project_ids
        for project_id in project_ids:
            while self._has_overdue(project_id):
                with self._jobs.transaction() as transaction:
                    now = time.time()
                    projects.lock(transaction.connection, [project_id])
                    events = self._traces(transaction, project_id, now).close_overdue(listening_seconds)
                    self._store(transaction, [(project_id, events)], now)

    def _has_overdue(self, project_id: int) -> bool:
        with self._jobs.database.read() as connection:
            return bool(overdue(connection, project_id, time.time()))

    def _traces(self, transaction: Transaction, project_id: int, now: float) -> OpenTraces:
        return OpenTraces(transaction.connection, project_id, self._histories[project_id], now)

    async def _drain(self) -> None:
        while self._pending:
            # A transaction costs as much as several events do, and those who were just answered are likely
            # to send again. A lone sender never waits.
            if len(self._pending) < self._expected:
                self._gathered.clear()
                with suppress(asyncio.TimeoutError):
                    await asyncio.wait_for(self._gathered.wait(), _GATHER_SECONDS)
            sizes = accumulate(len(shipment.events) + len(shipment.traces) for shipment, _ in self._pending)
            cut = max(sum(size <= _BATCH_EVENTS for size in sizes), 1)
            batch, self._pending = self._pending[:cut], self._pending[cut:]
            await self._settle([entry for entry in batch if not entry[1].done()])
            self._expected = len(batch) + len(self._pending)

    async def _settle(self, batch: list[_Pending]) -> None:
        try:
            answers = await self._written([shipment for shipment, _ in batch])
        except Exception as error:
            if len(batch) > 1 and not isinstance(error, OUTAGES):
                # One bad event must not take its neighbours with it.
                for entry in batch:
                    await self._settle([entry])
                return
            for _, outcome in batch:
                _fail(outcome, error)
            return
        for (_, outcome), receipt in zip(batch, answers, strict=True):
            if not outcome.done():
                outcome.set_result(receipt)

    async def _written(self, shipments: list[Shipment]) -> list[Receipt | None]:
        if not self._jobs.database.is_sqlite:
            # A constraint is broken if another server takes the same event meanwhile, or its group is pruned.
            with suppress(sa.exc.IntegrityError):
                return await asyncio.to_thread(self._write, shipments, locks_late=True)
            return await asyncio.to_thread(self._write, shipments)
        started = time.monotonic()
        try:
            # To hand a few events to a thread and back takes longer than SQLite does to store them. So the
            # event loop writes them itself, unless that could hold up other requests for long.
            if self._is_quick and _is_light(shipments):
                with suppress(*OUTAGES):
                    return self._write(shipments, waits=False)
            return await asyncio.to_thread(self._write, shipments)
        finally:
            self._is_quick = time.monotonic() - started < _QUICK_SECONDS

    def _write(
        self, shipments: list[Shipment], *, waits: bool = True, locks_late: bool = False
    ) -> list[Receipt | None]:
        with self._jobs.transaction(waits=waits) as transaction:
            now = time.time()
            valid = access.still_valid(transaction.connection, {each.key.token_id for each in shipments})
            taken = [each for each in shipments if each.key.token_id in valid]
            answers = self._count_repeats(transaction, taken, now) if locks_late else None
            noted: set[Noted] = set()
            if answers is None:
                answers, noted = self._take_in_turn(transaction, taken, now)
        # Only now that they are committed.
        if len(self._deployments) > _REMEMBERED:
            self._deployments.clear()
        self._deployments |= noted
        remaining = iter(answers)
        return [next(remaining) if each.key.token_id in valid else None for each in shipments]

    def _count_repeats(
        self, transaction: Transaction, shipments: list[Shipment], now: float
    ) -> list[Receipt] | None:
        """Commit crashes that only add to counts. With anything else among them, write nothing and give None.

        Additions can be made in any order. So the groups are read without the lock, and it is held for a
        single trip to the database. Whatever changed a group meanwhile counts as having come later.
        """
        crashes: dict[int, list[Occurrence]] = defaultdict(list)
        for shipment in shipments:
            some = [event for event in shipment.events if isinstance(event, Occurrence)]
            if shipment.traces or len(some) < len(shipment.events):
                return None
            if unnoted(shipment.project_id, some, self._deployments, now):
                return None
            crashes[shipment.project_id] += some
        connection = transaction.connection
        standings = projects.standings(connection, crashes)
        if not standings or not all(project.was_just_heard(now) for project in standings):
            return None
        tallies = [Tally(transaction, at, some, self._settings, now) for at, some in crashes.items()]
        lots = [(shipment.project_id, shipment.events) for shipment in shipments]
        if not all(tally.only_counts for tally in tallies) or not receipts.all_new(connection, lots):
            return None
        with direct.committed_in_one_trip(connection):
            projects.lock(connection, crashes)
            receipts.keep_all(connection, lots, now)
            for tally in tallies:
                tally.store()
        return _answers(standings, lots, [events for _, events in lots])

    def _take_in_turn(
        self, transaction: Transaction, shipments: list[Shipment], now: float
    ) -> tuple[list[Receipt], set[Noted]]:
        locked = projects.lock(transaction.connection, {shipment.project_id for shipment in shipments})
        lots: list[Lot] = []
        for shipment in shipments:
            events = shipment.events
            if shipment.traces:
                self.tracing.add(shipment.project_id)
                events = events + self._traces(transaction, shipment.project_id, now).add(shipment.traces)
            lots.append((shipment.project_id, events))
        fresh, noted = self._store(transaction, lots, now)
        for project in locked:
            projects.heard_from(transaction.connection, project, now)
        return _answers(locked, lots, fresh), noted

    def _store(
        self, transaction: Transaction, lots: list[Lot], now: float
    ) -> tuple[list[list[Event]], set[Noted]]:
        """The events of each lot that were new, and the deployments that were."""
        connection = transaction.connection
        fresh = receipts.unseen(connection, lots, now)
        crashes: dict[int, list[Occurrence]] = defaultdict(list)
        noted: set[Noted] = set()
        for (project_id, _), events in zip(lots, fresh, strict=True):
            noted |= note_deployments(connection, project_id, events, self._deployments, now)
            for event in events:
                if isinstance(event, Occurrence):
                    crashes[project_id].append(event)
                elif isinstance(event, Heartbeat):
                    _note_heartbeat(connection, project_id, event, now)
                elif isinstance(event, RunCount):
                    _note_runs(connection, project_id, event)
                else:
                    _note_guard(connection, project_id, event)
        for project_id, some in crashes.items():
            Tally(transaction, project_id, some, self._settings, now).store()
        return fresh, noted


def _answers(standings: list[projects.Standing], lots: list[Lot], fresh: list[list[Event]]) -> list[Receipt]:
    guards = {project.id: tuple(project.guards.split()) for project in standings}
    return [
        Receipt(len(events), len(unseen), guards[project_id])
        for (project_id, events), unseen in zip(lots, fresh, strict=True)
    ]


def _is_light(shipments: list[Shipment]) -> bool:
    if any(shipment.is_large or shipment.traces for shipment in shipments):
        return False
    return sum(len(shipment.events) for shipment in shipments) <= _FEW_EVENTS


def _overloaded() -> HTTPException:
    return HTTPException(503, "The database is not keeping up.", {"Retry-After": "5"})


def _fail(outcome: _Outcome, error: Exception) -> None:
    if not outcome.done():
        outcome.set_exception(error)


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
    at = max(count.at, 0)
    runs.add(connection, project_id, count.deployment, count.agent, at, good=count.good, failed=count.failed)


def _note_guard(connection: sa.Connection, project_id: int, action: GuardAction) -> None:
    table = schema.guard_actions
    insert = upsert(connection.dialect.name, table).values(
        project_id=project_id, guard=action.guard, times=action.count, last_at=action.at
    )
    change = {"times": table.c.times + action.count, "last_at": action.at}
    connection.execute(insert.on_conflict_do_update(index_elements=["project_id", "guard"], set_=change))
