"""A template asks for a variable that it is not given, or has braces that were meant as text."""

import re

from msgspec.structs import replace

from crashlab.model import Hypothesis

from .error import Error

# No variable's name starts with a quote or white space. The repr of a KeyError can escape those twice.
_ODD_NAME = r"""\\?['"](?:\\+n|\\?["']|\s)"""
_MALFORMED = r"Nested replacement fields|^Single '[{}]' encountered|^unexpected '\{' in field name"


def read(error: Error) -> Hypothesis | None:
    if error.name == "UndefinedError" and (found := error.says(r"^'(\w+)' is undefined")):
        # The template has a frame of its own.
        renderer = next((site.line for site in reversed(error.sites) if site.line.file.endswith(".py")), None)
        return error.answer(
            "template",
            f"The template that {renderer or 'the app'} renders uses `{found[1]}`, which it is not given",
            "Jinja refuses an unknown variable under StrictUndefined, or when a part of it is read.",
            f"Pass `{found[1]}` to render(), or write `{found[1]} | default('')` in the template.",
            doubt="Print the names that are passed: one may be misspelt, or missing only on this path.",
        )
    frames = error.raised.frames
    is_formatting = bool(frames) and bool(
        re.search(r"\.v?format(_map)?\(", frames[-1].code) or error.passes(r"^string(/__init__)?\.py:")
    )
    # Only the first line of a long template is shown, but no other key starts as indented JSON does.
    odd_key = f"^{_ODD_NAME}" if is_formatting else r"""^'\\n *"\w+"'$"""
    is_odd_key = error.name == "KeyError" and error.says(odd_key)
    if not (is_odd_key or error.says(_MALFORMED, rf"missing (?:\w+ )?variables?:? [{{\[]?{_ODD_NAME}")):
        return None
    hypothesis = error.answer(
        "template",
        "Literal braces in a template are read as a variable",
        f"In the template that {error.caller} fills, single braces mark a variable. A JSON example, or text "
        "that was put into the template beforehand, therefore asks for an input that nobody meant.",
        "Double the literal braces, or pass the text as a variable's value or as a ready message.",
    )
    return replace(
        hypothesis,
        dimension="model-and-tool-calls",
        does_not_help=("Supplying an input under the odd name.",),
        rules_out=hypothesis.rules_out | {"origin.model", "origin.service"},
    )
