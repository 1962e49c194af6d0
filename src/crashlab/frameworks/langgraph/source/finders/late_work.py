"""Work that a node or a tool puts off, so that it can run when the graph's run is over."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from crashlab.code.call_trace import (
    Activation,
    Call,
    Entered,
    Step,
    calls_under,
    ingredients,
    routes_to,
    steps_under,
)
from crashlab.code.definitions import Definition, Function, Instance
from crashlab.code.program import Program, asked_once
from crashlab.code.scene import Scene
from crashlab.code.scope import Scope
from crashlab.code.values import Items, Value
from crashlab.frameworks.finding import At, Place, Sighting, finder, on_stack
from crashlab.frameworks.reach import is_by_name

from ... import facts
from .run_config import called_by_runs, config_reads

_EXPRESSION = "<genexpr>"
# These keep what they are given for later. Most other calls are done with it when they return.
_KEEPERS = (
    *("append", "extend", "insert", "add", "put", "put_nowait", "setdefault", "__setitem__", "__setattr__"),
    *("add_task", "register", "map", "filter"),
)


class _Late(NamedTuple):
    """A function's run that is put off by a step of a node or tool, or by one of its helpers."""

    body: Activation
    what: str
    maker: Activation
    place: Place


def _lazy_calls(body: Activation) -> Iterator[_Late]:
    for step in steps_under(body.steps):
        if not isinstance(step, Entered):
            continue
        if step.callee.yields:
            what = "async generator" if step.callee.is_async else "generator"
            yield _Late(step.callee, what, step.activation, step)
        elif step.callee.is_async:
            yield _Late(step.callee, "coroutine", step.activation, step)


def _functions_in(value: Value) -> Iterator[Definition]:
    """The functions that whoever gets a value can call: those in it, and the methods of its objects."""
    for part in ingredients(value):
        if isinstance(part, Function):
            yield part.definition
        elif isinstance(part, Instance) and part.cls:
            found = (member for cls in part.cls.lineage() for member in cls.members.values())
            yield from (member.definition for member in found if isinstance(member, Function))


def _handed_on(body: Activation) -> Iterator[tuple[Definition, Activation, Place]]:
    """Each function that can outlive a node or tool, with what hands it on, and where."""
    for leaving in body.returns:
        for function in _functions_in(leaving.value):
            yield function, body, At(body.module, leaving.line)
    for call in calls_under([body]):
        for function in _functions_in(Items([*call.args, *call.kwargs.values()])):
            # A closure exists only by the call that made it, whereas anyone can reach a module's function.
            if function.scope.in_function or call.name in _KEEPERS:
                yield function, call.activation, call


def _callbacks(program: Program, body: Activation) -> Iterator[_Late]:
    for function, maker, place in _handed_on(body):
        for run in program.trace.runs[function].values():
            yield _Late(run, "callback", maker, place)


@asked_once
def _late_work(program: Program) -> dict[Activation, list[_Late]]:
    found: dict[Activation, list[_Late]] = defaultdict(list)
    for body in called_by_runs(program):
        for late in (*_lazy_calls(body), *_callbacks(program, body)):
            found[late.body].append(late)
    return found


def _generator_expression(step: Step) -> ast.GeneratorExp | None:
    """The one whose items a step works out. The interpreter runs it at once, where Python does not."""
    loops = [block.node for block in step.blocks("loop") if isinstance(block.node, ast.comprehension)]
    if not loops:
        return None
    expressions = (node for node in ast.walk(step.activation.code) if isinstance(node, ast.GeneratorExp))
    return next((each for each in expressions if loops[-1] in each.generators), None)


def _is_made_outside(function: Definition, scene: Scene, *, is_callback: bool) -> bool:
    """Whether the app can also get to a function other than through a graph's run."""
    own = scene.program.trace.runs[function].values()
    if isinstance(function.scope, Scope) and function.scope.in_function:
        calls = function.scope.activation.callers
    else:
        # A callback that is called under another name may be the very one that a node handed on.
        calls = [call for run in own for call in run.callers if not is_callback or is_by_name(call)]
    above = (route[0].activation for call in calls for route in routes_to(call))
    return any(
        scene.program.is_entry(each) or (each in scene.activations and each not in own) for each in above
    )


def _ran_without_maker(sighting: Sighting, scene: Scene) -> bool:
    [put_off] = sighting.subjects
    if not on_stack(sighting, scene) or not isinstance(put_off, Activation) or put_off.definition is None:
        return False
    functions = [frame.function for frame in scene.frames]
    is_callback = sighting.details["what"] == "callback"
    if sighting.details["maker"] in functions or _is_made_outside(
        put_off.definition, scene, is_callback=is_callback
    ):
        return False
    if sighting.details["function"] == _EXPRESSION:
        return _EXPRESSION in functions
    return put_off in scene.activations


def _all_called_directly(scene: Scene) -> bool:
    """Whether each function on the stack is an entry, or is seen to be called by the one above it."""
    called = {step.callee.definition for step in scene.steps if isinstance(step, Entered)}
    functions = [each for each in scene.activations if not scene.program.is_entry(each)]
    return all(each.definition in called for each in functions)


@finder(facts.RUN_CONFIG_READ_AFTER_RUN, _ran_without_maker, _all_called_directly)
def run_config_read_after_run(program: Program) -> Iterator[Sighting]:
    for read in config_reads(program):
        # The outermost is the one that the app was handed.
        for step, *_ in reversed(list(routes_to(read))):
            body = step.activation
            for late in _late_work(program).get(body, ()):
                yield _sighting(late, f"{body.name}()", read)
            expression = _generator_expression(step)
            if expression and any(
                route[0].activation in called_by_runs(program) for route in routes_to(step)
            ):
                late = _Late(body, "generator", body, At(body.module, expression.lineno))
                yield _sighting(late, _EXPRESSION, read)


def _sighting(late: _Late, function: str, read: Call) -> Sighting:
    text = (
        f"{late.maker.name}() makes this {late.what} during a graph's run, "
        f"and its {read.name}() at {read.place} runs only when it is used"
    )
    details = {"function": function, "maker": late.maker.name, "what": late.what}
    return Sighting(late.place, text, details, sure=False, step=read, subjects=[late.body])
