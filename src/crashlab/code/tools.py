"""The project's functions that a model can call."""

from collections import defaultdict

from .call_trace import Activation, Call, makers, path_of
from .definitions import Function
from .interpreter import Interpreter
from .values import Value, members


def find_tools(interpreter: Interpreter) -> dict[Activation, list[Value]]:
    """Each tool, with the agents and decorators that make it one."""
    found: dict[Activation, list[Value]] = defaultdict(list)
    for definition in interpreter.definitions:
        for decorator in definition.decorators:
            if path_of(decorator).rpartition(".")[2] in interpreter.library.tool_decorators:
                for body in interpreter.runs_of(definition):
                    found[body] += [definition, *makers(decorator)]
    positions = dict(interpreter.library.tool_lists)
    for call in interpreter.trace.calls(*positions):
        for body in tool_bodies(interpreter, call.argument(positions[call.name], "tools")):
            found[body].append(call)
    return found


def tool_bodies(interpreter: Interpreter, tools: Value) -> list[Activation]:
    """The runs of the project's functions in a list of tools."""
    positions = dict(interpreter.library.tool_lists)
    bodies: list[Activation] = []
    for tool in members(tools):
        if isinstance(tool, Function):
            bodies += interpreter.runs_of(tool.definition)
        elif isinstance(tool, Call) and tool.name in positions:
            bodies += tool_bodies(interpreter, tool.argument(positions[tool.name], "tools"))
        elif isinstance(tool, Call):
            for given in (*tool.args, *tool.kwargs.values()):
                if isinstance(given, Function):
                    bodies += interpreter.runs_of(given.definition)
    return bodies
