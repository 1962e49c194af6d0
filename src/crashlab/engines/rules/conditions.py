"""Answering a rule's conditions with yes, no or unknown."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion
from packaging.version import Version as Release

from crashlab.catalog.facts import declared_facts
from crashlab.frameworks.crossings import crossings
from crashlab.model import (
    Condition,
    Crash,
    Environment,
    Evidence,
    EvidenceKind,
    Fact,
    Need,
    NeedKind,
    Raised,
    Symptom,
    ValueOrigin,
    Version,
    canonical_name,
    compile_pattern,
    fill,
)
from crashlab.model.stack import Stack, describe, label, last_user_frame

if TYPE_CHECKING:
    from crashlab.packages.ranges import Range

LONGEST_MESSAGE = 20_000
_TELLING_MESSAGE = 15
_NAMES = re.compile(r"\w+(?:\|\w+)*")
_QUOTED_TYPE = re.compile(r"\b(_?[A-Z]\w{1,60})[:(]")


@dataclass(frozen=True)
class Answer:
    """`holds` is None for unknown, and then `needs` names the evidence that would tell."""

    holds: bool | None
    evidence: tuple[Evidence, ...] = ()
    values: Mapping[str, str] = field(default_factory=dict)
    needs: tuple[Need, ...] = ()
    origin: ValueOrigin | None = None


NO = Answer(False)


def unknown(kind: NeedKind, *packages: str) -> Answer:
    return Answer(None, needs=(Need(kind, packages=packages),))


_UNKNOWN_FACT = {
    "traceback": unknown("traceback"),
    "version": unknown("project"),
    "source": unknown("project"),
    "recording": unknown("recording"),
}


def every(answers: Iterable[Answer]) -> Answer:
    """Three-valued `and`. It keeps what the answers that hold have shown."""
    total = Answer(True)
    for answer in answers:
        if answer.holds is False:
            return NO
        total = Answer(
            total.holds and answer.holds,
            total.evidence + answer.evidence,
            {**total.values, **answer.values},
            total.needs + answer.needs,
            total.origin or answer.origin,
        )
    return total


def some(answers: Iterable[Answer]) -> Answer:
    """Three-valued `or`."""
    open_questions = []
    for answer in answers:
        if answer.holds:
            return answer
        if answer.holds is None:
            open_questions.append(answer)
    return open_questions[0] if open_questions else NO


def plain_names(pattern: str) -> frozenset[str]:
    """The types that a pattern lists, if that is all it does."""
    return frozenset(pattern.split("|") if _NAMES.fullmatch(pattern) else ())


# Crashes share most of their types and frames, and a call to RE2 costs as much as a hundred look-ups.
@lru_cache(maxsize=1 << 14)
def _is_in(pattern: str, frame_label: str) -> bool:
    return bool(compile_pattern(pattern).search(frame_label))


@lru_cache(maxsize=1 << 14)
def _is_type(pattern: str, name: str) -> bool:
    names = plain_names(pattern)
    return name in names if names else bool(compile_pattern(pattern).fullmatch(name))


@lru_cache(maxsize=64)
def quoted_types(message: str) -> frozenset[str]:
    return frozenset(_QUOTED_TYPE.findall(message[:LONGEST_MESSAGE]))


def shows(symptom: Symptom, raised: Raised) -> Answer:
    """Whether an exception has a symptom."""
    answers = []
    if symptom.type and not _is_type(symptom.type, raised.name):
        if not symptom.message:
            return NO
        # The type may be left out of a quoted line, or survive only inside a wrapper's message.
        if raised.type and not any(_is_type(symptom.type, name) for name in quoted_types(raised.message)):
            return NO
        answers.append(unknown("traceback"))
    if symptom.message:
        found = compile_pattern(symptom.message).search(raised.message[:LONGEST_MESSAGE])
        # Without the type, the message has to say enough by itself.
        if not found or (answers and len(found.group()) < _TELLING_MESSAGE):
            return NO
        answers.append(Answer(True, values={name: text for name, text in found.groupdict().items() if text}))
    if symptom.raised_in and not (raised.frames and _is_in(symptom.raised_in, label(raised.frames[-1]))):
        answers.append(NO if raised.frames and raised.gapless else unknown("traceback"))
    return every(answers)


@dataclass(frozen=True)
class Knowledge:
    """All that is known of a crash, or of a project that has not crashed."""

    environment: Environment
    facts: Sequence[Fact]
    crash: Crash | None = None
    stack: Stack | None = None
    ranges: Mapping[str, "Range"] = field(default_factory=dict)
    """What is allowed of the packages whose releases are not known."""
    takes_newest: bool = False
    """Whether to answer for a new installation, which gets the newest release of each range."""

    def in_turn(self, conditions: Iterable[Condition], values: Mapping[str, str]) -> list[Answer]:
        """Answer conditions up to the first no. Each can use the placeholders that those before it filled."""
        answers = []
        for condition in conditions:
            answers.append(self.answer(condition, values))
            if answers[-1].holds is False:
                break
            values = {**values, **answers[-1].values}
        return answers

    def answer(self, condition: Condition, values: Mapping[str, str]) -> Answer:
        answer = self._ask(condition, values)
        if condition.negated:
            answer = Answer(None if answer.holds is None else not answer.holds, needs=answer.needs)
        return NO if condition.required and not answer.holds else reworded(answer, condition, values)

    def instances(self, condition: Condition, values: Mapping[str, str]) -> list[Answer]:
        """Each place where a condition's fact holds."""
        wanted = {detail: fill(text, values) for detail, text in condition.match.items()}
        return [
            Answer(True, (fact.evidence,), fact.details, origin=fact.origin)
            for fact in self.facts
            if fact.holds and fact.name == condition.fact and wanted.items() <= fact.details.items()
        ]

    def _ask(self, condition: Condition, values: Mapping[str, str]) -> Answer:
        if condition.any:
            return some(self.answer(part, values) for part in condition.any)
        if condition.all:
            return every(self.in_turn(condition.all, values))
        if condition.fact:
            if found := self.instances(condition, values):
                return found[0]
            settled = any(fact.name == condition.fact and not fact.holds for fact in self.facts)
            return NO if settled else _UNKNOWN_FACT.get(_kind(condition), Answer(None))
        if condition.python:
            return _in_range("Python", self.environment.python, condition.python)
        if condition.package:
            return self._package(canonical_name(fill(condition.package, values)), condition.version or "")
        if self.crash is None or self.stack is None:
            return unknown("traceback")
        if condition.exception:
            return _among_exceptions(condition.exception, self.crash)
        if condition.warning:
            return _among_warnings(condition.warning, self.crash)
        return _on_stack(condition, self.stack)

    def _package(self, name: str, specifier: str) -> Answer:
        version = self.environment.packages.get(name)
        if version is None and self.environment.exhaustive:
            return NO
        if version is not None or (declared := self.ranges.get(name)) is None:
            return _in_range(name, version, specifier)
        holds = declared.lies_in(specifier)
        text = f"{declared.source} requires {name}{declared.allowed}"
        if holds is None and self.takes_newest and declared.ends_in(specifier):
            holds, text = True, f"{text}, so a new installation gets {name}{specifier}"
        if holds is None:
            return unknown("versions", name)
        return Answer(True, (Evidence("version", text),)) if holds else NO


def reworded(answer: Answer, condition: Condition, values: Mapping[str, str]) -> Answer:
    """Put a condition's `says` in place of the default evidence."""
    if not answer.holds or condition.says is None:
        return answer
    text = fill(condition.says, {**values, **answer.values})
    shown = answer.evidence[0] if answer.evidence else Evidence(_kind(condition), "")
    return replace(answer, evidence=(Evidence(shown.kind, text, shown.location),) if text else ())


def _kind(condition: Condition) -> EvidenceKind:
    if condition.python or condition.package:
        return "version"
    declared = declared_facts().get(condition.fact or "")
    return declared.kind if declared else "traceback"


def _in_range(name: str, version: Version | None, specifier: str) -> Answer:
    if version is None:
        return unknown("versions", name)
    try:
        release = Release(version.value)
    except InvalidVersion:
        return unknown("versions", name)
    wanted = SpecifierSet(specifier)
    holds = wanted.contains(release, prereleases=True)
    # "2.11" may stand for any 2.11.x: if the answer depends on which, it is not known.
    if len(release.release) < 3 and not release.is_prerelease:
        bounds = [spec.version.removesuffix(".*") for spec in wanted]
        within = [f"{release}.999", *(bound for bound in bounds if bound.startswith(f"{release}."))]
        if any(wanted.contains(other, prereleases=True) != holds for other in within):
            return unknown("versions", name)
    if not holds:
        return NO
    basis = "from" if version.basis == "observed" else "inferred from"
    return Answer(True, (Evidence("version", f"{name} {version.value}, {basis} {version.source}"),))


def _among_exceptions(symptom: Symptom, crash: Crash) -> Answer:
    for raised in crash.exceptions:
        if (answer := shows(symptom, raised)).holds:
            return replace(answer, evidence=(Evidence("traceback", raised.headline[:300]),))
    # Causes print above the last traceback, so a paste without its top may have lost them.
    return NO if any(raised.top_seen for raised in crash.exceptions) else unknown("traceback")


def _among_warnings(pattern: str, crash: Crash) -> Answer:
    for warning in crash.warnings:
        if found := compile_pattern(pattern).search(warning):
            values = {name: text for name, text in found.groupdict().items() if text}
            return Answer(True, (Evidence("traceback", f"Printed beside it: {warning}"),), values)
    # People trim what stands around a traceback, so a warning that is not there may have been.
    return Answer(None)


def _on_stack(condition: Condition, stack: Stack) -> Answer:
    start, whole = 0, stack.complete
    if condition.after:
        anchors = [index for index, name in enumerate(stack.labels) if _is_in(condition.after, name)]
        if not anchors:
            return NO if stack.complete else unknown("traceback")
        start, whole = anchors[-1] + 1, stack.gapless
    if condition.crossed:
        kind, bare = condition.crossed.removeprefix("bare-"), condition.crossed.startswith("bare-")
        for crossing in reversed(crossings(stack)):
            if crossing.frame >= start and crossing.kind == kind and not (bare and crossing.keeps_context):
                sender = last_user_frame(stack.frames[: crossing.frame])
                return Answer(
                    True, (Evidence("traceback", crossing.text, sender.location if sender else None),)
                )
        return NO if whole else unknown("traceback")
    for index in reversed(range(start, len(stack.frames))):
        frame = stack.frames[index]
        if condition.frame and not _is_in(condition.frame, stack.labels[index]):
            continue
        if not condition.code:
            return Answer(True, (Evidence("traceback", f"The stack passes through {describe(frame)}"),))
        if found := compile_pattern(condition.code).search(frame.code):
            values = {name: text for name, text in found.groupdict().items() if text}
            return Answer(True, (Evidence("traceback", f"{describe(frame)} runs: {frame.code}"),), values)
        whole = whole and bool(frame.code)
    return NO if whole else unknown("traceback")
