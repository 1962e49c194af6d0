"""How the Agents SDK is given tools, and how it is run."""

from crashlab.code.call_trace import Call
from crashlab.code.library import Library
from crashlab.code.program import Assembly
from crashlab.frameworks.support import Support


class Agents(Assembly):
    def calls_model(self, call: Call) -> bool:
        return call.path.startswith("agents.Runner.run")


SUPPORT = Support(
    Library(
        mentions=("from agents",),
        local_calls=("Agent", "Runner.run", "run_sync"),
        tool_decorators=("function_tool",),
        tool_lists=(("Agent", None),),
    ),
    assembly=Agents,
)
