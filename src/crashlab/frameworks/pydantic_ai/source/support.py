"""How a Pydantic AI agent is given tools, and how it is run."""

from crashlab.code.call_trace import Call
from crashlab.code.library import Library
from crashlab.code.program import Assembly
from crashlab.frameworks.support import Support


class Agents(Assembly):
    def calls_model(self, call: Call) -> bool:
        return call.path.startswith("pydantic_ai.Agent.run") and call.path.count(".") == 2


SUPPORT = Support(
    Library(
        mentions=("pydantic_ai",),
        local_calls=("Agent", "run_sync", "override"),
        tool_decorators=("tool", "tool_plain"),
        tool_lists=(("Agent", None),),
    ),
    assembly=Agents,
)
