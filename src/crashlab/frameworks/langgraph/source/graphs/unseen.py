"""What a graph may get from code that is not followed. Nothing that it may get is said to be absent."""

from crashlab.code.call_trace import Call, path_of, routes_to
from crashlab.code.definitions import Definition, Function
from crashlab.code.program import Program, asked_once
from crashlab.code.values import UNKNOWN, Mapping, Value, members

from .graph import Graph, checkpointers
from .recovery import graphs_of, may_use_arguments

_IN_CONFIG = ("__pregel_checkpointer", "CONFIG_KEY_CHECKPOINTER")


def savers_of(program: Program, graph: Graph) -> list[Value]:
    """What a graph or one around it is seen to be given as its checkpointer, when it is compiled or later."""
    compiles = [call for outer in graph.ancestry() for call in outer.compiles]
    given = [saver for call in compiles for saver in checkpointers(call)]
    given += [saver for holder, saver in _refits(program) if _compile_of(program, holder) in compiles]
    return [saver for saver in given if saver is not None]


def may_get_checkpointer(program: Program, compiled: Call) -> bool:
    """Whether the project may set or replace a graph's checkpointer after compiling it."""
    holders = (holder for holder, _ in _refits(program))
    return refits_unknown(program) or any(_compile_of(program, each) is compiled for each in holders)


def refits_unknown(program: Program) -> bool:
    """Whether a checkpointer is given to an object that may be any graph."""
    return any(not path_of(holder) or path_of(holder).startswith(".") for holder, _ in _refits(program))


def is_handed_on(program: Program, compiled: Call) -> bool:
    """Whether a compiled graph gets into code that may run it in any way, or make it part of another."""
    return any(_compile_of(program, each) is compiled for each in _handed_on(program))


def may_be_nested(program: Program, run: Call) -> bool:
    """Whether a run may be made inside another, from which it gets its config, context and checkpointer."""
    for step, *_ in routes_to(run):
        body = step.activation
        if body in graphs_of(program).bodies or body in program.tools:
            return True
        if not body.callers and body.definition in _possible_nodes(program):
            return True
    return False


def _compile_of(program: Program, value: Value) -> Call | None:
    found = graphs_of(program).compiled(value)
    return found[1] if found else None


@asked_once
def _refits(program: Program) -> list[tuple[Value, Value]]:
    """Each object that is given a checkpointer once it is made, with that checkpointer."""
    trace = program.trace
    stores = [[call.receiver, *call.args] for call in trace.calls("__setattr__")]
    stores += [call.args for call in trace.calls("setattr") if len(call.args) == 3]
    for call in trace.calls("copy"):
        if isinstance(changes := call.argument(0, "update"), Mapping):
            stores += [[call.receiver, *entry] for entry in changes.entries.items()]
    found = [
        (each, saver) for holder, name, saver in stores if name == "checkpointer" for each in members(holder)
    ]
    if any(module.has(key) for module in program.modules for key in _IN_CONFIG):
        found.append((UNKNOWN, UNKNOWN))
    return found


@asked_once
def _handed_on(program: Program) -> list[Value]:
    return [
        each for call in filter(may_use_arguments, program.trace.all_calls()) for each in _arguments(call)
    ]


@asked_once
def _possible_nodes(program: Program) -> set[Definition]:
    """The functions that are made into runnables, or added to a graph that could not be resolved."""
    calls = program.trace.calls(
        "add_node", "add_sequence", "RunnableLambda", "from_function", "Tool", "__or__"
    )
    functions = (each for call in calls for each in _arguments(call) if isinstance(each, Function))
    found = {(each.wraps or each).definition for each in functions}
    for definition in program.interpreter.definitions:
        if any(path_of(each).startswith(("langgraph.", "langchain")) for each in definition.decorators):
            found.add(definition)
    return found


def _arguments(call: Call) -> list[Value]:
    given = [each for value in (*call.args, *call.kwargs.values()) for each in members(value)]
    return given + [each for value in given if isinstance(value, Mapping) for each in value.entries.values()]
