"""The rules that fit a crash."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from crashlab.frameworks.tracebacks import crash_values, stack_facts
from crashlab.model import Condition, Crash, Environment, Fact, Hypothesis, Rule, Stack, Standing
from crashlab.packages.skew import skew_facts, skew_values

from .conditions import Answer, Knowledge, every, shows, some
from .index import index_of
from .rule_text import environment_values, flattened, hypothesis_of


def causes(crash: Crash, facts: Sequence[Fact], rules: Sequence[Rule]) -> list[Hypothesis]:
    """One hypothesis for each rule whose symptom was raised, and which nothing contradicts."""
    index = index_of(rules)
    views = list(_views(crash, facts))

    def related(rule: Rule, hypothesis: Hypothesis) -> Hypothesis:
        def holds_in(environment: Environment) -> bool:
            elsewhere = structs.replace(crash, environment=environment)
            return _consider(rule, _views(elsewhere, facts)) is not None

        return structs.replace(hypothesis, refines=index.generalisations(rule), holds_in=holds_in)

    asked = index.worth_asking(crash)
    return [related(rule, hypothesis) for rule in asked if (hypothesis := _consider(rule, views))]


def asked_facts(crash: Crash, rules: Sequence[Rule]) -> set[str]:
    """The names of the facts on which it can hang whether a rule fits a crash."""
    asked = index_of(rules).worth_asking(crash)
    conditions = flattened(each for rule in asked for each in (*rule.when, *rule.hint, *rule.proof))
    return {condition.fact for condition in conditions if condition.fact}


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
    shared = environment_values(crash.environment) | crash_values(crash)
    for index in dict.fromkeys([*direct, *range(len(crash.exceptions))]):
        stack = Stack(crash, index)
        seen = [*facts, *skew_facts(stack, crash.environment), *stack_facts(stack)]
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


def _consider(rule: Rule, views: Iterable[_View]) -> Hypothesis | None:
    for view in views:
        symptom = some(shows(symptom, view.stack.raised) for symptom in rule.symptom)
        if symptom.holds is not False and (hypothesis := _match(rule, view, symptom)):
            return hypothesis
    return None


def _match(rule: Rule, view: _View, symptom: Answer) -> Hypothesis | None:
    values = {**view.values, **symptom.values}
    knowledge = view.knowledge
    proof = some(knowledge.answer(condition, values) for condition in rule.proof)
    if rule.proof and proof.holds is False:
        return None
    conditions = knowledge.in_turn(rule.when, values)
    if proof.holds and every(conditions).holds is False:
        # What was seen to happen outweighs what the source suggested.
        seen = [fact for fact in knowledge.facts if fact.evidence.kind != "source"]
        conditions = replace(knowledge, facts=seen).in_turn(rule.when, values)
    answer = every([Answer(True, values=values), symptom, *conditions])
    if answer.holds is False:
        return None
    hints = [hint for condition in rule.hint if (hint := knowledge.answer(condition, answer.values)).holds]
    support = len(hints) + sum(
        bool(seen.holds) and not (condition.negated or _is_gate(condition))
        for condition, seen in zip(rule.when, conditions, strict=True)
    )
    standing: Standing = "met" if answer.holds and rule.conclusive else "open"
    if proof.holds:
        # The proof's evidence comes first, and its details win.
        standing, answer = "shown", every([proof, answer, *hints, proof])
    else:
        answer = every([answer, *hints])
    hypothesis = hypothesis_of(rule, standing, answer)
    return structs.replace(
        hypothesis,
        location=hypothesis.location or view.stack.location,
        evidence=hypothesis.evidence or (view.stack.raised_at,),
        direct=view.direct,
        support=support,
    )


def _is_gate(condition: Condition) -> bool:
    """A required frame or release only says where a rule applies. A required fact or warning is evidence."""
    return condition.required and not (condition.fact or condition.warning)
