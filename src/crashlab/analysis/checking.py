"""Rules applied to a project that has not crashed yet."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from crashlab.model import CERTAINTIES, SEVERITIES, Certainty, Condition, Environment, Fact, Finding, Rule

from .conditions import Answer, Knowledge, every, reworded
from .rule_text import environment_values, finding_for


def check_findings(rules: Iterable[Rule], environment: Environment, facts: Sequence[Fact]) -> list[Finding]:
    """One finding for each place where a rule's `check` holds, worst first."""
    knowledge = Knowledge(environment, facts)
    values = environment_values(environment)
    found: list[tuple[Rule, Finding]] = []
    for rule in rules:
        faults: dict[object, list[tuple[str, Finding]]] = {}
        for place in _places(rule.check[0], knowledge, values) if rule.check else ():
            answer = every([place, *knowledge.in_turn(rule.check[1:], {**values, **place.values})])
            if answer.holds is not False:
                certainty: Certainty = "likely" if answer.holds else "possible"
                finding = finding_for(rule, certainty, {**values, **answer.values}, answer.evidence)
                fault = faults.setdefault(_fault(finding, answer.values), [])
                fault.append((answer.values.get("key", ""), finding))
        found += [(rule, _merged(by_key)) for by_key in faults.values()]
    refined = {
        (slug, finding.location) for rule, finding in found for slug in rule.refines if finding.location
    }
    kept = dict.fromkeys(finding for rule, finding in found if (rule.slug, finding.location) not in refined)
    return sorted(kept, key=_order)


def checked_facts(rules: Iterable[Rule]) -> set[str]:
    """The names of the facts that these rules' checks ask for."""
    conditions = [condition for rule in rules for condition in rule.check]
    for condition in conditions:
        conditions += (*condition.any, *condition.all)
    return {condition.fact for condition in conditions if condition.fact}


def _places(condition: Condition, knowledge: Knowledge, values: Mapping[str, str]) -> Iterator[Answer]:
    if condition.negated or not (condition.fact or condition.any):
        if (answer := knowledge.answer(condition, values)).holds:
            yield answer
    elif condition.fact:
        yield from (reworded(answer, condition, values) for answer in knowledge.instances(condition, values))
    else:
        for part in condition.any:
            yield from _places(part, knowledge, values)


def _fault(finding: Finding, values: Mapping[str, str]) -> object:
    """What is equal for findings that differ only in their state key, and that the same advice mends."""
    if "key" not in values or finding.location is None:
        return finding
    details = frozenset(item for item in values.items() if item[0] != "key")
    return finding.location, finding.certainty, finding.fixes, details


def _merged(by_key: Sequence[tuple[str, Finding]]) -> Finding:
    first = by_key[0][1]
    others = list(dict.fromkeys(f"'{key}'" for key, _ in by_key))[1:]
    return replace(
        first,
        title=f"{first.title} (also {', '.join(others)})" if others else first.title,
        evidence=tuple(dict.fromkeys(item for _, finding in by_key for item in finding.evidence)),
    )


def _order(finding: Finding) -> tuple[int, int, str, int]:
    place = finding.location
    return (
        SEVERITIES.index(finding.severity),
        CERTAINTIES.index(finding.certainty),
        place.file if place else "",
        (place.line or 0) if place else 0,
    )
