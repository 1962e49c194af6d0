"""Which group each crash belongs to."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from crashlab.model import Crash

from ..store import direct
from ..store.documents import unpack
from ..store.schema import reports
from .events import Occurrence

# An agent that is built anew for each customer must not make a group for each.
_MOST_VARIANTS = 20


class Stored(NamedTuple):
    """Of a group's row, what counting needs."""

    id: int
    fingerprint: str
    variant: str
    status: str
    events: int
    first_seen: float
    last_seen: float
    resolved_at: float
    awaits_release: bool
    sampled_at: float
    quiet_until: float
    evidence_rank: int
    evidence_release: str
    revision: int


_OF_PROJECT = f"SELECT {', '.join(Stored._fields)} FROM crash_groups WHERE project_id = ?"

Members = list[Occurrence]


def sort_into_groups(
    connection: sa.Connection, project_id: int, occurrences: Sequence[Occurrence]
) -> tuple[dict[str, Stored], dict[str, Members]]:
    """The stored groups, and the members of those and of new ones, oldest first. Both are by the group's key.

    The key is the fingerprint. Each further variant of a runaway agent adds its own to that.
    """
    fingerprints = list({each.fingerprint for each in occurrences})
    known = _groups(connection, project_id, f"fingerprint IN ({direct.marks(fingerprints)})", fingerprints)
    families: dict[str, dict[str, str]] = {}
    alike: dict[str, Members] = defaultdict(list)
    for each in sorted(occurrences, key=lambda each: each.at):
        key = each.fingerprint
        if each.variant:
            if key not in families:
                family = _groups(connection, project_id, "fingerprint LIKE ?", [f"{key}%"])
                known |= family
                families[key] = {name: group.variant for name, group in family.items()}
            key = _key_among(connection, families[key], known, each)
        alike[key].append(each)
    return {key: group for key, group in known.items() if key in alike}, alike


def _groups(connection: sa.Connection, project_id: int, which: str, values: list[str]) -> dict[str, Stored]:
    """Oldest first. With ORDER BY, SQLite would choose the index that reads all of a project's groups."""
    found = direct.run(connection, f"{_OF_PROJECT} AND {which}", [project_id, *values])
    return {group.fingerprint: group for group in sorted(map(Stored._make, found))}


def _key_among(
    connection: sa.Connection, variants: dict[str, str], known: dict[str, Stored], occurrence: Occurrence
) -> str:
    """Choose among the groups of one fingerprint, and keep `variants` up to date with the choice."""
    for key, variant in variants.items():
        if variant.startswith(occurrence.variant):
            return key
    for key, variant in variants.items():
        if occurrence.variant.startswith(variant) and (
            variant or _may_be(connection, known[key], occurrence)
        ):
            break
    else:
        if len(variants) >= _MOST_VARIANTS:
            return occurrence.fingerprint
        key = occurrence.fingerprint
        if key in variants:
            key = f"{key}/{occurrence.variant}"
    variants[key] = occurrence.variant
    return key


def _may_be(connection: sa.Connection, group: Stored, occurrence: Occurrence) -> bool:
    """Whether a group whose events named no variant can be of this graph."""
    evidence = connection.execute(sa.select(reports.c.evidence).where(reports.c.group_id == group.id))
    stored, graph = unpack(evidence.scalar_one(), Crash).graph, occurrence.crash().graph
    return stored is None or graph is None or stored.edges == graph.edges
