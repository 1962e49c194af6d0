"""The branches, loops and other constructs that stand around a step."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from typing import Literal

BlockKind = Literal["branch", "loop", "try", "with", "thread", "bare-thread", "context"]


@dataclass(slots=True, eq=False, repr=False)
class Block:
    """A construct around a step, within one function.

    `subject` is, for a branch, what its arms share; for a loop, the iterable; for `try`, each handler with
    what it catches; for `with`, the context manager; for a thread, the call that starts it, if any.
    """

    kind: BlockKind
    node: ast.AST
    parent: Block | None
    subject: object = None
    arm: int = 0
    ended: int | None = None
    """For `with`: the order of the last step inside. None if a `yield` keeps the block open."""
    choices: int | None = None
    """For a comprehension that keeps only the members of a literal collection: the size of that."""


def enclosing(block: Block | None, *kinds: BlockKind) -> list[Block]:
    found = []
    while block is not None:
        if block.kind in kinds:
            found.append(block)
        block = block.parent
    return found
