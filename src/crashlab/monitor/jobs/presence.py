"""Which processes are alive. DBOS leaves the jobs of a dead one alone until a survivor asks for them."""

import logging
import time

import sqlalchemy as sa

from ..store.database import upsert
from ..store.documents import pack
from ..store.schema import processes
from .queue import Jobs

DEAD_AFTER_SECONDS = 10
_log = logging.getLogger("crashlab")


class Presence:
    """Shows the others that this process lives, and watches them do the same.

    Each is judged by whether its row changes while we look, so the machines' clocks need not agree.
    """

    def __init__(self, jobs: Jobs, role: str) -> None:
        self._jobs = jobs
        self._role = role
        self._seen: dict[str, tuple[float, float]] = {}
        self._since = self._last_beat = time.monotonic()

    @property
    def connected_seconds(self) -> float:
        """For how long this process has had the database without a break."""
        return self._last_beat - self._since

    def interrupted(self) -> None:
        """What we could not see while the database was away counts against no one."""
        self._seen.clear()
        self._since = self._last_beat = time.monotonic()

    def beat(self) -> None:
        values = {"role": self._role, "beat_at": time.time(), "destinations": pack(self._jobs.labels)}
        with self._jobs.database.write() as connection:
            insert = upsert(connection.dialect.name, processes).values(id=self._jobs.process_id, **values)
            connection.execute(insert.on_conflict_do_update(index_elements=["id"], set_=values))
        if time.monotonic() - self._last_beat > DEAD_AFTER_SECONDS:
            self.interrupted()
        self._last_beat = time.monotonic()

    def relieve_the_dead(self) -> None:
        # A process writes its row before it takes a job. Read in this order, a busy one with no row is gone.
        busy = self._jobs.busy_processes()
        with self._jobs.database.read() as connection:
            beats = dict(connection.execute(sa.select(processes.c.id, processes.c.beat_at)).all())
        now = time.monotonic()
        self._seen = {
            name: self._seen[name] if name in self._seen and self._seen[name][0] == at else (at, now)
            for name, at in beats.items()
        }
        dead = {name for name, (_, changed) in self._seen.items() if now - changed > DEAD_AFTER_SECONDS}
        if dead:
            self._remove(dead)
        if gone := busy - (beats.keys() - dead) - {self._jobs.process_id}:
            _log.warning("Taking over the jobs of %d process(es) that stopped", len(gone))
            self._jobs.take_over(gone)

    def leave(self) -> None:
        self._remove({self._jobs.process_id})

    def _remove(self, names: set[str]) -> None:
        with self._jobs.database.write() as connection:
            connection.execute(processes.delete().where(processes.c.id.in_(names)))
