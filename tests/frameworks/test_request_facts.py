"""Facts about MCP sessions, Agents SDK runs and requests: the harmless programs that must lack them."""

import pytest

from tests.frameworks.projects import found, found_in_repro_and_fixed, programs_of

ENTERED = ("mcp-client-session-never-entered", "mcp-session-never-entered")
GREETED = ("mcp-request-sent-before-initialize", "mcp-session-never-initialized")
PER_CALL = ("mcp-adapter-opens-new-session-per-call", "mcp-tools-open-session-per-call")
FILTER = ("handoff-filter-drops-output-the-server-awaits", "handoff-filter-with-server-history")
TYPED = ("refusal-of-structured-output-loops-to-max-turns", "typed-agent-without-tools")
LOCAL = ("local-model-request-routed-through-proxy", "base-url-is-local")
CLIENTS = ("unclosed-clients-exhaust-file-descriptors", "clients-pile-up")
TEXT = ("text-block-placed-before-tool-result", "text-before-tool-result")
STOP = ("stop-at-tool-leaves-server-response-unanswered", "stop-at-tool-with-server-history")
CYCLE = ("handoffs-bounce-between-two-agents", "handoffs-form-cycle")
USAGE = ("usage-object-shared-across-runs-hits-request-limit", "usage-shared-between-runs")
STREAM = ("run-stream-stops-at-text-before-tool-call", "text-agent-with-tools-streamed")
CACHED = ("pydantic-ai-cached-client-outlives-event-loop", "new-pydantic-ai-agent-per-loop")


@pytest.mark.parametrize(
    ("name", "fact"), [ENTERED, GREETED, PER_CALL, FILTER, CLIENTS, TEXT, STOP, CYCLE, USAGE, STREAM, CACHED]
)
def test_the_fixed_program_lacks_the_fact(name, fact, tmp_path):
    assert found_in_repro_and_fixed(name, fact, tmp_path) == (True, False)


@pytest.mark.parametrize(
    ("name", "fact", "old", "new"),
    [
        (
            *ENTERED,
            "await self.session.init",
            "await self.session.__aenter__()\n        await self.session.init",
        ),
        (*GREETED, "class Orders:", "async def greet(it):\n    await it.initialize()\nclass Orders:"),
        (*FILTER, "input_filter=remove_all_tools", "input_filter=None"),
        (*TYPED, "output_type=Reply", "output_type=Reply, tools=[search]"),
        (*TYPED, "async def main", "agent.tools.append(search)\nasync def main"),
        (*LOCAL, 'llm_server + "/v1"', '"https://example.com/v1"'),
        (*TEXT, "[reminder, *results]", "[reminder] if left else results"),
    ],
)
def test_a_harmless_variant_lacks_the_fact(name, fact, old, new, tmp_path):
    repro, _, crash = programs_of(name)
    assert old in repro
    assert not found(repro.replace(old, new), crash, fact, tmp_path)
