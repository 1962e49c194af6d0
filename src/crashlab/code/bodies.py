"""Parsing a file without the bodies of its functions. Each of those is parsed when it is first looked at.

Half of a large project's functions are never run. They then take no memory, and what they hold cannot matter.
"""

import ast
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from .parsing import parsed

# All up to the next string that can span lines, and then that string.
_LONG_STRING = re.compile(
    r"""((?:[^"'#]+|#.*|"(?!"")(?:[^"\\\n]+|\\[\s\S])*"?|'(?!'')(?:[^'\\\n]+|\\[\s\S])*'?)*)"""
    r"""(\"\"\"(?:[^"\\]+|\\[\s\S]|"(?!""))*"{0,3}|'''(?:[^'\\]+|\\[\s\S]|'(?!''))*'{0,3}|\Z)"""
)
# It is matched once each line end inside such a string has been replaced by a null.
_FUNCTION = re.compile(
    r"\n([ \t]*)(?:async +)?def +(\w+)\b(?:.*\n(?=\1[ \t)\]]|\n))*?[^#\n]*:[ \t]*(?:#.*)?"
    r"((?:(?:\n[ \t]*(?:#.*)?(?=\n))*\n\1[ \t]+[^\s#].*)+)"
)
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
_STUB = "pass  # cut"
_PADDING = re.compile(rf"\n\n+(?=[ \t]*{_STUB})")


class Body(NamedTuple):
    name: str
    """That of its function."""
    line: int
    whole: str
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.whole[self.start : self.end]


class Cut(ast.AST):
    """A function whose body was left out."""

    cut: Body
    on_use: Callable[[str], object]

    @cached_property
    def body(self) -> list[ast.stmt]:
        self.on_use(self.cut.name)
        head = "\n" * (self.cut.line - 2) + "async def _():\n"
        try:
            function = parsed(head + self.cut.text).body[0]
        except (SyntaxError, ValueError, MemoryError):
            # It may do anything. The file is reported by whoever parses all of it.
            function = parsed(f"{head} return unknown()").body[0]
        assert isinstance(function, ast.AsyncFunctionDef)
        return function.body


# Under the same names, by which nodes are told apart too.
_CUT_KINDS = {kind: type(kind.__name__, (kind, Cut), {}) for kind in (ast.FunctionDef, ast.AsyncFunctionDef)}


class Skeleton(NamedTuple):
    tree: ast.Module
    text: str
    """Its lines are where they are in the file."""
    bodies: list[Body]


def skeleton_of(text: str, on_use: Callable[[str], object]) -> Skeleton | None:
    """None if the text is not laid out as usual. `on_use` gets the names of the functions looked into."""
    if "\0" in text or "\f" in text:
        return None
    masked = "\n" + _LONG_STRING.sub(lambda found: found[1] + found[2].replace("\n", "\0"), text)
    kept: list[str] = []
    by_last_line: dict[int, Body] = {}
    position, line = 0, 1
    for found in _FUNCTION.finditer(masked):
        start, end = found.start(3), found.end(3) - 1
        if text[end - 1] == "\\":
            return None
        first = line + text.count("\n", position, start)
        line = first + text.count("\n", start, end)
        kept += [text[position:start], "\n" * (line - first), f"{found[1]} {_STUB}"]
        by_last_line[line] = Body(found[2], first, text, start, end)
        position = end
    skeleton = "".join([*kept, text[position:]])
    try:
        tree = parsed(skeleton)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    bodies = []
    for function in functions_in(tree):
        if len(function.body) == 1 and (body := by_last_line.get(function.body[0].lineno)):
            bodies.append(body)
            del function.body
            function.__class__ = _CUT_KINDS[type(function)]
            last_line = text[text.rfind("\n", 0, body.end) + 1 : body.end]
            vars(function).update(cut=body, on_use=on_use, end_col_offset=len(last_line.encode()))
    return Skeleton(tree, skeleton, bodies) if len(bodies) == len(by_last_line) else None


def functions_in(holder: ast.AST) -> Iterator[ast.FunctionDef | ast.AsyncFunctionDef]:
    """Those that are in no other function."""
    for name in _BLOCKS:
        for node in getattr(holder, name, ()):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                yield node
            elif hasattr(node, "body") or isinstance(node, ast.Match):
                yield from functions_in(node)


def without_padding(skeleton: str) -> str:
    return _PADDING.sub("\n", skeleton)
