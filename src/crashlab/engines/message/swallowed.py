"""The program's own "gave up" error, after a loop that threw the real one away or never met its goal."""

import ast

from msgspec.structs import replace

from crashlab.model import Hypothesis, listed

from .error import Error
from .sites import Site, last_name

_GIVES_UP = r"(?i)retr(y|ies)|attempts?|tries|g[ai]ve up|(max\w*|too many)\W(steps|iterations|turns|rounds)"
_LONGEST_TEST = 120


def read(error: Error) -> Hypothesis | None:
    frames = error.raised.frames
    is_own = frames and frames[-1].owner.origin == "user" and frames[-1].code.startswith("raise ")
    site = error.site if is_own and len(error.crash.exceptions) == 1 else None
    if not (site and site.module and error.says(_GIVES_UP)):
        return None
    functions = [
        node
        for node in ast.walk(site.module.tree)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        and node.lineno < site.line.number <= (node.end_lineno or 0)
    ]
    loops = [
        node for each in functions[-1:] for node in ast.walk(each) if isinstance(node, ast.For | ast.While)
    ]
    tries = [
        node
        for loop in loops
        for node in loop.body
        if isinstance(node, ast.Try) and (node.end_lineno or 0) < site.line.number
    ]
    handlers = [
        each for node in tries[-1:] for each in node.handlers if not isinstance(each.body[-1], ast.Raise)
    ]
    if not handlers:
        return _ran_out(error, site, loops)
    caught = listed(
        last_name(kind) or "any error"
        for each in handlers
        for kind in getattr(each.type, "elts", [each.type])
    )
    attempt, handler = (site.line._replace(number=n, text="") for n in (tries[-1].lineno, handlers[0].lineno))
    hypothesis = error.answer(
        "swallowed",
        f"Every try at {attempt} failed with {caught}, and {handler} dropped that error",
        "The error in the traceback only says that the tries ran out.",
        f"Log the error at {handler}, keep the last one, and raise from it at {site.line}.",
        at=handler,
        doubt=f"Print the error that {handler} catches: it names the cause.",
    )
    return replace(hypothesis, direct=True, support=5)


def _ran_out(error: Error, site: Site, loops: list[ast.For | ast.While]) -> Hypothesis | None:
    """A loop above the `raise` that only a test can leave."""
    for loop in (each for each in loops if each.lineno < site.line.number):
        goals = [
            node
            for node in ast.walk(loop)
            if isinstance(node, ast.If) and any(isinstance(each, ast.Return) for each in node.body)
        ]
        is_after = all((each.end_lineno or 0) < site.line.number for each in loop.body)
        if goals and is_after:
            start, goal = (site.line._replace(number=each.lineno, text="") for each in (loop, goals[0]))
            test = ast.unparse(goals[0].test)[:_LONGEST_TEST]
            return error.answer(
                "swallowed",
                f"The loop at {start} ran out, as no round passed `{test}` at {goal}",
                "If that tests a model's reply, the model never finished, or finished in another form.",
                f"Log what is tested at {goal}. Accept that form, or have the prompt say how to finish.",
                at=goal,
                doubt=f"Print what {goal} tests in the last round.",
            )
    return None
