"""What a rule must satisfy beyond its field types."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

from crashlab.model import Condition, Rule, Symptom, compile_pattern, listed, placeholders_in, quoted

from .facts import declared_facts


class UndeclaredFactError(ValueError):
    """A condition on a fact, a detail or a value that nothing states."""


def validate(rule: Rule) -> None:
    """Raise ValueError with the first fault found."""
    if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", rule.slug):
        raise ValueError("its folder's name must be lower-case words joined by hyphens")
    if not rule.symptom and not rule.check:
        raise ValueError("it needs a [[symptom]] or a [[check]]")
    if not rule.fixes:
        raise ValueError("it needs at least one fix")
    if rule.slug in (*rule.refines, *rule.rules_out):
        raise ValueError("it cannot refine or rule out itself")
    for symptom in rule.symptom:
        _validate_symptom(symptom)
    for condition in (*rule.when, *rule.hint, *rule.proof, *rule.check):
        _validate_condition(condition)


def _validate_symptom(symptom: Symptom) -> None:
    if symptom.type is None and symptom.message is None:
        raise ValueError("a symptom needs a type or a message")
    _validate_patterns(symptom.type, symptom.message, symptom.raised_in)


def _validate_condition(condition: Condition) -> None:
    from packaging.specifiers import SpecifierSet

    on_stack = condition.frame or condition.code or condition.crossed
    questions: list[object] = [
        condition.fact,
        condition.python,
        condition.package,
        on_stack,
        condition.exception,
    ]
    questions += [condition.warning, condition.any, condition.all]
    if sum(map(bool, questions)) != 1 or (condition.crossed and (condition.frame or condition.code)):
        raise ValueError("each condition must ask exactly one question")
    for option, needs, given in (
        ("match", "fact", condition.fact),
        ("version", "package", condition.package),
        ("after", "frame, code or crossed", on_stack),
    ):
        if getattr(condition, option) and not given:
            raise ValueError(f"`{option}` goes with {needs}")
    SpecifierSet(condition.python or condition.version or "")
    _validate_patterns(condition.frame, condition.code, condition.after, condition.warning)
    if condition.fact:
        _validate_fact(condition.fact, condition.match)
    if condition.exception:
        _validate_symptom(condition.exception)
    for part in (*condition.any, *condition.all):
        _validate_condition(part)


def _validate_fact(name: str, match: dict[str, str]) -> None:
    known = declared_facts()
    if name not in known:
        raise UndeclaredFactError(f"there is no fact `{name}`{_nearest(name, known)}")
    fact = known[name]
    for detail, value in match.items():
        if detail not in fact.details:
            hint = _nearest(detail, fact.details) or f" (it has {listed(fact.details) or 'none'})"
            raise UndeclaredFactError(f"`{name}` has no detail `{detail}`{hint}")
        if placeholders_in(value) or fact.allows(detail, value):
            continue
        choices = fact.details[detail]
        hint = " (it is a whole number)"
        if isinstance(choices, tuple):
            hint = _nearest(value, choices) or f" (it is one of {quoted(choices)})"
        raise UndeclaredFactError(f"`{detail}` of `{name}` is never '{value}'{hint}")


def _nearest(wrong: str, known: Iterable[str]) -> str:
    close = get_close_matches(wrong, known, n=1, cutoff=0.7)
    return f" (did you mean `{close[0]}`?)" if close else ""


def _validate_patterns(*patterns: str | None) -> None:
    for pattern in filter(None, patterns):
        compile_pattern(pattern)
