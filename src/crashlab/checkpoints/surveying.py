"""Going through a whole store, span by span."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from crashlab.model import Hypothesis, InputError, counted, listed

from .history import History
from .hypotheses import Hypotheses
from .inspection import Inspection
from .plan import Consent, Planner, ThreadPlan
from .scan import Scan
from .store import Span, Store
from .stored_classes import ProjectClasses

Progress = Callable[[int, int | None], None]


@dataclass
class Survey:
    """What a pass over a store found."""

    threads: int = 0
    checkpoints: int = 0
    faults: list[Hypothesis] = field(default_factory=list)
    plans: list[ThreadPlan] = field(default_factory=list)
    not_checked: list[str] = field(default_factory=list)
    unreadable: Counter[str] = field(default_factory=Counter)
    undecided: int = 0

    @property
    def assessed(self) -> bool:
        """Whether the store's health can be scored: it has checkpoints, and they could be read."""
        return self.checkpoints > self.unreadable.total()

    def add(self, other: "Survey") -> None:
        self.threads += other.threads
        self.checkpoints += other.checkpoints
        self.faults += other.faults
        self.plans += other.plans
        self.unreadable += other.unreadable
        self.undecided += other.undecided


def survey(
    store: Store,
    *,
    thread: str | None = None,
    project: Path | None = None,
    consents: Collection[Consent] | None = None,
    progress: Progress | None = None,
) -> Survey:
    """Read a store, or one thread of it. With `consents`, even none, repairs are planned too."""
    classes = ProjectClasses(project) if project else None
    total = store.count_checkpoints(thread)
    if thread is not None and not total:
        raise InputError(f"{store.name} has no thread {thread}.", "Check the id, or leave out --thread.")
    whole = Survey()

    def advance(done: int) -> None:
        if progress:
            progress(whole.checkpoints + done, max(total, whole.checkpoints + done))

    @cache
    def is_stored(channel: str) -> bool:
        return bool(
            store.query(f"SELECT 1 FROM {store.tables['blobs']} WHERE channel = ? LIMIT 1", [channel])
        )

    def read(span: Span) -> Survey:
        scan = Scan(store, span, classes.is_lost if classes else None)
        scan.run(advance)
        part = Survey(checkpoints=scan.checkpoints, unreadable=scan.unchecked)
        threads: dict[str, list[History]] = {}
        for history in scan.histories.values():
            threads.setdefault(history.thread, []).append(history)
        for histories in threads.values():
            _add_thread(
                part, store, [Inspection(store, one, is_stored) for one in histories], classes, consents
            )
        return part

    for span in store.spans(thread):
        whole.add(store.read(partial(read, span)))
    whole.not_checked = [*_not_checked(whole, classes), *store.notes]
    return whole


def _add_thread(
    part: Survey,
    store: Store,
    inspections: list[Inspection],
    classes: ProjectClasses | None,
    consents: Collection[Consent] | None,
) -> None:
    root = inspections[0].history
    planner = None if consents is None else Planner(store, root.thread, consents)
    size = checkpoints = 0
    for inspection in inspections:
        inspection.run()
        history = inspection.history
        size += history.size
        checkpoints += len(history.parents)
        part.undecided += inspection.undecided
        for fault in inspection.faults:
            part.faults.append(
                Hypotheses(history, store.arguments).of(fault, classes.losses if classes else {})
            )
        if planner and inspection.faults:
            planner.add(history, inspection.faults)
    part.threads += bool(checkpoints)
    if bloat := Hypotheses(root, store.arguments).bloat(size, checkpoints):
        part.faults.append(bloat)
    if planner and (plan := planner.plan()).steps:
        part.plans.append(plan)


def _not_checked(whole: Survey, classes: ProjectClasses | None) -> Iterator[str]:
    for reason, rows in whole.unreadable.items():
        yield f"{counted(rows, 'row')} that {'is' if rows == 1 else 'are'} {reason}."
    if whole.undecided:
        yield (
            f"The last tool calls of {counted(whole.undecided, 'thread')}, which have no result yet:"
            " a run that is under way or at a breakpoint looks the same as one that was killed."
        )
    if classes and classes.unknown:
        yield f"Classes that the project's files cannot settle: {listed(sorted(classes.unknown))}."
