"""Which causes fit a crash, and how sure we can be of each."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from crashlab.model import CERTAINTIES, Certainty, Condition, Crash, Evidence, Fact, Rule
from crashlab.model.stack import Stack
from crashlab.packages.skew import skew_facts, skew_values
from crashlab.readers.token_counts import token_facts

from .conditions import Answer, Knowledge, every, shows, some
from .rule_text import environment_values

_TASK_NOTE = re.compile(r"During task with name '(.+?)' and id")
_FREQUENCIES = ("common", "occasional", "rare")


@dataclass(frozen=True)
class Candidate:
    """A rule whose symptom was raised, and which nothing contradicts."""

    rule: Rule
    answer: Answer
    stack: Stack
    direct: bool
    """Whether the symptom is on the exception that matters or a wrapper of it, not on a side effect."""
    support: int
    proven: bool
    certainty: Certainty = "possible"

    @property
    def settled(self) -> bool:
        """Whether all of its conditions were seen. Look-alikes may still be open."""
        return self.proven or bool(self.answer.holds and self.rule.conclusive and self.direct)


def differential(crash: Crash, rules: Sequence[Rule], facts: Sequence[Fact]) -> list[Candidate]:
    """The causes that remain, best first."""
    views = list(_views(crash, facts))
    candidates = [candidate for rule in rules if (candidate := _consider(rule, views))]
    general = {candidate.rule.slug: _generalisations(candidate.rule, rules) for candidate in candidates}

    if proven := [replace(candidate, certainty="proven") for candidate in candidates if candidate.proven]:
        # What a recording shows is often general, and the source tells which special case it is.
        shown = {candidate.rule.slug for candidate in proven}
        finer = [c for c in candidates if c.settled and not c.proven and general[c.rule.slug] & shown]
        best = [c for c in _weighed(finer, general) if c.certainty == "likely"]
        return best + _without_subsumed(proven, general)
    return _weighed(candidates, general)


def _weighed(candidates: Sequence[Candidate], general: Mapping[str, set[str]]) -> list[Candidate]:
    settled = [candidate for candidate in candidates if candidate.settled]
    out = {slug for candidate in settled for slug in candidate.rule.rules_out}
    # Two rules that rule each other out leave both standing.
    out -= {c.rule.slug for c in settled for rival in settled if _mutual(c.rule, rival.rule)}
    standing = [c for c in candidates if not {c.rule.slug, *general[c.rule.slug]} & out]
    remaining = [
        replace(candidate, certainty="likely") if _unrivalled(candidate, standing, general) else candidate
        for candidate in standing
    ]
    return _without_subsumed(remaining, general)


def _without_subsumed(remaining: list[Candidate], general: Mapping[str, set[str]]) -> list[Candidate]:
    if sure := [candidate for candidate in remaining if candidate.certainty != "possible"]:
        subsumed = {slug for candidate in sure for slug in general[candidate.rule.slug]}
        remaining = [
            candidate
            for candidate in remaining
            if candidate.rule.slug not in subsumed
            and (candidate.certainty != "possible" or (candidate.direct and not candidate.rule.catch_all))
        ]
    return sorted(remaining, key=_rank)


def _mutual(one: Rule, other: Rule) -> bool:
    return one.slug in other.rules_out and other.slug in one.rules_out


def _unrivalled(candidate: Candidate, standing: Iterable[Candidate], general: Mapping[str, set[str]]) -> bool:
    slug = candidate.rule.slug
    return candidate.settled and all(
        rival is candidate
        or rival.rule.catch_all
        or not rival.direct
        or rival.rule.slug in general[slug]
        or slug in general[rival.rule.slug]
        for rival in standing
    )


def _rank(candidate: Candidate) -> tuple[int, bool, bool, bool, int, int, str]:
    return (
        CERTAINTIES.index(candidate.certainty),
        not candidate.direct,
        candidate.rule.catch_all,
        not candidate.settled,
        -candidate.support,
        _FREQUENCIES.index(candidate.rule.frequency),
        candidate.rule.slug,
    )


def _generalisations(rule: Rule, rules: Iterable[Rule]) -> set[str]:
    parents = {other.slug: other.refines for other in rules}
    found, queue = set(), list(rule.refines)
    while queue:
        if (slug := queue.pop()) not in found:
            found.add(slug)
            queue.extend(parents.get(slug, ()))
    return found - {rule.slug}


@dataclass(frozen=True)
class _View:
    """A crash, seen from one of its exceptions."""

    knowledge: Knowledge
    stack: Stack
    values: Mapping[str, str]
    direct: bool


def _views(crash: Crash, facts: Sequence[Fact]) -> Iterator[_View]:
    line = crash.lineage()
    # What was printed above a failure, by the process that it talked to, is its cause as well.
    while (parent := crash.exceptions[line[-1]].parent) is not None:
        line += _leaves(crash, parent)[:1] + crash.lineage(parent)
    direct = [index for position, index in enumerate(line) if _passes_on(crash, line[:position])]
    notes = (note for raised in crash.exceptions for note in raised.notes)
    task = next(filter(None, map(_TASK_NOTE.match, notes)), None)
    shared = environment_values(crash.environment) | ({"node": task[1]} if task else {})
    for index in dict.fromkeys([*direct, *range(len(crash.exceptions))]):
        stack = Stack(crash, index)
        seen = [*facts, *skew_facts(stack, crash.environment), *token_facts(stack.raised)]
        if stack.rooted:
            seen.append(
                Fact("stack.rooted", True, Evidence("traceback", "The stack is whole, from its entry"))
            )
        values = shared | skew_values(stack, crash.environment) | {"exception": stack.raised.name}
        if stack.user_frame and stack.user_frame.function.isidentifier():
            values["function"] = f"{stack.user_frame.function}()"
        yield _View(Knowledge(crash.environment, seen, crash, stack), stack, values, index in direct)


def _leaves(crash: Crash, index: int) -> list[int]:
    members = [
        i for i, raised in enumerate(crash.exceptions) if (raised.parent, raised.link) == (index, "member")
    ]
    return [leaf for member in members for leaf in _leaves(crash, member)] or [index]


def _passes_on(crash: Crash, below: Iterable[int]) -> bool:
    """An exception raised while another was being handled is a second fault, not the first one wrapped."""
    return all(crash.exceptions[index].link != "context" for index in below)


def _consider(rule: Rule, views: Iterable[_View]) -> Candidate | None:
    for view in views:
        symptom = some(shows(symptom, view.stack.raised) for symptom in rule.symptom)
        if symptom.holds is not False and (candidate := _weigh(rule, view, symptom)):
            return candidate
    return None


def _weigh(rule: Rule, view: _View, symptom: Answer) -> Candidate | None:
    values = {**view.values, **symptom.values}
    knowledge = view.knowledge
    proof = some(knowledge.answer(condition, values) for condition in rule.proof)
    if rule.proof and proof.holds is False:
        return None
    conditions = knowledge.in_turn(rule.when, values)
    if proof.holds and every(conditions).holds is False:
        # What was seen to happen outweighs what the source suggested.
        seen = [fact for fact in knowledge.facts if not fact.name.startswith("source.")]
        conditions = replace(knowledge, facts=seen).in_turn(rule.when, values)
    answer = every([Answer(True, values=values), symptom, *conditions])
    if answer.holds is False:
        return None
    hints = [hint for condition in rule.hint if (hint := knowledge.answer(condition, answer.values)).holds]
    support = len(hints) + sum(
        bool(seen.holds) and not (condition.negated or _is_gate(condition))
        for condition, seen in zip(rule.when, conditions, strict=True)
    )
    answer = every([proof, answer, *hints, proof] if proof.holds else [answer, *hints])
    return Candidate(rule, answer, view.stack, view.direct, support, proven=bool(proof.holds))


def _is_gate(condition: Condition) -> bool:
    """A required frame or release only says where a rule applies. A required fact or warning is evidence."""
    return condition.required and not (condition.fact or condition.warning)
