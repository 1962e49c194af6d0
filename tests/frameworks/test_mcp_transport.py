"""Facts that are given only beside a crash: what they need, and what keeps them away."""

import pytest

from tests.frameworks.projects import found, found_in_repro_and_fixed
from tests.support import case

TIMEOUT = ("mcp-own-http-client-keeps-five-second-timeout", "mcp-http-client-without-timeout")
STDIN = ("mcp-tool-child-process-inherits-protocol-stdin", "mcp-tool-child-inherits-stdin")
CONTEXT = ("mcp-tool-sees-context-of-first-request", "mcp-tool-reads-middleware-contextvar")
BASKET = ("own-server-forgets-basket-between-calls", "mcp-tool-needs-earlier-call")
GENERATOR = ("stream-generator-advanced-in-a-new-task-per-item", "generator-advanced-in-new-task")


@pytest.mark.parametrize(("name", "fact"), [TIMEOUT, STDIN, CONTEXT, GENERATOR])
def test_the_fixed_program_lacks_the_fact(name, fact, tmp_path):
    assert found_in_repro_and_fixed(name, fact, tmp_path) == (True, False)


@pytest.mark.parametrize(
    ("name", "fact", "old", "new", "is_found"),
    [
        (*STDIN, "server.run()", 'server.run("streamable-http")', False),
        (*STDIN, "capture_output=True", 'input=""', False),
        (*CONTEXT, 'FastMCP("billing"', 'FastMCP("billing", stateless_http=True', False),
        (*BASKET, "baskets[customer] = item", "global baskets; baskets = {customer: item}", True),
        (*BASKET, "baskets[customer] = item", "baskets = {customer: item}", False),
        (*BASKET, "server.run()", 'server.run("streamable-http")', False),
        (*GENERATOR, "ensure_future(anext(events, None))", "wait_for(events.__anext__(), 5)", True),
    ],
)
def test_a_variant_of_the_program(name, fact, old, new, is_found, tmp_path):
    repro, crash = ((case(name) / file).read_text(encoding="utf-8") for file in ("repro.py", "crash.txt"))
    assert old in repro
    assert found(repro.replace(old, new), crash, fact, tmp_path) is is_found
