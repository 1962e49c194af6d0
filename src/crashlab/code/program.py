"""A project after it has been interpreted: the questions that several facts ask of it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from .call_trace import Activation, Call, Route, Step, makers, path_of, routes_to, steps_under
from .graph import Graph, Node
from .interpreter import Interpreter
from .modules import Module
from .recovery import Graphs, tool_bodies
from .values import Definition, Function, Traced, Value, members

_WEB_FRAMEWORKS = (
    "fastapi",
    "flask",
    "starlette",
    "quart",
    "sanic",
    "litestar",
    "aiohttp",
    "django",
    "ninja",
    "chainlit",
)
_TOOL_DECORATORS = ("tool", "tool_plain", "function_tool")
_Answer = TypeVar("_Answer")


class Membership(NamedTuple):
    graph: Graph
    node: Node


class Program:
    def __init__(self, interpreter: Interpreter) -> None:
        self.interpreter = interpreter
        self.trace = interpreter.trace
        self.graphs = Graphs(interpreter)
        self.bodies: dict[Activation, list[Membership]] = defaultdict(list)
        """The functions that graphs run: as nodes, tools or middleware."""
        for graph in self.graphs.all:
            for node in graph.nodes.values():
                for body in node.bodies:
                    self.bodies[body].append(Membership(graph, node))
        self.answers: dict[object, Any] = {}
        """The results of the `asked_once` functions."""
        self._stored = Traced("stored")
        self._reach: dict[Module, frozenset[Module]] = {}
        self.tools = self._find_tools()
        for graph in self.graphs.all:
            for run, _ in graph.runs:
                for parent, node in self.nodes_around(run):
                    graph.parents.append(parent)
                    node.subgraphs.append(graph)

    def node_routes(self, step: Step) -> Iterator[tuple[Route, Membership]]:
        """Each way in which a node of a graph gets to a step."""
        for route in routes_to(step):
            for membership in self.bodies.get(route[0].activation, ()):
                yield route, membership

    def nodes_around(self, step: Step) -> list[Membership]:
        return list(dict.fromkeys(membership for _, membership in self.node_routes(step)))

    def steps_run_by(self, steps: Iterable[Step]) -> list[Step]:
        """All that these steps lead to, the nodes of the graphs that they run included."""
        found: list[Step] = []
        seen: set[Graph] = set()
        pending = list(steps)
        while pending:
            reached = list(steps_under(pending))
            found += reached
            runs = [self.graphs.compiled(step.receiver) for step in reached if isinstance(step, Call)]
            fresh = [graph for run in runs if run for graph in run[0].family() if graph not in seen]
            seen.update(fresh)
            nodes = [node for graph in dict.fromkeys(fresh) for node in graph.nodes.values()]
            pending = [step for node in nodes for body in node.bodies for step in body.steps]
        return found

    def as_reducer(self, function: Function) -> tuple[Traced, Activation]:
        """Run a function as a reducer. Gives the stored value that it is handed, and the run."""
        return self._stored, self.interpreter.run_callback(function, self._stored)

    def may_get_checkpointer(self, compiled: Call) -> bool:
        """Whether the project may set or replace a graph's checkpointer after compiling it."""
        return any(
            each is compiled or path_of(each).startswith(".") or not path_of(each) for each in self._refitted
        )

    @cached_property
    def _refitted(self) -> list[Value]:
        return [call.receiver for call in self.trace.calls("__setattr__") if call.args[0] == "checkpointer"]

    def imported_by(self, module: Module) -> frozenset[Module]:
        """A module and all of the project that it imports, directly or not."""
        if module not in self._reach:
            found, pending = {module}, [module]
            while pending:
                fresh = pending.pop().imports - found
                found |= fresh
                pending += fresh
            self._reach[module] = frozenset(found)
        return self._reach[module]

    def together(self, first: Step, second: Step) -> bool:
        """Whether two steps can belong to one process, and not to two scripts that lie side by side."""
        return second.module in self.imported_by(first.module) or first.module in self.imported_by(
            second.module
        )

    def _find_tools(self) -> dict[Activation, list[Value]]:
        """The functions that a model can call, each with the agents and decorators that make it a tool."""
        found: dict[Activation, list[Value]] = defaultdict(list)
        for definition in self.interpreter.definitions:
            for decorator in definition.decorators:
                if path_of(decorator).rpartition(".")[2] in _TOOL_DECORATORS:
                    for body in self.interpreter.runs_of(definition):
                        found[body] += [definition, *makers(decorator)]
        for call in self.trace.calls("Agent", "ToolNode", "bind_tools", "create_agent", "create_react_agent"):
            position = {"ToolNode": 0, "bind_tools": 0, "Agent": None}.get(call.name, 1)
            for body in tool_bodies(call.argument(position, "tools")):
                found[body].append(call)
        return found

    @cached_property
    def handlers(self) -> set[Definition]:
        """The functions that a web server calls: its routes, and its start-up hooks."""
        found = {
            definition
            for definition in self.interpreter.definitions
            if any(path_of(each).partition(".")[0] in _WEB_FRAMEWORKS for each in definition.decorators)
        }
        for call in self.trace.calls(
            "FastAPI", "Starlette", "Route", "add_api_route", "add_url_rule", "path"
        ):
            if call.is_from(*_WEB_FRAMEWORKS):
                given = [each for value in (*call.args, *call.kwargs.values()) for each in members(value)]
                found.update(each.definition for each in given if isinstance(each, Function))
        return found

    def is_callback(self, activation: Activation) -> bool:
        """Whether a framework calls a function for each request or step."""
        return activation in self.bodies or activation in self.tools or activation.definition in self.handlers

    def handlers_of(self, step: Step) -> Iterator[Activation]:
        """The web handlers that lead to a step, nearest first."""
        above = (route[0].activation for route in routes_to(step)) if self.handlers else ()
        return (each for each in above if each.definition in self.handlers)

    def handler_of(self, step: Step) -> Activation | None:
        """A web handler that leads to a step."""
        return next(self.handlers_of(step), None)


def asked_once(question: Callable[[Program], _Answer]) -> Callable[[Program], _Answer]:
    """Keep the answer to a question that several facts ask, for as long as the program lives."""

    def ask(program: Program) -> _Answer:
        if question not in program.answers:
            program.answers[question] = question(program)
        answer: _Answer = program.answers[question]
        return answer

    return ask
