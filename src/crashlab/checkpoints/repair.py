"""Carrying out plans and taking them back: a transaction for each thread, if its rows are as expected."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from crashlab.model import InputError

from .backup import FINISHED, UNDONE, backups_to_undo, load_backup, save_backup
from .plan import Change, ThreadPlan
from .store import Row, Store


@dataclass
class Outcome:
    """Threads by what became of them."""

    backups: list[Path] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    """Left alone, because something else wrote to them first."""


def apply_plans(store: Store, plans: Sequence[ThreadPlan], folder: Path) -> Outcome:
    if not (plans := [plan for plan in plans if plan.changes]):
        return Outcome()
    backup = save_backup(store, plans, folder)
    outcome = Outcome([backup])
    for plan in plans:
        try:
            (outcome.changed if _apply(store, plan) else outcome.refused).append(plan.thread)
        except InputError as error:
            progress = f"Repaired so far: {len(outcome.changed)} of {len(plans)} threads. Backup: {backup}"
            raise InputError(f"{error.reason} {progress}", error.next_step) from error
    _mark(backup, FINISHED)
    return outcome


def _apply(store: Store, plan: ThreadPlan) -> bool:
    with store.transaction():
        if not all(store.same(change.table, _now(store, change), change.before) for change in plan.changes):
            return False
        if plan.extent and store.extent(plan.thread) != plan.extent:
            return False
        for change in plan.changes:
            store.replace(change.table, change.before, change.after)
    return True


def undo_repair(store: Store, backup: Path | None, folder: Path, thread: str | None = None) -> Outcome:
    """Restore the rows of a backup, by default the store's last."""
    outcome = Outcome([backup] if backup else backups_to_undo(store, folder))
    for path in outcome.backups:
        plans = load_backup(store, path).plans
        for plan in plans:
            if thread in (None, plan.thread):
                _undo(store, plan, outcome)
        if thread is None and not outcome.refused:
            _mark(path, UNDONE)
    return outcome


def _undo(store: Store, plan: ThreadPlan, outcome: Outcome) -> None:
    with store.transaction():
        rows = [(change, _now(store, change)) for change in plan.changes]
        if all(store.same(change.table, now, change.before) for change, now in rows):
            return
        # Checkpoints written since may be built on the repaired rows, or on the absence of the deleted ones.
        moved_on = plan.extent is not None and store.extent(plan.thread)[0] > plan.extent[0]
        if moved_on or not all(store.same(change.table, now, change.after) for change, now in rows):
            outcome.refused.append(plan.thread)
            return
        for change, now in rows:
            store.replace(change.table, now, change.before)
    outcome.changed.append(plan.thread)


def _now(store: Store, change: Change) -> Row | None:
    return store.get(change.table, change.before or change.after or {})


def _mark(backup: Path, state: str) -> None:
    # The marks only choose the default for --undo, which checks every row anyway.
    with suppress(OSError):
        backup.with_suffix(state).touch()
