"""The facts that this folder finds."""

from crashlab.model import FactType

TOOL_CHOICE_FORCED = FactType(
    "source.tool-choice-forced",
    "source",
    "An Agents SDK agent's settings force a tool call.",
)
HANDOFF_FILTER_WITH_SERVER_HISTORY = FactType(
    "source.handoff-filter-with-server-history",
    "source",
    "An Agents SDK run filters a handoff's input, and has a `conversation_id` or a previous response. Crash"
    " only.",
)
STOP_AT_TOOL_WITH_SERVER_HISTORY = FactType(
    "source.stop-at-tool-with-server-history",
    "source",
    "An Agents SDK run has a `conversation_id` or a previous response, and an agent whose "
    "`tool_use_behavior` can end it at a tool. Crash only.",
)
HANDOFFS_FORM_CYCLE = FactType(
    "source.handoffs-form-cycle",
    "source",
    "An Agents SDK run can reach agents that hand off in a circle. Crash only.",
)
TYPED_AGENT_WITHOUT_TOOLS = FactType(
    "source.typed-agent-without-tools",
    "source",
    "An Agents SDK run starts at an agent with an `output_type`, and no tools, handoffs or MCP servers. "
    "Crash only.",
)
