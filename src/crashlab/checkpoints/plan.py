"""The changes that would mend a thread, each under the consent that it needs."""

from collections.abc import Collection, Sequence
from typing import Any, Literal

from msgspec import Struct

from crashlab.model import counted

from .closing_tool_calls import closing_edits
from .descriptions import mending, row_name
from .faults import Fault, Missing, Rejected, Torn
from .history import SENDS, History, Place
from .row_lookup import Neighbours, column_of
from .store import Row, Store, Table

Consent = Literal["accept-loss", "roll-back", "close-tool-calls"]


class Change(Struct, frozen=True):
    """One row, before and after. None means that there is no such row."""

    table: Table
    before: Row | None
    after: Row | None


class Step(Struct, frozen=True):
    """One line of a plan."""

    text: str
    status: Literal["planned", "offered", "impossible"]
    needs: Consent | None = None


class ThreadPlan(Struct, frozen=True):
    thread: str
    steps: tuple[Step, ...]
    changes: tuple[Change, ...]
    extent: tuple[str, int, int] | None
    """What the thread must still amount to, when the changes are right only while it stands still."""


class Planner:
    """Plans the repair of one thread. Later steps build on the rows as earlier ones leave them."""

    def __init__(self, store: Store, thread: str, consents: Collection[Consent]) -> None:
        self._store, self._thread, self._consents = store, thread, consents
        self._steps: list[Step] = []
        self._changes: dict[tuple[Any, ...], Change] = {}
        self._needs_stillness = False

    def plan(self) -> ThreadPlan:
        changes = tuple(change for change in self._changes.values() if change.before != change.after)
        extent = self._store.extent(self._thread) if self._needs_stillness else None
        return ThreadPlan(self._thread, tuple(self._steps), changes, extent)

    def add(self, history: History, faults: Sequence[Fault]) -> None:
        rows = Neighbours(self._store, history)
        unmended: list[Torn | Missing] = []
        for fault in faults:
            if isinstance(fault, Torn):
                unmended += [] if self._mend(history, fault) else [fault]
            elif isinstance(fault, Missing) and fault.spoiled:
                unmended.append(fault)
            elif isinstance(fault, Rejected):
                self._close(rows, fault)
        if unmended:
            self._roll_back(rows, unmended)

    def _step(self, text: str, needs: Consent | None = None) -> bool:
        """Add a line, and say whether it is to be carried out."""
        planned = needs is None or needs in self._consents
        self._steps.append(Step(text, "planned" if planned else "offered", needs))
        self._needs_stillness |= planned and needs in ("roll-back", "close-tool-calls")
        return planned

    def _impossible(self, text: str) -> None:
        self._steps.append(Step(text, "impossible"))

    def _put(self, table: Table, key: Row, columns: Row | None) -> None:
        """Set columns of a row, adding the row if need be. None deletes it."""
        key = self._store.key_of(table, key)
        name = (table, *key.values())
        if name not in self._changes:
            found = self._store.get(table, key)
            self._changes[name] = Change(table, found, found)
        change = self._changes[name]
        after = None if columns is None else {**(change.after or key), **columns}
        self._changes[name] = Change(table, change.before, after)

    def _mend(self, history: History, torn: Torn) -> bool:
        if torn.tear.mended is None:
            return False
        text = f"In {row_name(torn.place)}: {mending(torn.tear)}."
        if planned := self._step(text, "accept-loss" if torn.tear.verdict == "lossy" else None):
            self._put(torn.place.table, history.key(torn.place), {column_of(torn.place): torn.tear.mended})
        return planned

    def _roll_back(self, rows: Neighbours, faults: Sequence[Torn | Missing]) -> None:
        history = rows.history
        spoiled = {checkpoint for fault in faults for checkpoint in fault.spoiled}
        good = _first_ancestor(history, history.head, spoiled)
        if good is None and spoiled:
            self._impossible("It cannot be rolled back: no checkpoint before the damage is left.")
            return
        later = {checkpoint for checkpoint in history.parents if good and checkpoint > good}
        removed = later | spoiled
        torn = [
            fault.place for fault in faults if isinstance(fault, Torn) and fault.place.table != "checkpoints"
        ]
        tasks = [place for place in torn if place.table == "writes" and place.checkpoint_id not in removed]
        parts = []
        if later:
            parts.append(
                f"Roll back to checkpoint {good}, discarding the {counted(len(later), 'checkpoint')} after"
                " it."
            )
        if older := len(removed - later):
            parts.append(
                f"Cut {counted(older, 'damaged checkpoint')} out of the history, keeping the later ones."
            )
        if tasks:
            parts.append(
                f"Discard the saved writes of {counted(len(tasks), 'task')}, which will run again if resumed."
            )
        if not self._step(" ".join(parts) or "Delete the torn blob, which no checkpoint uses.", "roll-back"):
            return
        self._remove(rows, removed, tasks)
        for place in torn:
            self._put(place.table, history.key(place), None)

    def _remove(self, rows: Neighbours, removed: set[str], tasks: Sequence[Place]) -> None:
        """Delete checkpoints and tasks' writes. Each checkpoint that stays keeps its own pending sends."""
        history = rows.history
        senders = {row["checkpoint_id"] for row, _ in rows.writes(channel=SENDS)}
        still_read = set()
        for checkpoint, parent in history.parents.items():
            if checkpoint in removed or not (parent in removed or parent in senders):
                continue
            takes_sends = rows.reads_sends_from_parent(checkpoint)
            if takes_sends and parent in senders:
                still_read.add(parent)
            elif parent in removed:
                unfit = removed | senders if takes_sends else removed
                relinked = {"parent_checkpoint_id": _first_ancestor(history, parent, unfit)}
                self._put("checkpoints", history.where(checkpoint_id=checkpoint), relinked)
        whole = [history.where(checkpoint_id=checkpoint) for checkpoint in sorted(removed)]
        for where in whole:
            self._put("checkpoints", where, None)
        parts = [history.where(checkpoint_id=task.checkpoint_id, task_id=task.task_id) for task in tasks]
        for where in (*whole, *parts):
            for row in self._store.select("writes", where):
                if row["channel"] != SENDS or row["checkpoint_id"] not in still_read:
                    self._put("writes", row, None)

    def _close(self, rows: Neighbours, fault: Rejected) -> None:
        history, channel = rows.history, fault.place.channel or ""
        if fault.mismatch.orphans:
            self._impossible(
                f"In {channel}: {counted(len(fault.mismatch.orphans), 'tool result')} without a call just"
                " before. Remove or move each with graph.update_state."
            )
        if not (calls := [call for call in fault.unanswered if call.id not in fault.mismatch.orphans]):
            return
        named = ", ".join(f"{call.id} ({call.tool})" for call in calls)
        if not (edits := closing_edits(rows, channel, calls)):
            self._impossible(
                f"In {channel}: {named} cannot be closed in place. Answer with graph.update_state."
            )
        elif self._step(f"In {channel}: close {named} with an error result.", "close-tool-calls"):
            for place, edit in edits:
                key = history.key(place)
                pending = self._changes.get((place.table, *self._store.key_of(place.table, key).values()))
                self._put(place.table, key, edit((pending and pending.after) or rows.row(place)))


def _first_ancestor(history: History, checkpoint: str | None, excluded: Collection[str]) -> str | None:
    """This checkpoint or its nearest ancestor that is not excluded."""
    for _ in history.parents:
        if checkpoint not in excluded:
            break
        checkpoint = history.parents[checkpoint or ""]
    return checkpoint if checkpoint in history.parents and checkpoint not in excluded else None
