"""Rules, proofs, facts and docs agree with each other."""

import pytest

from crashlab.catalog import AREAS, BUILT_IN, load_catalog, parse_rule
from crashlab.catalog.merged import RETIRED
from crashlab.model import InputError
from crashlab.report import render_rule_list
from crashlab.runtime import GUARDS
from tests.catalog.proofs import catalog
from tests.outside.feeds import write_rule
from tests.support import ROOT, proofs

MINIMAL = """
title = "Mine"
severity = "low"
dimension = "control-flow"
explanation = "Because."
fixes = ["Mend it."]
"""
SYMPTOM = '[[symptom]]\ntype = "KeyError"\n'


@pytest.mark.parametrize("path", sorted(BUILT_IN.rglob("rule.toml")), ids=lambda path: path.parent.name)
def test_a_rule_is_valid(path):
    rule = parse_rule(path.parent.name, path.read_text(encoding="utf-8"))
    assert all(map(catalog().get, (rule.slug, *rule.refines, *rule.rules_out, *rule.lookalikes)))
    assert path.parents[1].name in AREAS
    assert rule.guard in (None, *GUARDS)


def test_every_rule_has_a_proof_and_every_proof_is_whole():
    assert {proof.rule for proof in proofs()} == {rule.slug for rule in catalog().rules} | set(RETIRED)
    for proof in proofs():
        assert proof.crash and proof.label["cause"] and proof.fixed != proof.repro, proof.name


def test_the_rule_reference_is_current():
    reference = (ROOT / "docs" / "rules.md").read_text(encoding="utf-8")
    assert reference == render_rule_list(catalog(), "markdown"), "see its first paragraph"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (MINIMAL, r"needs a \[\[symptom\]\]"),
        (MINIMAL + "colour = 1\n" + SYMPTOM, "unknown field"),
        (MINIMAL + "[[symptom]]\nmessage = '(?<=a)b'", "not valid RE2"),
        (MINIMAL + SYMPTOM + "[[when]]\npython = '3.10 or so'", "Invalid specifier"),
        (MINIMAL + SYMPTOM + "[[when]]\npython = '<3.11'\nfact = 'stack.rooted'", "exactly one question"),
        (MINIMAL + SYMPTOM + "[[when]]\nfact = 'stack.rooted'\nversion = '<1'", "goes with package"),
        ("title = ", "is invalid"),
    ],
)
def test_an_invalid_rule_is_refused_with_the_reason(text, complaint):
    with pytest.raises(InputError, match=complaint):
        parse_rule("mine", text)


def test_a_rule_for_a_newer_crashlab_is_skipped_and_listed(tmp_path):
    for slug, text in {"later": 'requires = ">=99"\nnew_field = 1', "mine": MINIMAL + SYMPTOM}.items():
        (tmp_path / slug).mkdir()
        (tmp_path / slug / "rule.toml").write_text(text)
    loaded = load_catalog(BUILT_IN, tmp_path)
    assert loaded.get("mine").title == "Mine"
    assert loaded.version != catalog().version
    assert ["later needs crashlab >=99" in reason for reason in loaded.skipped] == [True]


def test_a_team_may_sort_its_rules_by_area_but_not_have_one_twice(tmp_path):
    for place in ("mcp/sorted", "flat", "thread-id-not-passed", "archive/retired"):
        write_rule(tmp_path, place, MINIMAL + SYMPTOM)
    loaded = load_catalog(BUILT_IN, tmp_path)
    assert {rule.slug: loaded.area_of(rule) for rule in loaded.rules if rule.title == "Mine"} == {
        "sorted": "mcp",
        "flat": "other",
        "thread-id-not-passed": "checkpoints",
    }
    write_rule(tmp_path, "tools/flat", MINIMAL + SYMPTOM)
    with pytest.raises(InputError, match="Rule flat is both"):
        load_catalog(tmp_path)
