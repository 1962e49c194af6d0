"""Verifying a checkpoint store, repairing it, and taking a repair back."""

import shlex
from collections.abc import Collection, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from crashlab.analysis import judge_faults
from crashlab.checkpoints import (
    Consent,
    Progress,
    Store,
    Survey,
    ThreadPlan,
    apply_plans,
    open_store,
    survey,
    undo_repair,
)
from crashlab.model import Diagnosis, Examination, Listing, cleaned, counted
from crashlab.storage import data_folder

_CHANGED_MEANWHILE = "Left alone, because something else wrote to them"


class Repair(NamedTuple):
    diagnosis: Diagnosis
    complete: bool
    """False when a thread was left alone because its rows had changed."""


def verify(
    location: str,
    *,
    thread: str | None = None,
    schema: str | None = None,
    project: Path | None = None,
    progress: Progress | None = None,
) -> Diagnosis:
    """Find what is wrong in a store, which is only read."""
    with closing(open_store(location, schema)) as store:
        found = survey(store, thread=thread, project=project, progress=progress)
    if project is None and found.checkpoints:
        found.not_checked.append("Whether the stored classes still exist. Give --project to check.")
    repairable = any(fault.severity in ("critical", "high") for fault in found.faults)
    next_step = f"See what can be repaired: {_command(store, thread)}" if repairable else None
    return _diagnosis(store, found, "", next_step=next_step)


def repair(
    location: str,
    *,
    apply: bool = False,
    consents: Collection[Consent] = (),
    thread: str | None = None,
    schema: str | None = None,
    backup_folder: Path | None = None,
    progress: Progress | None = None,
) -> Repair:
    """Plan a store's repair. With `apply`, carry it out and report the store as it is afterwards."""
    with closing(open_store(location, schema, to_change=apply)) as store:
        found = survey(store, thread=thread, consents=consents, progress=progress)
        command = _command(store, thread)
        if not apply:
            listings = _listing("Plan", _steps(found.plans, "planned")) + _left_over(found.plans)
            flags = "".join(f" --{consent}" for consent in consents)
            ready = any(plan.changes for plan in found.plans)
            next_step = (
                f"Carry out the plan: {command} --apply{flags}" if ready else _offer(command, found.plans)
            )
            return Repair(_diagnosis(store, found, "Nothing was changed. ", listings, next_step), True)
        outcome = apply_plans(store, found.plans, backup_folder or _default_folder())
        done = [plan for plan in found.plans if plan.thread in outcome.changed]
        listings = _listing("Repaired", _steps(done, "planned")) + _listing(
            _CHANGED_MEANWHILE, outcome.refused
        )
        if outcome.backups:
            found = survey(store, thread=thread, consents=consents, progress=progress)
            backup = shlex.quote(str(outcome.backups[0]))
            listings += _listing("Original rows", [backup, f"To put them back: {command} --undo {backup}"])
        listings += _left_over(found.plans)
        again = any(plan.changes for plan in found.plans)
        next_step = "Run the same command again." if again else _offer(command, found.plans)
        summary = f"Repaired {counted(len(done), 'thread')}. "
        return Repair(_diagnosis(store, found, summary, listings, next_step), not outcome.refused)


def undo(
    location: str,
    backup: Path | None = None,
    *,
    thread: str | None = None,
    schema: str | None = None,
    backup_folder: Path | None = None,
    progress: Progress | None = None,
) -> Repair:
    """Put back the rows that a repair changed, by default the store's last repair."""
    with closing(open_store(location, schema, to_change=True)) as store:
        outcome = undo_repair(store, backup, backup_folder or _default_folder(), thread)
        found = survey(store, thread=thread, progress=progress)
    listings = _listing("Restored", outcome.changed) + _listing(_CHANGED_MEANWHILE, outcome.refused)
    listings += _listing("Original rows", [str(path) for path in outcome.backups])
    summary = f"Restored {counted(len(set(outcome.changed)), 'thread')}. "
    return Repair(_diagnosis(store, found, summary, listings), not outcome.refused)


def _diagnosis(
    store: Store,
    found: Survey,
    summary: str,
    listings: tuple[Listing, ...] = (),
    next_step: str | None = None,
) -> Diagnosis:
    affected = len({fault.subject.thread_id for fault in found.faults if fault.subject})
    extent = f"{counted(found.threads, 'thread')}, {counted(found.checkpoints, 'checkpoint')}"
    diagnosis = judge_faults(
        f"{summary}{store.name}: {extent}, {counted(affected, 'thread')} with findings",
        Examination(hypotheses=tuple(found.faults), not_checked=tuple(found.not_checked), listings=listings),
        assessed=["state-and-checkpoints"] if found.assessed else [],
    )
    return cleaned(replace(diagnosis, next_step=next_step))


def _command(store: Store, thread: str | None) -> str:
    only = "" if thread is None else f" --thread {shlex.quote(thread)}"
    return f"crashlab checkpoints repair {store.arguments}{only}"


def _default_folder() -> Path:
    return data_folder() / "checkpoint-backups"


def _steps(plans: Sequence[ThreadPlan], status: str) -> list[str]:
    lines = []
    for plan in plans:
        if steps := [step for step in plan.steps if step.status == status]:
            lines.append(f"Thread {plan.thread}")
            lines += [f"  {f'--{step.needs}: ' if step.needs else ''}{step.text}" for step in steps]
    return lines


def _left_over(plans: Sequence[ThreadPlan]) -> tuple[Listing, ...]:
    offered = _listing("Only with its own flag", _steps(plans, "offered"))
    return offered + _listing("Cannot be repaired here", _steps(plans, "impossible"))


def _offer(command: str, plans: Sequence[ThreadPlan]) -> str | None:
    flags = sorted({f"--{step.needs}" for plan in plans for step in plan.steps if step.status == "offered"})
    return f"Choose among {', '.join(flags)}, and add that to: {command} --apply" if flags else None


def _listing(title: str, lines: Sequence[str]) -> tuple[Listing, ...]:
    return (Listing(title, "\n".join(lines)),) if lines else ()
