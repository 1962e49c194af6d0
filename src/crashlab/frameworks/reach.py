"""How surely a step runs. The interpreter takes every arm of a branch, and calls all that a value may be."""

import ast
from collections.abc import Collection, Iterator

from crashlab.code.annotations import type_name
from crashlab.code.blocks import Block, enclosing
from crashlab.code.call_trace import Call, Entered, Route, Step, routes_to
from crashlab.code.concurrency import in_thread
from crashlab.code.excepts import handlers_of
from crashlab.code.values import members


def tests_around(block: Block | None, line: int) -> list[Block]:
    """The branches that a line is written inside, and not merely below, as it is below a guard."""
    return [each for each in enclosing(block, "branch") if line <= getattr(each.node, "end_lineno", line)]


def is_conditional(step: Step) -> bool:
    return bool(tests_around(step.block, step.line))


def follows_error(step: Step) -> bool:
    """Whether a step is in an `except` clause."""
    return any(isinstance(each.node, ast.Try) for each in tests_around(step.block, step.line))


def is_by_name(call: Entered) -> bool:
    """Under another name a function may be one of several things, behind a test of which it is."""
    callee = getattr(call.node, "func", None)
    return call.callee.name in (getattr(callee, "id", None), getattr(callee, "attr", None))


def is_one_of_several(step: Step) -> bool:
    """Whether a call was also made on other objects, since it is not known which one it gets."""
    if not isinstance(step, Call | Entered):
        return False
    twins = [each for each in step.activation.steps if each.node is step.node and each.block is step.block]
    return len({_target(each) for each in twins if _name(each) == _name(step)}) > 1


def _name(step: Step) -> str:
    return step.callee.name if isinstance(step, Entered) else getattr(step, "name", "")


def _target(step: Step) -> object:
    """What one line makes counts as one object, however often that line is run."""
    target = step.callee.definition if isinstance(step, Entered) else getattr(step, "receiver", None)
    return getattr(target, "node", target)


def may_be_for_another(step: Step) -> bool:
    """Whether the test above a call may pick the same object as the one that chose among several."""
    return is_conditional(step) and is_one_of_several(step)


def is_provided_for(step: Step, errors: Collection[str]) -> bool:
    """Whether a clause around a step names one of these errors, or the step is its fallback."""
    clauses = [handler for block in step.blocks("try") for handler in handlers_of(block)]
    if any(type_name(each) in errors for _, caught in clauses for each in members(caught)):
        return True
    tries = [each for each in tests_around(step.block, step.line) if isinstance(each.node, ast.Try)]
    named = (clause.type for each in tries for clause in getattr(each.node, "handlers", ()) if clause.type)
    return any(getattr(node, "id", None) in errors for each in named for node in ast.walk(each))


def is_meant_to_fail(step: Step) -> bool:
    """Whether a step is in a `try` that ends by asserting that its end is not reached."""
    for block in step.blocks("try"):
        match block.node:
            case ast.Try(body=[*_, ast.Assert(ast.Constant(False))], handlers=[_, *_]):
                return True
            case ast.Try(body=[*_, ast.Raise(ast.Call(ast.Name("AssertionError")))], handlers=[_, *_]):
                return True
    return False


def routes_in_thread(step: Step) -> Iterator[Route]:
    """The routes to a step on which no other thread can take over, as one may that consumes a generator."""

    def hands_over(each: Step) -> bool:
        return in_thread(each) or (bool(each.activation.yields) and not each.activation.is_async)

    return (route for route in routes_to(step, hands_over) if not in_thread(route[0]))
