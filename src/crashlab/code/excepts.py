"""What the `except` clauses around a step catch."""

import ast

from .annotations import type_name
from .blocks import Block
from .call_trace import Step
from .values import Value, members


def catches(caught: Value, names: set[str]) -> bool:
    """Whether the type in an `except` clause is one of these. None is a bare `except`."""
    return caught is None or any(type_name(each) in names for each in members(caught))


def handlers_of(block: Block) -> list[tuple[ast.ExceptHandler, Value]]:
    return block.subject if isinstance(block.subject, list) else []


def reraises(handler: ast.ExceptHandler) -> bool:
    raised = [node.exc for node in ast.walk(handler) if isinstance(node, ast.Raise)]
    return any(each is None or getattr(each, "id", "") == handler.name for each in raised)


def is_caught(step: Step, names: set[str]) -> bool:
    """Whether a clause around a step, in its own function, catches one of these."""
    return any(catches(caught, names) for block in step.blocks("try") for _, caught in handlers_of(block))
