"""How `check` words and counts what it finds in a sample."""

from pathlib import Path

import pytest

import crashlab


def findings(rule):
    report = crashlab.check(Path(__file__).parent / "samples" / "shared_faults.py")
    return [finding for finding in report.findings if finding.rule == rule]


def test_keys_that_collide_at_one_place_are_one_finding():
    [finding] = findings("parallel-writes-without-reducer")
    assert all(key in finding.title for key in ("'price'", "'stock'", "'carrier'"))
    assert len(finding.evidence) == 3


def test_keys_that_each_need_their_own_fix_stay_apart():
    assert len(findings("undeclared-state-key-dropped")) == 2


def test_no_single_caller_of_a_shared_dispatcher_is_blamed():
    [finding] = findings("in-memory-saver-in-server")
    assert finding.evidence[0].text.startswith("At least one of the web handlers order(), status() keeps")


def test_a_reducer_in_quotes_is_pointed_out():
    [finding] = findings("messages-key-lacks-reducer")
    assert '"add_messages" is a string' in finding.evidence[0].text


def test_a_fault_whose_harm_was_not_seen_is_less_severe_and_says_why():
    finding = findings("undeclared-state-key-dropped")[0]
    assert finding.severity == "medium"
    assert finding.evidence[-1].text.startswith("It does harm only if something needs the value")


@pytest.mark.parametrize(("main", "severity"), [("start()", "medium"), ("import tools\nstart()", "high")])
def test_a_class_that_nothing_loads_is_less_severe(main, severity, tmp_path):
    (tmp_path / "main.py").write_text(main)
    (tmp_path / "tools.py").write_text(
        "from crewai.tools import BaseTool\nclass Search(BaseTool):\n name = 'a'\n def _run(self): ..."
    )
    assert [finding.severity for finding in crashlab.check(tmp_path).findings] == [severity]


@pytest.mark.parametrize(("saver", "severity"), [("memory", "medium"), ("sqlite", "high")])
def test_an_advisory_about_stored_checkpoints_is_high_only_with_a_store(saver, severity, tmp_path):
    (tmp_path / "requirements.txt").write_text("langgraph-checkpoint==2.1.2")
    (tmp_path / "a.py").write_text("import langgraph.checkpoint.memory")
    (tmp_path / "b.py").write_text(f"import langgraph.checkpoint.{saver}")
    severities = {finding.rule: finding.severity for finding in crashlab.check(tmp_path).findings}
    assert severities["checkpoint-serializer-calls-stored-function"] == severity


def test_a_lock_that_does_not_parse_is_named_and_the_code_is_checked(tmp_path):
    (tmp_path / "uv.lock").write_text("<<<<<<< HEAD")
    (tmp_path / "main.py").write_text("import asyncio\nasync def main():\n asyncio.run(main())")
    [diagnosis] = crashlab.check(tmp_path).diagnoses
    assert [finding.rule for finding in diagnosis.findings] == ["blocking-run-inside-event-loop"]
    assert any(note.startswith("uv.lock is not valid TOML") for note in diagnosis.not_checked)
