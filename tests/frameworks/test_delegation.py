"""What is lost between agents, subgraphs and mounted apps: its variants, and the harmless look-alikes."""

import pytest

import crashlab
from tests.frameworks.projects import found, found_in_repro_and_fixed, found_in_variant, programs_of

LIMITS = ("delegate-checks-shared-usage-against-default-limit", "delegate-shares-usage-without-limits")
HANDOFF = ("handoff-discards-sibling-tool-result", "handoff-among-other-tools")
SWARM = ("handoff-called-beside-another-tool", "handoff-among-other-tools")
REMOVAL = ("messages-removed-only-inside-subgraph", "messages-removed-only-in-subgraph")
MOUNT = ("mcp-mounted-app-lifespan-not-run", "mcp-app-mounted-without-lifespan")


@pytest.mark.parametrize(("name", "fact"), [LIMITS, HANDOFF, SWARM, REMOVAL, MOUNT])
def test_the_fixed_program_lacks_the_fact(name, fact, tmp_path):
    assert found_in_repro_and_fixed(name, fact, tmp_path) == (True, False)


@pytest.mark.parametrize(
    ("name", "fact", "old", "new", "is_found"),
    [
        (*LIMITS, "request_limit=200", "request_limit=None", True),
        (*LIMITS, "request_limit=200", "total_tokens_limit=9000", False),
        (*HANDOFF, "[order_status, transfer_to_refunds]", "[transfer_to_refunds]", False),
        (*HANDOFF, "graph=Command.PARENT,", "", False),
        (*REMOVAL, ".add_node(assistant)", ".add_node(assistant).add_node(prune)", False),
        (*MOUNT, 'Mount("/agent"', 'Mount("/other"', False),
        (*MOUNT, "streamable_http_app()", "sse_app()", False),
    ],
)
def test_a_variant(name, fact, old, new, is_found, tmp_path):
    assert found_in_variant(name, fact, old, new, tmp_path) is is_found


def test_a_removal_explains_no_overflow_inside_its_own_subgraph(tmp_path):
    repro, _, crash = programs_of(REMOVAL[0])
    assert not found(repro, crash.replace("name 'assistant'", "name 'housekeeping'"), REMOVAL[1], tmp_path)


def test_a_server_with_an_environment_of_its_own_may_still_have_mcp_1(tmp_path):
    repro, _, crash = programs_of("mcp-2-server-dies-on-removed-fastmcp-import")
    (tmp_path / "main.py").write_text(repro.replace("sys.executable", '"/opt/tools/bin/python"'))
    first = crashlab.diagnose(crash, project=tmp_path).findings[0]
    assert (first.rule, first.certainty) == ("mcp-server-written-for-mcp-1", "possible")
