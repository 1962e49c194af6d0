import pytest

from crashlab.analysis import judge, judge_faults
from crashlab.catalog import parse_rule
from crashlab.engines import Means, examine
from crashlab.model import Case, Crash, Environment, Evidence, Fact, Frame, Location, Raised, Version

FRAMES = (Frame("/app/main.py", 1, "<module>"), Frame("/env/site-packages/lib/core.py", 2, "work"))


def rule(slug, *conditions, symptom="{ type = 'Boom' }", **fields):
    table = {"symptom": f"[{symptom}]", "when": f"[{', '.join(conditions)}]", "title": "'T'"} | fields
    fixed = "severity = 'high'\ndimension = 'dependencies'\nexplanation = 'E'\nfixes = ['F']\n"
    return parse_rule(slug, fixed + "\n".join(f"{key} = {value}" for key, value in table.items()))


def crash(*, whole=True, **packages):
    versions = {name: Version(value, "observed", "pip freeze") for name, value in packages.items()}
    return Crash(
        (Raised("Boom", "no key 'k'", FRAMES, (), whole, whole),), environment=Environment(None, versions)
    )


def fact(name, holds=True, line=1, **details):
    return Fact(name, holds, Evidence(name.partition(".")[0], name, Location("app.py", line)), details)


def diagnose_crash(crashed, rules, facts=()):
    case = Case(crash=crashed, environment=crashed.environment, facts=tuple(facts))
    return judge(case, examine(case, Means(rules)))


def verdicts(crashed, *rules, facts=()):
    return [(f.rule, f.certainty) for f in diagnose_crash(crashed, rules, facts=facts).findings]


@pytest.mark.parametrize(
    ("version", "expected"),
    [("1.2.3", "likely"), ("1.2.9", None), ("1.2", "possible"), ("1.1", "likely"), ("dev", "possible")],
)
def test_a_version_decides_only_as_far_as_it_is_known(version, expected):
    [verdict] = verdicts(crash(lib=version), rule("a", "{ package = 'lib', version = '<1.2.5' }"))
    assert verdict == (("a", expected) if expected else (None, "possible"))


def test_a_missing_frame_is_absent_only_from_a_whole_stack():
    absent = rule("a", "{ frame = '^other/', not = true }")
    assert verdicts(crash(), absent) == [("a", "likely")]
    assert verdicts(crash(whole=False), absent) == [("a", "possible")]


def test_an_open_lookalike_keeps_a_cause_possible_until_it_is_ruled_out():
    rules = rule("a", "{ frame = '^lib/' }"), rule("b", "{ fact = 'source.thread-id-missing' }")
    assert verdicts(crash(), *rules) == [("a", "possible"), ("b", "possible")]
    assert verdicts(crash(), *rules, facts=[fact("source.thread-id-missing", holds=False)]) == [
        ("a", "likely")
    ]
    assert verdicts(crash(), rule("a", rules_out="['b']"), rules[1]) == [("a", "likely")]


def test_rules_that_rule_each_other_out_both_stay_possible():
    rules = rule("a", rules_out="['b']"), rule("b", rules_out="['a']")
    assert verdicts(crash(), *rules) == [("a", "possible"), ("b", "possible")]


def test_a_general_rule_stands_in_until_the_specific_one_is_seen():
    rules = rule("general"), rule("specific", "{ package = 'lib', version = '<2' }", refines="['general']")
    assert verdicts(crash(), *rules) == [("general", "likely"), ("specific", "possible")]
    assert verdicts(crash(lib="1.0.0"), *rules) == [("specific", "likely")]


def test_a_special_case_of_a_proven_cause_comes_first_once_it_is_seen():
    general = rule("general", proof="[{ fact = 'recording.loop-stuck' }]")
    specific = rule("specific", "{ fact = 'source.thread-id-missing' }", refines="['general']")
    shown = [fact("recording.loop-stuck")]
    assert verdicts(crash(), general, specific, facts=shown) == [("general", "proven")]
    assert verdicts(crash(), general, specific, facts=[*shown, fact("source.thread-id-missing")]) == [
        ("specific", "likely"),
        ("general", "proven"),
    ]


def test_a_catch_all_gives_way():
    assert verdicts(crash(), rule("any", catch_all="true"), rule("b")) == [("b", "likely")]


def test_a_recording_proves_or_refutes_and_outweighs_the_source():
    rules = (
        rule("a", "{ fact = 'source.key-read-before-write' }", proof="[{ fact = 'recording.loop-stuck' }]"),
        rule("b"),
    )
    assert verdicts(
        crash(), *rules, facts=[fact("recording.loop-stuck"), fact("source.key-read-before-write", False)]
    ) == [("a", "proven")]
    assert verdicts(crash(), *rules, facts=[fact("recording.loop-stuck", False)]) == [("b", "likely")]


def test_a_fact_must_be_about_this_crashs_key_and_fills_the_title():
    keyed = rule(
        "a",
        "{ fact = 'source.key-read-before-write', match = { key = '{key}' } }",
        symptom="""{ message = "key '(?P<key>.)'" }""",
        title="'{node|A node} drops {key}'",
    )
    facts = [
        fact("source.key-read-before-write", key="other", node="x"),
        fact("source.key-read-before-write", False),
    ]
    assert verdicts(crash(), keyed, facts=facts) == [(None, "possible")]
    [finding] = diagnose_crash(
        crash(), [keyed], facts=[*facts, fact("source.key-read-before-write", line=7, key="k", node="y")]
    ).findings
    assert (finding.title, finding.location) == ("y drops k", Location("app.py", 7))


def test_an_exception_that_was_merely_being_handled_is_never_the_likely_cause():
    chained = Crash((Raised("Other", "", FRAMES, (), True, True), Raised("Boom", link="context", parent=0)))
    assert verdicts(chained, rule("a")) == [("a", "possible")]


def test_an_unexplained_crash_still_says_where_to_start():
    diagnosis = diagnose_crash(crash(), [])
    assert diagnosis.user_frame == FRAMES[0]
    assert "main.py:1" in diagnosis.next_step
    assert [crossing.text for crossing in diagnosis.crossings] == ["From your code into lib"]
    assert diagnosis.health.score < 80


def test_a_check_reports_each_place(tmp_path):
    def check_findings(rules, environment, facts):
        case = Case(environment=environment, facts=tuple(facts), project=tmp_path)
        return list(judge_faults("", examine(case, Means(rules))).findings)

    checking = rule(
        "a", check="[{ fact = 'source.key-read-before-write' }, { package = 'lib', version = '<2' }]"
    )
    facts = [fact("source.key-read-before-write", line=3), fact("source.key-read-before-write", line=9)]
    found = check_findings([checking], Environment(), facts)
    assert [(finding.location.line, finding.certainty) for finding in found] == [
        (3, "possible"),
        (9, "possible"),
    ]
    assert check_findings([checking], crash(lib="2.0.0").environment, facts) == []
