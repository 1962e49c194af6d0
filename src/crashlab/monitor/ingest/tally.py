"""What crashes do to their groups: counts, samples, evidence, regressions and spikes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from msgspec.structs import replace

from crashlab.model import Crash, cleaned

from ..jobs import Transaction, raise_alert, request_diagnosis
from ..settings import Settings
from ..store import direct, releases
from ..store.alerts import Kind
from ..store.documents import pack
from ..store.groups import Sample, search_text
from ..store.schema import DAY, HOUR, group_counts, groups, hour_of, project_counts, reports, samples
from .events import Occurrence
from .membership import Members, Stored, sort_into_groups

SPIKE_LEAST_EVENTS = 50
SPIKE_FACTOR = 10
_QUIET_AFTER_NEWS = HOUR
_QUIET_AFTER_SPIKE = 6 * HOUR
_SAMPLE_SECONDS = 60
_CLOCK_SKEW_SECONDS = 60
_TITLE_CHARACTERS = 300

_COUNT = (
    "UPDATE crash_groups SET events = events + counted.column2,"
    " last_seen = CASE WHEN last_seen < counted.column3 THEN counted.column3 ELSE last_seen END"
    " FROM (VALUES {}) AS counted WHERE id = counted.column1"
)
_HOURLY = "SELECT group_id, hour, events FROM group_counts WHERE hour >= ? AND group_id IN ({})"
# Building a statement takes longer than running it, so the frequent ones are built once.
_CHANGE = groups.update().where(groups.c.id == sa.bindparam("group"))
_OF_GROUP = samples.c.group_id == sa.bindparam("group")
_NEWEST = sa.select(samples.c.id).where(_OF_GROUP).order_by(samples.c.id.desc()).limit(sa.bindparam("kept"))
_DROP_OLD_SAMPLES = samples.delete().where(_OF_GROUP, samples.c.id.not_in(_NEWEST))


class Tally:
    """Crashes of one project, beside their groups as those now stand. Making one only reads."""

    def __init__(
        self,
        transaction: Transaction,
        project_id: int,
        crashes: Sequence[Occurrence],
        settings: Settings,
        now: float,
    ) -> None:
        self._transaction = transaction
        self._connection = transaction.connection
        self._project_id = project_id
        self._settings = settings
        self._now = now
        oldest = max(now - settings.retention_days * DAY, 0)
        self._crashes = [each if each.at >= oldest else replace(each, at=oldest) for each in crashes]
        known, alike = sort_into_groups(self._connection, project_id, self._crashes)
        self._new = {key: members for key, members in alike.items() if key not in known}
        self._known = {group: alike[key] for key, group in known.items()}
        self._spikes = self._find_spikes()

    @property
    def only_counts(self) -> bool:
        return not self._new and all(self._is_mere_repeat(*pair) for pair in self._known.items())

    def store(self) -> None:
        """The caller holds the project's lock. Unless this `only_counts`, it did so before making this."""
        totals = [(group.id, len(members), members[-1].at) for group, members in self._known.items()]
        direct.over(self._connection, _COUNT, totals)
        self._count(group_counts, {group.id: members for group, members in self._known.items()})
        self._count(project_counts, {self._project_id: self._crashes})
        for key, members in self._new.items():
            self._found(key, members)
        for group, members in self._known.items():
            if not self._is_mere_repeat(group, members):
                self._extend(group, members)

    def _is_mere_repeat(self, group: Stored, members: Members) -> bool:
        """Whether `_extend` has nothing to do."""
        return (
            group.status != "resolved"
            and group.id not in self._spikes
            and group.events >= self._settings.samples
            and self._now - group.sampled_at < _SAMPLE_SECONDS
            and members[0].at >= group.first_seen
            and _variant(group.variant, members) == group.variant
            and not _betters(max(members, key=_worth), group)
        )

    def _found(self, key: str, members: Members) -> None:
        best = max(members, key=_worth)
        crash = best.crash()
        insert = groups.insert().values(
            project_id=self._project_id,
            fingerprint=key,
            variant=_variant("", members),
            kind=crash.kind,
            title=crash.exception.headline[:_TITLE_CHARACTERS] or "Unknown error",
            place=_place(crash),
            search=search_text(crash, _place(crash)),
            status="open",
            events=len(members),
            last_seen=members[-1].at,
            sampled_at=self._now,
            quiet_until=members[-1].at + _QUIET_AFTER_NEWS,
            revision=1,
            **_beginning(members[0]),
            **_evidence(best),
        )
        group_id = self._connection.execute(insert.returning(groups.c.id)).scalar_one()
        self._connection.execute(reports.insert().values(group_id=group_id, evidence=pack(crash)))
        self._count(group_counts, {group_id: members})
        self._sample(group_id, members[: self._settings.samples])
        self._alert("new", group_id, members[0])
        request_diagnosis(self._transaction, group_id)

    def _extend(self, group: Stored, members: Members) -> None:
        changes: dict[str, Any] = {}
        if members[0].at < group.first_seen:
            changes |= _beginning(members[0])
        if (variant := _variant(group.variant, members)) != group.variant:
            changes["variant"] = variant
        returned = self._returning(group, members)
        # After a regression the old evidence describes a program that has since been changed.
        best = returned[-1] if returned else max(members, key=_worth)
        new_evidence = bool(returned) or _betters(best, group)
        if new_evidence:
            change = reports.update().where(reports.c.group_id == group.id)
            if returned:
                change = change.values(conclusion=None)
            self._connection.execute(change.values(evidence=pack(best.crash())))
            changes |= {**_evidence(best), "revision": group.revision + 1}

        kept = members[: max(self._settings.samples - group.events, 0)]
        if not kept and (new_evidence or self._now - group.sampled_at >= _SAMPLE_SECONDS):
            kept = [best if new_evidence else members[-1]]
        if kept:
            self._sample(group.id, kept)
            changes["sampled_at"] = self._now

        spike = self._spikes.get(group.id)
        if returned:
            changes |= {"status": "open", "resolved_at": None, "awaits_release": False}
            changes |= {"regressed_at": self._now, "quiet_until": self._now + _QUIET_AFTER_NEWS}
            self._alert("regression", group.id, best)
        elif spike:
            changes["quiet_until"] = self._now + _QUIET_AFTER_SPIKE
            self._alert("spike", group.id, members[-1], spike)
        if changes:
            self._connection.execute(_CHANGE, changes | {"group": group.id})
        if new_evidence or spike:
            request_diagnosis(self._transaction, group.id)

    def _returning(self, group: Stored, members: Members) -> Members:
        """The crashes which show that a resolved group was not fixed."""
        if group.status != "resolved":
            return []
        # A crash from before the fix can arrive after it, out of an app's spool.
        later = [each for each in members if each.at > group.resolved_at - _CLOCK_SKEW_SECONDS]
        if not (later and group.awaits_release):
            return later
        named = {each.deployment.release for each in later}
        old = releases.older(self._connection, self._project_id, group.id, named, group.resolved_at)
        return [each for each in later if each.deployment.release not in old]

    def _can_spike(self, group: Stored, members: Members) -> bool:
        is_large = group.events + len(members) >= SPIKE_LEAST_EVENTS
        return bool(is_large and group.status == "open" and self._now >= group.quiet_until)

    def _find_spikes(self) -> dict[int, str]:
        """By the id of the group."""
        watched = {
            group: members for group, members in self._known.items() if self._can_spike(group, members)
        }
        if not watched:
            return {}
        counts = {
            group.id: Counter(hour_of(each.at) for each in members) for group, members in watched.items()
        }
        query, since = _HOURLY.format(direct.marks(counts)), hour_of(self._now) - HOUR - DAY
        for group_id, hour, events in direct.run(self._connection, query, [since, *counts]):
            counts[group_id][hour] += events
        return {group.id: spike for group in watched if (spike := self._spike(group, counts[group.id]))}

    def _spike(self, group: Stored, counts: Mapping[int, int]) -> str | None:
        """A sentence on the latest count, if it is far above that of the day before."""
        hour = hour_of(self._now)
        # A burst that the clock's hour cuts in two is still one.
        for hours, span in ((1, "so far this hour"), (2, "in this hour and the last")):
            start = hour - (hours - 1) * HOUR
            if start <= group.first_seen:
                break
            current = sum(events for at, events in counts.items() if at >= start)
            before = sum(events for at, events in counts.items() if start - DAY <= at < start)
            # A young group is measured over its own life, or a steady rate would look like a rise.
            usual = before * HOUR / min(start - group.first_seen, DAY)
            if current >= max(SPIKE_LEAST_EVENTS, SPIKE_FACTOR * usual * hours):
                return f"{current:,} events {span}, against {usual:,.1f} an hour before."
        return None

    def _alert(self, kind: Kind, group_id: int, cause: Occurrence, detail: str = "") -> None:
        if where := cause.deployment.text:
            detail = f"{detail} From {where}.".strip()
        raise_alert(self._transaction, self._project_id, kind, group_id=group_id, detail=detail)

    def _count(self, table: sa.Table, by_owner: Mapping[int, Sequence[Occurrence]]) -> None:
        rows = [
            (owner_id, hour, *deployment, events)
            for owner_id, occurrences in by_owner.items()
            for (hour, deployment), events in Counter(
                (hour_of(each.at), each.deployment) for each in occurrences
            ).items()
        ]
        direct.over(self._connection, direct.adding_to(table), rows)

    def _sample(self, group_id: int, occurrences: Sequence[Occurrence]) -> None:
        for each in occurrences:
            tags = {name: cleaned(value)[:200] for name, value in each.tags.items()}
            sample = Sample(cleaned(each.id)[:64], each.at, each.route, tags, each.crash())
            self._connection.execute(
                samples.insert(), {"group_id": group_id, "at": each.at, "document": pack(sample)}
            )
        self._connection.execute(_DROP_OLD_SAMPLES, {"group": group_id, "kept": self._settings.samples})


def _worth(occurrence: Occurrence) -> tuple[int, bool]:
    """Of two with equal evidence, the one with a release is better: that leads to its commit."""
    return occurrence.rank, bool(occurrence.deployment.release)


def _betters(occurrence: Occurrence, group: Stored) -> bool:
    return _worth(occurrence) > (group.evidence_rank, bool(group.evidence_release))


def _evidence(occurrence: Occurrence) -> dict[str, Any]:
    return {"evidence_rank": occurrence.rank, "evidence_release": occurrence.deployment.release}


def _beginning(first: Occurrence) -> dict[str, Any]:
    environment, release = first.deployment
    return {"first_seen": first.at, "first_environment": environment, "first_release": release}


def _variant(stored: str, members: Members) -> str:
    """The fullest account of the agent that a group is of."""
    return max([stored, *(each.variant for each in members if each.variant.startswith(stored))], key=len)


def _place(crash: Crash) -> str:
    """The last call in the user's own code, or else the one that raised."""
    if crash.kind != "crash" and crash.exception.notes:
        return crash.exception.notes[0][:_TITLE_CHARACTERS]
    stack = crash.stack()
    frames = [frame for frame in stack if frame.owner.origin == "user"] or stack
    if not frames:
        return ""
    frame = frames[-1]
    file = frame.owner.path.rpartition("/")[2] if frame.owner.origin == "user" else frame.owner.path
    return (f"{file} in {frame.function}" if frame.function else file)[:_TITLE_CHARACTERS]
