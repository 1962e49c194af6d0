"""The agents, tools and runs of Pydantic AI."""

from typing import ClassVar

from crashlab.code.call_trace import Call, path_of
from crashlab.code.definitions import Function
from crashlab.code.interpreter import Interpreter
from crashlab.code.values import MISSING, UNKNOWN, Symbol, Value, members, options
from crashlab.frameworks.agents.source.team import Agent, Run, Style, Team, constructions, is_literal
from crashlab.frameworks.agents.source.tool import Tool, is_from, registrations, tool_of

_TOOL_METHODS = ("tool", "tool_plain", "add_function")
_HOOKS = ("system_prompt", "instructions", "output_validator", "result_validator")


class PydanticAi(Team):
    context_types = ("pydantic_ai.RunContext",)
    context_name = "deps"
    styles: ClassVar[dict[str, Style]] = {
        "run": "coroutine",
        "run_sync": "own-loop",
        "run_stream": "plain",
        "run_stream_sync": "plain",
        "run_stream_events": "plain",
        "iter": "plain",
    }
    sends_names = True

    def __init__(self, interpreter: Interpreter) -> None:
        super().__init__(interpreter)
        for handle, call in constructions(interpreter, "pydantic_ai.Agent"):
            self._add(handle, call, call.kwargs)
        self.unregistered: list[Tool] = []
        self._made: dict[Value, Tool] = {}
        self._registered: dict[Value, list[Tool]] = {}
        for tool in registrations(interpreter, (*_TOOL_METHODS, *_HOOKS, "Tool")):
            if tool.how == "Tool" and tool.is_decorated and isinstance(tool.registrar, Call):
                # The class is no decorator factory, and fails before it sees the function.
                continue
            if _is_taken_from_class(tool):
                self.unregistered.append(tool)
            elif tool.owner in self.agents or is_from(tool.registrar, "pydantic_ai"):
                self._note(tool.named_by(None, "name"))
        for handle, agent in self.agents.items():
            self._equip(handle, agent)
        overrides = interpreter.trace.calls("override")
        # None stands for an agent that is not known, which can be any.
        overridden = {self.agents.get(call.receiver) for call in overrides if "deps" in call.kwargs}
        for call in interpreter.trace.calls(*self.styles):
            for agent in filter(None, map(self.agents.get, options(call.receiver))):
                is_open = agent in overridden or None in overridden or "**" in call.kwargs
                self.runs[call] = Run(call, agent, UNKNOWN if is_open else call.argument(None, "deps"))
        self._finish()

    def runs_in_thread(self, tool: Tool) -> bool:
        return True

    def _note(self, tool: Tool) -> None:
        if tool.how == "Tool":
            self._made[tool.place] = tool
        else:
            self._registered.setdefault(tool.owner, []).append(tool)
        if tool.how not in _HOOKS:
            self.tools.append(tool)

    def _equip(self, handle: Value, agent: Agent) -> None:
        agent.output_type = agent.settings.get("output_type", agent.settings.get("result_type"))
        given = [(agent.made, each) for each in self.given(agent, "tools")]
        holders = [handle]
        for toolset in self.given(agent, "toolsets"):
            if isinstance(toolset, Call) and toolset.name == "FunctionToolset":
                holders.append(toolset)
                tools = toolset.argument(0, "tools")
                if is_literal(tools):
                    given += [(toolset, each) for each in members(tools)]
                elif tools is not MISSING:
                    agent.gaps.add("some of its tools")
        for place, each in given:
            if isinstance(each, Function):
                agent.tools.append(tool_of(each, place))
            elif isinstance(each, Call):
                agent.tools.append(self._made.get(each) or Tool(each))
        for tool in (tool for holder in holders for tool in self._registered.get(holder, ())):
            (agent.hooks if tool.how in _HOOKS else agent.tools).append(tool)
        instructions = members(agent.settings.get("instructions"))
        agent.hooks += [tool_of(each, agent.made) for each in instructions if isinstance(each, Function)]


def _is_taken_from_class(tool: Tool) -> bool:
    """As in `@Agent.tool`, where the function takes the place of `self`, and nothing is registered."""
    is_of_class = isinstance(tool.registrar, Symbol) or isinstance(tool.owner, Symbol)
    path = path_of(tool.registrar)
    return is_of_class and path.startswith("pydantic_ai.") and path.endswith(f".Agent.{tool.how}")
