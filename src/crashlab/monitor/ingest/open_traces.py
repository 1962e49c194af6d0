"""Traces that wait in the database for their end, so that any server can judge them, also after a restart."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from msgspec import Struct

from crashlab.readers.spans import Step, Trace, Verdict, patience_of
from crashlab.runtime.silent.ledger import ToolHistory

from ..store import direct
from ..store.documents import pack, unpack
from ..store.schema import trace_parts as parts
from .agent_runs import from_verdicts
from .events import Event, TracePart

PATIENCE_SECONDS = 600
_MOST_SPANS = 5000
_AT_ONCE = 200

_OF_TRACES = "FROM trace_parts WHERE project_id = ? AND trace IN ({})"
_KNOWN = f"SELECT DISTINCT trace {_OF_TRACES}"
_STORED = f"SELECT trace, document {_OF_TRACES} ORDER BY id"
_FORGET = f"DELETE {_OF_TRACES}"
_KEEP = "INSERT INTO trace_parts (project_id, trace, at, spans, document, sender) VALUES {}"
_OVERDUE = (
    sa.select(parts.c.trace)
    .where(parts.c.project_id == sa.bindparam("project"))
    .group_by(parts.c.trace)
    .having((sa.func.max(parts.c.at) < sa.bindparam("cutoff")) | (sa.func.sum(parts.c.spans) > _MOST_SPANS))
    .limit(_AT_ONCE)
)


class _Stored(Struct):
    part: TracePart
    judged: list[str]
    """The runs that were counted when it came."""


def _trace_of(stored: list[_Stored], *, is_over: bool) -> Trace:
    steps: dict[bytes, Step] = {}
    for each in stored:
        steps |= each.part.steps
    return Trace(steps, is_over=is_over)


def projects_with_traces(connection: sa.Connection) -> set[int]:
    return set(connection.scalars(sa.select(parts.c.project_id).distinct()))


def overdue(connection: sa.Connection, project_id: int, now: float) -> Sequence[bytes]:
    """Some of the traces that have gone quiet, or grown too long."""
    return connection.scalars(_OVERDUE, {"project": project_id, "cutoff": now - PATIENCE_SECONDS}).all()


class OpenTraces:
    """Those of one project, whose lock the caller holds.

    A trace stays after its root has come, since an exporter may send a part of it late, or again.
    """

    def __init__(self, connection: sa.Connection, project_id: int, history: ToolHistory, now: float) -> None:
        self._connection = connection
        self._project_id = project_id
        self._history = history
        self._now = now
        self._crashes: list[Event] = []
        self._verdicts: list[Verdict] = []

    def add(self, arrived: dict[bytes, TracePart]) -> list[Event]:
        """The events of the runs that have now ended."""
        # Whatever ends before a trace's first agent span is above none of them.
        plain = {at for at, part in arrived.items() if not any(step.role for step in part.steps.values())}
        plain -= {trace_id for (trace_id,) in self._run(_KNOWN, list(plain))}
        arrived = {at: part for at, part in arrived.items() if at not in plain}
        rooted = {at for at, part in arrived.items() if not all(step.parent for step in part.steps.values())}
        earlier = self._load(list(rooted))
        rows = []
        for trace_id, part in arrived.items():
            stored = _Stored(part, [])
            if trace_id in rooted:
                so_far = [*earlier[trace_id], stored]
                stored.judged = self._judge(trace_id, _trace_of(so_far, is_over=False), so_far)
            sender = part.tags.get("instance", "")
            rows.append((self._project_id, trace_id, self._now, len(part.steps), pack(stored), sender))
        direct.over(self._connection, _KEEP, rows)
        return self._events()

    def close_overdue(self, listening_seconds: float) -> list[Event]:
        """The events of what was still undecided in them."""
        traces = overdue(self._connection, self._project_id, self._now)
        for trace_id, stored in self._load(traces).items():
            trace, tags = _trace_of(stored, is_over=True), stored[-1].part.tags
            self._judge(trace_id, trace, stored)
            hung = trace.hung(trace_id, tags, PATIENCE_SECONDS)
            # An exporter soon drops what it cannot deliver, so a run may have ended while we were away.
            if hung and listening_seconds > PATIENCE_SECONDS and self._was_outlived(trace_id, tags):
                self._verdicts.append(hung)
        self._run(_FORGET, traces)
        return self._events()

    def _was_outlived(self, trace_id: bytes, tags: dict[str, str]) -> bool:
        """Whether a trace's process sent spans well after its last. A killed one leaves runs open too."""
        if "instance" not in tags:
            return False
        latest = sa.select(sa.func.max(parts.c.at)).where(parts.c.project_id == self._project_id)
        of_trace = self._connection.scalar(latest.where(parts.c.trace == trace_id))
        of_sender = self._connection.scalar(latest.where(parts.c.sender == tags["instance"]))
        return bool(of_sender and of_sender >= of_trace + patience_of(tags))

    def _judge(self, trace_id: bytes, trace: Trace, stored: list[_Stored]) -> list[str]:
        for each in stored:
            for span_id, held in each.part.held.items():
                # One that was counted before is known by its receipt.
                if trace.crashed_in(span_id):
                    self._crashes += [one.occurrence() for one in held]
        judged = {run_id for each in stored for run_id in each.judged}
        verdicts = list(trace.verdicts(trace_id, stored[-1].part.tags, self._history, judged))
        self._verdicts += verdicts
        return [verdict.id for verdict in verdicts]

    def _events(self) -> list[Event]:
        return [*self._crashes, *from_verdicts(self._verdicts)]

    def _load(self, traces: Sequence[bytes]) -> dict[bytes, list[_Stored]]:
        found: dict[bytes, list[_Stored]] = defaultdict(list)
        for trace_id, document in self._run(_STORED, traces):
            found[trace_id].append(unpack(document, _Stored))
        return found

    def _run(self, statement: str, traces: Sequence[bytes]) -> list[Any]:
        rows = []
        for start in range(0, len(traces), direct.ROWS_AT_ONCE):
            some = traces[start : start + direct.ROWS_AT_ONCE]
            rows += direct.run(
                self._connection, statement.format(direct.marks(some)), [self._project_id, *some]
            )
        return rows
