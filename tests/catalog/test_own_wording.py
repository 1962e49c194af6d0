"""A rule goes by the mechanism, whatever names and messages the program chose."""

import pytest

from tests.frameworks.projects import verdict
from tests.support import proof, proofs


def first_cause(rule, old, new, project):
    [own] = [each for each in proofs() if each.rule == rule and old in each.crash]
    return verdict(project, {"main.py": own.repro.replace(old, new)}, own.crash.replace(old, new))[0]


@pytest.mark.parametrize(
    ("rule", "old", "new", "certainty"),
    [
        ("mcp-adapter-opens-new-session-per-call", "'kim'", "nichts im Korb", "possible"),
        (
            "mcp-tool-sees-first-request-context",
            "401 Unauthorized: the access token has expired",
            "stale",
            "possible",
        ),
        ("mcp-server-coroutine-never-run", "FastMCP.run_stdio_async", "start", "possible"),
        ("tool-node-invoked-without-runtime", "for 'tools'", "for 'act'", "likely"),
    ],
)
def test_other_words_get_the_same_cause(rule, old, new, certainty, tmp_path):
    assert first_cause(rule, old, new, tmp_path) == (rule, certainty)


def test_a_tool_error_that_only_sounds_like_a_lost_session_is_not_taken_for_one(tmp_path):
    rule = "mcp-adapter-opens-new-session-per-call"
    assert first_cause(rule, "No open pages available", "No active subscription", tmp_path)[0] != rule


def test_an_mcp_tool_is_known_by_the_name_that_it_is_listed_under(tmp_path):
    basket = proof("own-server-forgets-basket-between-calls")
    source = basket.repro.replace("tool()\ndef pay(", 'tool(name="pay")\ndef settle(')
    assert source != basket.repro
    assert verdict(tmp_path, {"main.py": source}, basket.crash)[0] == (basket.rule, "possible")
