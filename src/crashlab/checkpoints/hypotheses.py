"""The store engine: faults, as hypotheses for the judge."""

import shlex
from collections.abc import Mapping, Sequence

from crashlab.model import Evidence, Fix, Hypothesis, Severity, Standing, Subject, counted, listed

from .decoding import ClassName
from .descriptions import damage, mending, row_name
from .faults import Effect, Fault, LostClass, Missing, Rejected, Torn
from .history import History, Place
from .inspection import CONVERSATION
from .stored_classes import Loss

_MEGABYTE = 1_000_000
_BLOATED_STATE = 2 * _MEGABYTE
_BLOATED_THREAD = 50 * _MEGABYTE
_BLOATED_CHECKPOINTS = 5000

_SEEN_WHEN_TORN: dict[Effect, str] = {
    "cannot resume": "The thread's current state needs this row, so resuming it and every new turn fail.",
    "cannot resume or loads wrong values": "The thread's current state needs this row. Up to"
    " langgraph-checkpoint 2.0.21 every new turn fails with ExtraData. Later releases ignore the extra"
    " bytes, and load what comes before them with no error.",
    "loads wrong values": "The tear is inside a stored object, where savers swallow the error: the thread"
    " goes on with None or a partial value in its place.",
    "history only": "The thread's current state does not need this row, so new turns work. Listing the"
    " history, or going back to this checkpoint, fails or gives wrong values.",
}
_SEEN_WHEN_MISSING = {
    "blob": (
        "a blob of {channel} is missing",
        "Savers leave out a channel whose blob is gone, with no error.",
    ),
    "ancestor": (
        "{channel} is rebuilt from checkpoints that are gone",
        "A DeltaChannel is replayed from the writes of earlier checkpoints. Without them its older items"
        " vanish, with no error.",
    ),
    "write": (
        "a write that {channel} is rebuilt from is gone",
        "A DeltaChannel is replayed from the writes of earlier checkpoints. Without one its items vanish,"
        " with no error.",
    ),
    "parent": (
        "a parent checkpoint is missing",
        "The state is whole, but nothing before this checkpoint can be replayed or forked from. This is"
        " expected if old checkpoints are deleted on purpose.",
    ),
    "metadata": (
        "a checkpoint's metadata is not JSON",
        "Savers raise an error when they load this checkpoint.",
    ),
}


class Hypotheses:
    """Words the faults of one history. `store` is how a command names the store."""

    def __init__(self, history: History, store: str) -> None:
        self._history, self._store = history, store

    def of(self, fault: Fault, losses: Mapping[ClassName, Loss]) -> Hypothesis:
        if isinstance(fault, Torn):
            return self._torn(fault)
        if isinstance(fault, Missing):
            return self._missing(fault)
        if isinstance(fault, Rejected):
            return self._rejected(fault)
        return self._lost_class(fault, losses[fault.module, fault.name])

    def _repair(self, flag: str = "") -> str:
        thread = shlex.quote(self._history.thread)
        return f"crashlab checkpoints repair {self._store} --thread {thread} --apply {flag}".strip()

    def _hypothesis(
        self,
        place: Place,
        title: str,
        explanation: str,
        severity: Severity,
        evidence: Sequence[str],
        fixes: Sequence[str],
        *,
        standing: Standing = "shown",
        rule: str | None = None,
        does_not_help: tuple[str, ...] = (),
        to_confirm: str | None = None,
    ) -> Hypothesis:
        return Hypothesis(
            engine="store",
            story=rule or title,
            standing=standing,
            rule=rule,
            title=title[0].upper() + title[1:],
            explanation=explanation,
            severity=severity,
            dimension="state-and-checkpoints",
            subject=Subject(
                self._history.thread, place.checkpoint_id, place.channel, self._history.namespace
            ),
            evidence=tuple(Evidence("store", text) for text in evidence),
            fixes=tuple(map(Fix, fixes)),
            does_not_help=does_not_help,
            to_confirm=to_confirm,
        )

    def _torn(self, torn: Torn) -> Hypothesis:
        tear = torn.tear
        fixes = []
        if tear.verdict == "exact":
            fixes.append(f"Repair it exactly ({mending(tear)}): {self._repair()}")
        if tear.verdict == "lossy":
            fixes.append(f"Accept the loss ({mending(tear)}): {self._repair('--accept-loss')}")
        if tear.verdict != "exact":
            fixes.append(f"Give up what depends on this row: {self._repair('--roll-back')}")
        if tear.lists:
            fixes.append(
                "Stop changing state in place: return new lists from nodes, and use operator.add or"
                " add_messages as reducers. Until then, call crashlab.protect() at start-up."
            )
        what = f"a list in {tear.channel or 'a checkpoint'} is torn"
        if not tear.lists:
            what = f"{tear.channel or 'a checkpoint'} is truncated or damaged"
        cause = (
            "A list changed while it was being packed, so its stored length is wrong. " if tear.lists else ""
        )
        return self._hypothesis(
            torn.place._replace(channel=tear.channel),
            f"{torn.effect}: {what}",
            cause + _SEEN_WHEN_TORN[torn.effect],
            "high" if torn.effect == "history only" else "critical",
            [f"In {row_name(torn.place)}, {damage(tear)}"],
            fixes,
            rule="list-mutated-while-packed" if tear.lists else None,
            does_not_help=(
                "Upgrading LangGraph: the stored bytes stay wrong, and may then load with no error",
            ),
        )

    def _missing(self, missing: Missing) -> Hypothesis:
        place = missing.place
        title, explanation = _SEEN_WHEN_MISSING[missing.what]
        evidence = {
            "blob": f"Checkpoint {place.checkpoint_id} names {row_name(place)}, which is not in the store",
            "write": f"Checkpoint {place.checkpoint_id} counts an update for which its parent has no write",
            "metadata": f"The metadata of checkpoint {place.checkpoint_id} cannot be parsed",
        }.get(
            missing.what,
            f"The parent of checkpoint {place.checkpoint_id}, {missing.parent or 'unset'}, is not in the"
            " store",
        )
        fixes = ["Restore the rows from a backup of the database, and check any job that prunes the store."]
        severity: Severity = "low"
        if missing.spoiled:
            fixes.append(f"Give up what depends on them: {self._repair('--roll-back')}")
            if missing.effect != "history only":
                severity = "critical"
            else:
                severity = "high" if missing.what == "metadata" else "medium"
        title = f"{missing.effect}: {title.format(channel=place.channel)}"
        return self._hypothesis(place, title, explanation, severity, [evidence], fixes)

    def _rejected(self, fault: Rejected) -> Hypothesis:
        evidence, fixes = [], []
        if fault.unanswered:
            calls = listed([f"{call.id} ({call.tool})" for call in fault.unanswered])
            evidence.append(f"No result directly follows tool call {calls}")
            fixes.append(f"Close each call with an error result: {self._repair('--close-tool-calls')}")
        if set(fault.unanswered) & set(fault.mismatch.open):
            evidence.append(
                "The last step ended in an error" if fault.failed else "The run is over, not paused"
            )
            if fault.failed:
                fixes.insert(0, "Mend what failed, then run the step again with graph.invoke(None, config).")
        if fault.mismatch.orphans:
            evidence.append(f"The result for {listed(list(fault.mismatch.orphans))} does not follow its call")
            fixes.append("Remove each stray result with graph.update_state and a RemoveMessage.")
        what = "a tool call has no result" if fault.unanswered else "a tool result has no call"
        explanation = (
            "Providers reject a conversation unless each tool call is followed directly by its result. The"
            " thread loads, but a new turn that sends these messages to a model fails with a 400."
        )
        is_sent = fault.place.channel == CONVERSATION
        return self._hypothesis(
            fault.place,
            f"cannot resume: {what} in {fault.place.channel}",
            explanation,
            "high" if is_sent else "medium",
            evidence,
            fixes,
            standing="shown" if is_sent else "open",
            to_confirm=None
            if is_sent
            else f"Check whether the app sends {fault.place.channel} to a model as it is.",
        )

    def _lost_class(self, lost: LostClass, loss: Loss) -> Hypothesis:
        name = f"{lost.module}.{lost.name}"
        evidence = [f"{name} is stored in {row_name(lost.place)}", loss.reason.rstrip(".")]
        if loss.moved_to:
            evidence.append(f"A class of that name is in {listed(loss.moved_to)}")
        serious = lost.effect != "history only" and loss.standing != "open"
        return self._hypothesis(
            lost.place,
            f"{lost.effect}: the stored class {name} is no longer defined",
            "Savers find a class by its module and name. When that fails they return a plain dict or None in"
            " place of the object, with no error.",
            "high" if serious else "medium",
            evidence,
            [f"Keep {lost.name} importable from {lost.module}, for example by importing it there."],
            standing=loss.standing,
            to_confirm=f"Try importing {name} where the app runs." if loss.standing == "open" else None,
        )

    def bloat(self, size: int, checkpoints: int) -> Hypothesis | None:
        """For a thread's root history, given the totals of all its namespaces."""
        history = self._history
        heavy = history.head_size > _BLOATED_STATE
        if not heavy and size <= _BLOATED_THREAD and checkpoints <= _BLOATED_CHECKPOINTS:
            return None
        return self._hypothesis(
            Place("checkpoints", history.head),
            "slow to resume: the thread's state is bloated"
            if heavy
            else "history only: the thread is bloated",
            "Each step loads and stores this much state."
            if heavy
            else "Listing its history reads all of this.",
            "medium" if heavy else "low",
            [
                f"It holds {size / _MEGABYTE:,.1f} MB in {counted(checkpoints, 'checkpoint')}",
                f"Its current state is {history.head_size / _MEGABYTE:,.1f} MB",
            ],
            [
                "Keep documents and images outside the state, and trim or summarise old messages.",
                'Store less history: use a DeltaChannel or durability="exit", or prune finished threads.',
            ],
        )
