"""What crashes do to their groups: counts, samples, evidence, regressions and spikes."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from msgspec.structs import replace

from crashlab.model import Crash, cleaned

from ..jobs import Transaction, raise_alert, request_diagnosis
from ..settings import Settings
from ..store.database import adding_to
from ..store.documents import pack
from ..store.groups import Sample, search_text
from ..store.schema import DAY, HOUR, group_counts, groups, hour_of, project_counts, reports, samples
from .events import Occurrence

SPIKE_LEAST_EVENTS = 50
SPIKE_FACTOR = 10
_QUIET_AFTER_NEWS = HOUR
_QUIET_AFTER_SPIKE = 6 * HOUR
_SAMPLE_SECONDS = 60
_CLOCK_SKEW_SECONDS = 60
_TITLE_CHARACTERS = 300

# Building a statement takes longer than running it, so those that every event needs are built once.
_KNOWN = groups.select().where(
    groups.c.project_id == sa.bindparam("project"), groups.c.fingerprint.in_(sa.bindparam("fingerprints"))
)
_CHANGE = groups.update().where(groups.c.id == sa.bindparam("group"))
_OF_GROUP = samples.c.group_id == sa.bindparam("group")
_NEWEST = sa.select(samples.c.id).where(_OF_GROUP).order_by(samples.c.id.desc()).limit(sa.bindparam("kept"))
_DROP_OLD_SAMPLES = samples.delete().where(_OF_GROUP, samples.c.id.not_in(_NEWEST))


class Tally:
    """Counts crashes into one project. The caller holds the project's lock."""

    def __init__(self, transaction: Transaction, project_id: int, settings: Settings, now: float) -> None:
        self._transaction = transaction
        self._connection = transaction.connection
        self._project_id = project_id
        self._settings = settings
        self._now = now

    def add(self, occurrences: Sequence[Occurrence]) -> None:
        if not occurrences:
            return
        oldest = max(self._now - self._settings.retention_days * DAY, 0)
        occurrences = [each if each.at >= oldest else replace(each, at=oldest) for each in occurrences]
        alike: dict[str, list[Occurrence]] = defaultdict(list)
        for occurrence in sorted(occurrences, key=lambda each: each.at):
            alike[occurrence.fingerprint].append(occurrence)
        found = self._connection.execute(_KNOWN, {"project": self._project_id, "fingerprints": list(alike)})
        known = {group.fingerprint: group for group in found}
        self._count(group_counts, {group.id: alike[fingerprint] for fingerprint, group in known.items()})
        for fingerprint, members in alike.items():
            if fingerprint in known:
                self._extend(known[fingerprint], members)
            else:
                self._found(members)
        self._count(project_counts, {self._project_id: occurrences})

    def _found(self, members: list[Occurrence]) -> None:
        best = max(members, key=lambda each: each.rank)
        crash = best.crash()
        insert = groups.insert().values(
            project_id=self._project_id,
            fingerprint=best.fingerprint,
            kind=crash.kind,
            title=crash.exception.headline[:_TITLE_CHARACTERS] or "Unknown error",
            place=_place(crash),
            search=search_text(crash, _place(crash)),
            status="open",
            events=len(members),
            first_seen=members[0].at,
            last_seen=members[-1].at,
            sampled_at=self._now,
            quiet_until=self._now + _QUIET_AFTER_NEWS,
            evidence_rank=best.rank,
            revision=1,
        )
        group_id = self._connection.execute(insert.returning(groups.c.id)).scalar_one()
        self._connection.execute(reports.insert().values(group_id=group_id, evidence=pack(crash)))
        self._count(group_counts, {group_id: members})
        self._sample(group_id, members[: self._settings.samples])
        raise_alert(self._transaction, self._project_id, "new", group_id=group_id)
        request_diagnosis(self._transaction, group_id)

    def _extend(self, group: Any, members: list[Occurrence]) -> None:
        changes = {
            "events": group.events + len(members),
            "first_seen": min(group.first_seen, members[0].at),
            "last_seen": max(group.last_seen, members[-1].at),
        }
        # A crash from before the fix can arrive after it, out of an app's spool.
        returned = group.status == "resolved" and members[-1].at > group.resolved_at - _CLOCK_SKEW_SECONDS
        # After a regression the old evidence describes a program that has since been changed.
        best = members[-1] if returned else max(members, key=lambda each: each.rank)
        new_evidence = returned or best.rank > group.evidence_rank
        if new_evidence:
            change = reports.update().where(reports.c.group_id == group.id)
            if returned:
                change = change.values(conclusion=None)
            self._connection.execute(change.values(evidence=pack(best.crash())))
            changes |= {"evidence_rank": best.rank, "revision": group.revision + 1}

        kept = members[: max(self._settings.samples - group.events, 0)]
        if not kept and (new_evidence or self._now - group.sampled_at >= _SAMPLE_SECONDS):
            kept = [best if new_evidence else members[-1]]
        if kept:
            self._sample(group.id, kept)
            changes["sampled_at"] = self._now

        spike = None if returned else self._spike(group)
        if returned:
            changes |= {"status": "open", "resolved_at": None, "regressed_at": self._now}
            changes["quiet_until"] = self._now + _QUIET_AFTER_NEWS
            raise_alert(self._transaction, self._project_id, "regression", group_id=group.id)
        elif spike:
            changes["quiet_until"] = self._now + _QUIET_AFTER_SPIKE
            raise_alert(self._transaction, self._project_id, "spike", group_id=group.id, detail=spike)
        self._connection.execute(_CHANGE, changes | {"group": group.id})
        if new_evidence or spike:
            request_diagnosis(self._transaction, group.id)

    def _spike(self, group: Any) -> str | None:
        """A sentence on this hour's count, if it is far above that of the day before."""
        if group.status != "open" or self._now < group.quiet_until:
            return None
        hour = hour_of(self._now)
        query = sa.select(group_counts.c.hour, group_counts.c.events).where(
            group_counts.c.group_id == group.id, group_counts.c.hour >= hour - DAY
        )
        counts = dict(self._connection.execute(query).all())
        current = counts.pop(hour, 0)
        # A young group is measured over its own life, or any steady rate would look like a rise from nothing.
        usual = sum(counts.values()) * HOUR / min(max(hour - group.first_seen, 1), DAY)
        if current < max(SPIKE_LEAST_EVENTS, SPIKE_FACTOR * usual):
            return None
        return f"{current:,} events so far this hour, against {usual:,.1f} an hour before."

    def _count(self, table: sa.Table, by_owner: Mapping[int, Sequence[Occurrence]]) -> None:
        owner, *_ = table.primary_key
        rows = [
            {owner.name: owner_id, "hour": hour, "events": events}
            for owner_id, occurrences in by_owner.items()
            for hour, events in Counter(hour_of(each.at) for each in occurrences).items()
        ]
        if rows:
            self._connection.execute(adding_to(table, self._connection.dialect.name), rows)

    def _sample(self, group_id: int, occurrences: Sequence[Occurrence]) -> None:
        for each in occurrences:
            tags = {name: cleaned(value)[:200] for name, value in each.tags.items()}
            sample = Sample(cleaned(each.id)[:64], each.at, each.route, tags, each.crash())
            self._connection.execute(
                samples.insert(), {"group_id": group_id, "at": each.at, "document": pack(sample)}
            )
        self._connection.execute(_DROP_OLD_SAMPLES, {"group": group_id, "kept": self._settings.samples})


def _place(crash: Crash) -> str:
    """The last call in the user's own code, or else the one that raised."""
    stack = crash.stack()
    frames = [frame for frame in stack if frame.owner.origin == "user"] or stack
    if not frames:
        return ""
    frame = frames[-1]
    file = frame.owner.path.rpartition("/")[2] if frame.owner.origin == "user" else frame.owner.path
    return (f"{file} in {frame.function}" if frame.function else file)[:_TITLE_CHARACTERS]
