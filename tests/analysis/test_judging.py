"""The judge weighs any engine's hypotheses alike, and asks for what is missing."""

import ast
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

import crashlab
from crashlab import engines
from crashlab.analysis import judge
from crashlab.model import (
    CapsulePlace,
    Case,
    Crash,
    Evidence,
    Examination,
    Fact,
    Fix,
    Frame,
    Hypothesis,
    Need,
    Raised,
    ValueOrigin,
)

CRASH = Crash((Raised("Boom", "", (Frame("/app/main.py", 1, "<module>"),), (), True, True),))


def hypothesis(story, standing, engine="new", **fields):
    return Hypothesis(
        engine=engine, story=story, standing=standing, title=story, explanation="", severity="high", **fields
    )


def judged(*hypotheses, has=()):
    facts = tuple(Fact("any", False, Evidence(kind, "")) for kind in has)
    return judge(Case(crash=CRASH, facts=facts), Examination(hypotheses=hypotheses))


def test_one_story_from_two_engines_is_one_finding():
    one, other = Evidence("source", "read"), Evidence("recording", "seen")
    diagnosis = judged(
        hypothesis("a", "met", evidence=(one,), fixes=(Fix("Mend it."),)),
        hypothesis("a", "shown", "other", evidence=(other,)),
    )
    [finding] = diagnosis.findings
    assert (finding.engine, finding.certainty, finding.evidence) == ("other", "proven", (other, one))
    assert (diagnosis.needs, diagnosis.next_step) == ((), "Mend it.")


def test_two_stories_that_fit_are_rivals_whichever_engines_tell_them():
    findings = judged(hypothesis("a", "met"), hypothesis("b", "met", "other")).findings
    assert [finding.certainty for finding in findings] == ["possible", "possible"]


@pytest.mark.parametrize(
    ("has", "kind", "command"),
    [
        ((), "project", "crashlab diagnose SOURCE --project DIR"),
        (("source",), "recording", "crashlab run main.py"),
        (("source", "recording"), "experiment", "crashlab prove main.py"),
    ],
)
def test_nobody_is_asked_for_what_they_have_given(has, kind, command):
    diagnosis = judged(hypothesis("a", "open", needs=(Need("project"),)), has=has)
    [need] = diagnosis.needs
    assert (need.kind, need.command, need.text) == (kind, command, diagnosis.next_step)


def test_only_the_unknown_cause_has_no_engine():
    assert [finding.engine for finding in judged().findings] == [None]
    assert "Cause (possible)" in str(crashlab.Report([judged(hypothesis("a", "open"))]))


def test_a_new_engine_is_one_folder(tmp_path, monkeypatch, request):
    (tmp_path / "hunch").mkdir()
    (tmp_path / "hunch" / "__init__.py").write_text(
        "from crashlab.engines.engine import Engine, Stage\n"
        "from crashlab.model import Examination, Hypothesis\n"
        "it = Hypothesis(engine='hunch', story='s', standing='met', title='T', explanation='',"
        " severity='low')\n"
        "ENGINE = Engine(Stage.DERIVE, lambda case, means: Examination(hypotheses=(it,)))\n"
    )
    monkeypatch.setattr(engines, "__path__", [*engines.__path__, str(tmp_path)])
    engines._engines.cache_clear()
    request.addfinalizer(engines._engines.cache_clear)
    request.addfinalizer(lambda: sys.modules.pop("crashlab.engines.hunch"))
    [finding] = crashlab.diagnose("SomeNewError: it broke").findings
    assert (finding.engine, finding.rule, finding.certainty) == ("hunch", None, "likely")


def test_one_function_builds_findings():
    builders = [
        path.name
        for path in Path(crashlab.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Finding"
    ]
    assert builders == ["judging.py"]


BIRTH = ValueOrigin("model", "main.py", 3)


def derived(standing):
    return hypothesis("new.born:3", standing, scope="derived", origin=BIRTH, fixes=(Fix("There."),))


def rule(standing, **fields):
    return hypothesis("r", standing, "rules", rule="r", fixes=(Fix("Advice."),), **fields)


ADVISES = frozenset({"new.born"})


@pytest.mark.parametrize(
    ("hypotheses", "expected"),
    [
        ((derived("met"), rule("open")), [("new", None, "likely", BIRTH), ("rules", "r", "possible", None)]),
        ((derived("met"), rule("met")), [("rules", "r", "likely", BIRTH)]),
        ((derived("open"), rule("met")), [("rules", "r", "likely", None)]),
        ((derived("met"), rule("met", scope="class")), [("new", None, "likely", BIRTH)]),
        ((derived("shown"), rule("met", advises=ADVISES)), [("new", "r", "proven", BIRTH)]),
        ((derived("met"), rule("open", advises=ADVISES)), [("new", None, "likely", BIRTH)]),
        (
            (derived("open"), rule("open", advises=ADVISES)),
            [("new", None, "possible", BIRTH), ("rules", "r", "possible", None)],
        ),
        ((derived("open"), rule("met", advises=ADVISES)), [("rules", "r", "likely", None)]),
    ],
)
def test_what_is_derived_is_no_rival_of_a_known_mechanism(hypotheses, expected):
    findings = judged(*hypotheses).findings
    assert [(each.engine, each.rule, each.certainty, each.origin) for each in findings] == expected


def test_a_cause_in_a_reply_is_to_be_settled_on_a_capsule_and_not_by_asking_again():
    examination = Examination(hypotheses=(hypothesis("a", "met", origin=ValueOrigin("model", "main.py", 1)),))
    captured = replace(CRASH, capsule=CapsulePlace("last night.capsule"))
    cases = [Case(crash=CRASH), Case(crash=CRASH, monitored_as="shop"), Case(crash=captured)]
    assert [(need.kind, need.command) for case in cases for need in judge(case, examination).needs] == [
        ("capsule", "crashlab run --capture crash.capsule main.py"),
        ("capsule", "crashlab.init(dsn, capture=True)"),
        ("experiment", "crashlab prove 'last night.capsule'"),
    ]
