"""A file that is parsed function by function gives the tree that it gives in one piece."""

import ast
import dataclasses
import inspect

import pytest

from crashlab.code.bodies import skeleton_of

UNUSUAL = '''
def marked(a="#"):
    return a
def prompt(b=lambda: 1):  # a comment:
    text = """
def inside_a_string():
    pass
"""
# At the margin.

    return f"""{text}
é"""
async def spread(
    a: int,
) -> dict[
    str, int
]:
\tdef inner(): ...
\tawait inner()
def short(): return \'"""\'
if short:
    class Nested:
        @property
        def value(self):
            "One's own."
        other = 1
'''


@pytest.mark.parametrize("text", [UNUSUAL, inspect.getsource(dataclasses)], ids=["unusual", "dataclasses"])
def test_the_tree_is_the_same(text):
    def nodes(tree):
        return [
            (type(each).__name__, getattr(each, "lineno", 0), getattr(each, "end_lineno", 0))
            for each in ast.walk(tree)
        ]

    used = []
    tree, _, bodies = skeleton_of(text, used.append)
    assert (used, len(bodies) > 2) == ([], True)
    assert (nodes(tree), ast.unparse(tree)) == (nodes(ast.parse(text)), ast.unparse(ast.parse(text)))
    assert sorted(used) == sorted(body.name for body in bodies)


@pytest.mark.parametrize("body", ["x = [\n1]", "x = 1 + \\\n-2", "x = 1\n\f"])
def test_a_layout_that_would_mislead_is_not_cut(body):
    assert skeleton_of(f"def f():\n    {body}\n", print) is None
