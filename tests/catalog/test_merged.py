"""The slug of a rule that was merged into another works wherever users wrote it."""

import pytest
from click.testing import CliRunner

import crashlab
from crashlab.api import diagnose_crashes, find_proofs
from crashlab.catalog import BUILT_IN, load_catalog, parse_rule, rule_files
from crashlab.catalog.feed.bundle import Bundle, Selection, select
from crashlab.catalog.merged import MERGED, RETIRED
from crashlab.cli import main
from crashlab.readers import read_text
from crashlab.version import __version__
from tests.catalog.proofs import catalog
from tests.outside.feeds import rule_text, write_rule
from tests.support import proofs

FORMER, PRESENT = "async-only-tool-in-sync-invoke", "async-node-in-sync-run"
TOOL_ERROR = "NotImplementedError: StructuredTool does not support sync invocation."
NODE_ERROR = 'TypeError: No synchronous function provided to "search".'
OWN_RULE = """
title = "Ours"
severity = "low"
dimension = "control-flow"
explanation = "Because."
fixes = ["Mend it."]
{}
[[symptom]]
message = "StructuredTool"
"""


def causes(text, folder):
    [diagnosis] = diagnose_crashes(read_text(text), catalog=load_catalog(BUILT_IN, folder))
    return [(finding.rule, finding.certainty) for finding in diagnosis.findings]


@pytest.mark.parametrize(("former", "present"), MERGED.items())
def test_it_is_shown_and_tested_and_gives_way_in_a_release_that_still_has_it(former, present):
    assert CliRunner().invoke(main, ["rules", "show", former]).output.startswith(f"{present}: ")
    assert {proof.rule for proof in find_proofs([former])} == {present}
    assert former in parse_rule(present, rule_files(BUILT_IN)[present].read_text(encoding="utf-8")).rules_out
    assert present not in catalog().get(present).rules_out


@pytest.mark.parametrize("relation", ["refines", "rules_out"])
def test_a_team_rule_that_names_it_still_wins(relation, tmp_path):
    write_rule(tmp_path, "ours", OWN_RULE.format(f'{relation} = ["{FORMER}"]'))
    assert causes(TOOL_ERROR, tmp_path) == [("ours", "likely")]


def test_a_team_rule_of_that_slug_overrides_only_that_part(tmp_path):
    write_rule(tmp_path, FORMER, OWN_RULE.format(""))
    assert causes(TOOL_ERROR, tmp_path) == [(FORMER, "likely")]
    assert causes(NODE_ERROR, tmp_path) == [(PRESENT, "likely")]


def test_a_retired_slug_is_shown_and_tested_and_no_older_feed_brings_it_back():
    for slug, stories in RETIRED.items():
        assert slug not in rule_files(BUILT_IN)
        assert stories[0] in CliRunner().invoke(main, ["rules", "show", slug]).output
        assert {proof.rule for proof in find_proofs([slug])} == {slug}
        assert select(Bundle(1, __version__, {slug: rule_text("Stale")}, {})) == Selection()


def test_a_feed_from_before_the_merge_brings_only_its_added_rules():
    stale = {FORMER: rule_text("Stale"), PRESENT: rule_text("Stale")}
    assert select(Bundle(1, __version__, stale, {})) == Selection()
    [rule] = select(Bundle(1, __version__, stale, {FORMER: rule_text("Ours")})).rules
    assert (rule.slug, rule.title) == (FORMER, "Ours")


@pytest.mark.parametrize("way", ["setting", "per file", "comment"])
def test_it_is_ignored_under_that_slug(way, tmp_path):
    former = "mcp-session-used-after-close"
    script = next(
        each for each in proofs() if each.rule == MERGED[former] and "mcpadapt" in each.crash
    ).write(tmp_path)
    [found] = [each for each in crashlab.check(tmp_path).findings if each.rule == MERGED[former]]
    if way == "comment":
        lines = script.read_text().split("\n")
        lines[found.location.line - 1] += f"  # crashlab: ignore[{former}]"
        script.write_text("\n".join(lines))
    else:
        setting = (
            f'ignore = ["{former}"]'
            if way == "setting"
            else f'per-file-ignores = {{ "*.py" = ["{former}"] }}'
        )
        (tmp_path / "pyproject.toml").write_text(f"[tool.crashlab]\n{setting}\n")
    [diagnosis] = crashlab.check(tmp_path).diagnoses
    assert MERGED[former] not in [each.rule for each in diagnosis.findings]
    assert not [note for note in diagnosis.not_checked if "not a rule" in note]
