"""Rules, docs and code, held to the declarations of the facts."""

import re

import pytest

from crashlab.catalog import load_catalog, parse_rule
from crashlab.catalog.facts import declared_facts
from crashlab.catalog.feed.bundle import FORMAT_VERSION, Bundle, select
from crashlab.engines.rules.rule_text import flattened
from crashlab.frameworks.discovery import instances
from crashlab.frameworks.finding import Finder
from crashlab.model import InputError, placeholders_in
from crashlab.version import __version__
from tests.catalog.proofs import catalog
from tests.support import ROOT

RULE = """
title = "T"
severity = "high"
dimension = "dependencies"
explanation = "E"
fixes = ["F"]
symptom = [{ type = "KeyError" }]
when = [{ any = [{ %s }] }]
"""
MISSPELLED = RULE % "fact = 'source.undeclared-keys'"
PAGES = {"source": "source-facts.md", "recording": "runtime.md", "stack": "writing-rules.md"}
# docs/writing-rules.md lists these.
ALWAYS_THERE = {
    *("python", "exception", "node", "function", "distribution", "asker", "missing", "move"),
    *(
        f"{role}{end}"
        for role in ("library", "outer_library", "caller", "provider")
        for end in ("", "_release")
    ),
}


@pytest.mark.parametrize(
    ("condition", "complaint"),
    [
        (
            "fact = 'source.undeclared-keys'",
            "no fact `source.undeclared-keys` (did you mean `source.undeclared-key`?)",
        ),
        ("fact = 'weather'", "there is no fact `weather`."),
        ("fact = 'source.undeclared-key', match = { keys = 'a' }", "no detail `keys` (did you mean `key`?)"),
        ("fact = 'stack.rooted', match = { key = 'a' }", "no detail `key` (it has none)"),
        ("fact = 'source.state-mutated-in-place', match = { change = 'sized' }", "(did you mean `size`?)"),
        ("fact = 'recording.open-call', match = { partly = 'true' }", "never 'true' (it is one of 'yes'"),
        ("fact = 'source.output-token-limit-set', match = { limit = 'low' }", "(it is a whole number)"),
    ],
)
def test_a_rule_that_could_never_fire_is_refused(condition, complaint, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "rule.toml").write_text(RULE % condition)
    with pytest.raises(InputError, match=f"Rule mine is invalid.*{re.escape(complaint)}"):
        load_catalog(tmp_path)


@pytest.mark.parametrize("value", ["256", "{limit}"])
def test_a_possible_value_or_a_placeholder_is_accepted(value):
    text = RULE % f"fact = 'source.output-token-limit-set', match = {{ limit = '{value}' }}"
    assert parse_rule("mine", text).when[0].any[0].match == {"limit": value}


@pytest.mark.parametrize("publisher", ["0.0.1", __version__])
def test_a_feed_loses_only_the_rule_with_an_unknown_fact(publisher):
    added = {"bad": MISSPELLED, "good": RULE % "fact = 'stack.rooted'"}
    selection = select(Bundle(FORMAT_VERSION, publisher, {}, added))
    assert [rule.slug for rule in selection.rules] == ["good"]
    [note] = selection.skipped
    assert "rule bad was skipped" in note and "did you mean" in note


def groups(pattern):
    return set(re.findall(r"\(\?P?<(\w+)>", pattern or ""))


def filled_by(condition):
    """The placeholders that have a value whenever a condition holds."""
    if condition.negated:
        return set()
    if condition.any:
        return set.intersection(*map(filled_by, condition.any))
    if condition.all:
        return set.union(*map(filled_by, condition.all))
    if condition.fact:
        return set(declared_facts()[condition.fact].details)
    return groups(condition.exception.message if condition.exception else condition.code or condition.warning)


def lacking_fallback(rule):
    texts = " ".join([rule.title, rule.explanation, *rule.fixes, *rule.does_not_help])
    bare = set(re.findall(r"\{([a-z_]+)\}", texts))
    required = {"exception"}.union(*(filled_by(each) for each in rule.when if each.required))
    ways = [groups(symptom.message) | required for symptom in rule.symptom]
    ways += map(filled_by, rule.check[:1])
    return bare - set.intersection(*ways)


def unfillable(rule):
    conditions = list(flattened((*rule.when, *rule.hint, *rule.proof, *rule.check)))
    symptoms = [*rule.symptom, *(each.exception for each in conditions if each.exception)]
    patterns = [each.message for each in symptoms] + [
        text for each in conditions for text in (each.code, each.warning)
    ]
    known = {name for pattern in patterns for name in groups(pattern)}
    known |= {name for each in conditions if each.fact for name in declared_facts()[each.fact].details}
    texts = [rule.title, rule.explanation, rule.to_confirm, *rule.fixes, *rule.does_not_help]
    texts += [text for each in conditions for text in (each.says, each.package, *each.match.values())]
    used = {name for text in texts for name in placeholders_in(text or "")}
    return {name for name in used - known - ALWAYS_THERE if not name.startswith("release:")}


@pytest.mark.parametrize("faults_of", [unfillable, lacking_fallback])
def test_each_placeholder_of_the_built_in_rules_gets_a_value(faults_of):
    assert {rule.slug: names for rule in catalog().rules if (names := faults_of(rule))} == {}
    careless = RULE.replace('"T"', '"{kye}"') % "fact = 'source.undeclared-key'"
    assert faults_of(parse_rule("careless", careless)) == {"kye"}


def row(fact):
    def shown(name, detail):
        if isinstance(detail, tuple):
            return f"`{name}` ({' or '.join(f'`{choice}`' for choice in detail)})"
        return f"`{name}` (a number)" if detail is int else f"`{name}`"

    details = ", ".join(shown(*each) for each in fact.details.items())
    return f"| `{fact.name}` | {fact.meaning} | {details} |".replace("|  |", "| |")


@pytest.mark.parametrize(("family", "page"), PAGES.items())
def test_the_docs_give_each_fact_as_it_is_declared(family, page):
    lines = (ROOT / "docs" / page).read_text(encoding="utf-8").splitlines()
    declared = [row(fact) for name, fact in declared_facts().items() if name.startswith(f"{family}.")]
    assert sorted(line for line in lines if line.startswith(f"| `{family}.")) == sorted(declared)


def test_each_fact_is_declared_once_and_made_only_by_its_declaration():
    sources = {path: path.read_text(encoding="utf-8") for path in (ROOT / "src").rglob("*.py")}
    names = re.findall(r'FactType\(\s*"([^"]+)"', "".join(sources.values()))
    assert sorted(names) == sorted(declared_facts())
    assert {name.partition(".")[0] for name in names} == set(PAGES)
    assert [path.name for path, text in sources.items() if re.search(r"\bFact\(", text)] == ["fact.py"]


def test_each_source_fact_has_a_finder():
    declared = {fact for fact in declared_facts().values() if fact.kind == "source"}
    assert {finder.fact for finder in instances("source", Finder)} == declared
