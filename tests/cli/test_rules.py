import json

import pytest
from click.testing import CliRunner

from crashlab.catalog import BUILT_IN, rule_files
from crashlab.cli import main
from tests.support import crashlab


def listed(*arguments):
    output = CliRunner().invoke(main, ["rules", "list", "--format", "json", *arguments]).output
    return {rule["slug"]: rule["area"] for rule in json.loads(output)["rules"]}


def test_list_names_every_rule_under_its_area():
    assert listed() == {slug: path.parents[1].name for slug, path in rule_files(BUILT_IN).items()}
    text = crashlab("rules", "list", "--area", "checkpoints").stdout
    assert text.startswith("checkpoints: ")
    assert "thread-id-not-passed" in text
    assert "mcp-server-exited" not in text


@pytest.mark.parametrize(
    ("arguments", "found", "left_out"),
    [
        (["PGBOUNCER"], "pooler-drops-prepared-statements", "thread-id-not-passed"),
        (["thread_id", "uuid"], "supervisor-parses-thread-id-as-uuid", "thread-id-not-passed"),
        (["Recursion limit of 25 reached"], "cycle-without-exit", "llamaindex-workflow-outlasts-timeout"),
        (
            ["timeout", "--area", "mcp"],
            "mcp-call-slower-than-timeout",
            "llamaindex-workflow-outlasts-timeout",
        ),
        (["--package", "langgraph"], "thread-id-not-passed", "mcp-server-exited"),
        (["--package", "Pydantic_AI"], "run-exceeds-token-budget", "thread-id-not-passed"),
        (["--package", "pydantic"], "pydantic-2-11-with-old-core", "run-exceeds-token-budget"),
        (
            ["--package", "openai-agents"],
            "guardrail-tripwire-not-handled",
            "swarm-resumed-without-handoff-message",
        ),
        (["--package", "llama-index"], "metadata-longer-than-chunk-size", "thread-id-not-passed"),
    ],
)
def test_list_is_narrowed_by_words_area_and_package(arguments, found, left_out):
    assert {found, left_out} & set(listed(*arguments)) == {found}


def test_list_says_when_nothing_matches_and_names_the_areas():
    assert (
        CliRunner().invoke(main, ["rules", "list", "(zebra[", "--package", "a+("]).output
        == "No rule matches.\n"
    )
    refused = CliRunner().invoke(main, ["rules", "list", "--area", "zebra"])
    assert refused.exit_code == 2
    assert "'interrupts'" in refused.output


def test_show_explains_a_rule():
    shown = crashlab("rules", "show", "async-run-config-before-python-311").stdout
    assert "Does not help" in shown
    assert "On Python 3.10 and older" in shown


def test_show_suggests_a_close_name():
    result = crashlab("rules", "show", "thread-id-not-past")
    assert result.returncode == 2
    assert "Did you mean thread-id-not-passed" in result.stderr
