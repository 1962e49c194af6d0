"""Slips in the user's code that Python spells out: an unbound name, an import cycle, a wrong call."""

import ast
import re
import sys

from crashlab.model import Hypothesis, listed

from .error import Error
from .files import Files, Line
from .inputs import has_spread
from .sites import Site
from .spelling import nearest

# The message, what stands before the call, what the line does, and the fix.
_MODES = (
    (
        "requires an object with __aiter__ method, got (generator|Stream|list)$",
        "async for .* in",
        "loops with `async for` over a synchronous stream",
        "Use the asynchronous method or client, such as astream() for stream(), or a plain `for`.",
    ),
    (
        "'(async_generator|AsyncStream)' object is not iterable",
        r"(?:for .* in|list\(|from)",
        "loops with a plain `for` over an asynchronous stream",
        "Write `async for` in an async function, or use the synchronous method, such as stream().",
    ),
    (
        "async_generator.* can't be (used in 'await'|awaited)",
        "await",
        "awaits an asynchronous stream, which has to be looped over",
        "Write `async for item in ...`, without `await`.",
    ),
    (
        r"ContextManager.* can't be (used in 'await'|awaited)",
        "await",
        "awaits a context manager, which has to be entered",
        "Write `async with ... as result`, without `await`.",
    ),
    (
        "can't be (used in 'await'|awaited)",
        "await",
        "awaits the result of a synchronous call",
        "Use the asynchronous method or client, or make the function `async def`. Or remove the `await`.",
    ),
)


def read(error: Error) -> Hypothesis | None:
    frames = error.raised.frames
    if not frames or frames[-1].owner.origin != "user" or error.is_generated:
        return None
    if error.name == "NameError" and (found := error.says(r"^name '(\w+)' is not defined")):
        return _unbound(error, error.sites[-1], found[1])
    if error.says("^attempted relative import with no known parent"):
        line = error.sites[-1].line
        return error.answer(
            "import",
            f"{line.file} was run as a script, so the relative import on line {line.number} has no package",
            "A relative import works only in a module that was imported as part of a package.",
            "Start it with `python -m PACKAGE.MODULE` from the folder above the package, "
            "or import by full name.",
        )
    if error.name == "TypeError" and (told := _wrong_mode(error, error.sites[-1].line)):
        return told
    if found := error.says(r"partially initialized module '([\w.]+)'"):
        return _cycle(error, found[1])
    if error.name == "TypeError" and (
        found := error.says(r"^([\w.<>]+)\(\) ((?:missing \d|takes|got an unexp|got multiple).*)")
    ):
        return _misfit_call(error, error.sites[-1], found[1], found[2])
    return None


def _unbound(error: Error, site: Site, name: str) -> Hypothesis:
    line = site.line
    meant = error.says(r"Did you mean:? '([\w.]+)'")
    binding = rf"^\s*((def|class) {name}\b|{name}\b[^=(]*=[^=]|(from|import) .*\b{name}\b)"
    elsewhere = list(error.files.in_code(name, binding)) if error.files else []
    here = next((each for each in elsewhere if each.file == line.file), None)
    if here and error.files and _is_for_types(error.files, here):
        return error.answer(
            "name",
            f"{line} uses {name}, which {here} imports only for type checkers",
            "`TYPE_CHECKING` is false when the program runs.",
            f"Import {name} outside `if TYPE_CHECKING`, or in the function at {line}.",
        )
    if here:
        fix = (
            f"{here} binds it, but that line had not run, or is in another scope. Bind it before {line} runs."
        )
    elif name in sys.stdlib_module_names:
        fix = f"Add `import {name}` to {line.file}."
    elif elsewhere:
        fix = f"Import it into {line.file}: {elsewhere[0]} has it."
    elif meant:
        fix = f"If {meant[1]} was meant, write that at {line}. If not, define or import {name}."
    else:
        fix = f"Define or import {name} before {line} runs."
    return error.answer(
        "name",
        f"{line} uses {name}, which {line.file} has neither defined nor imported by then",
        "Python looks a name up only when its line runs, so a rare path can hide this for long.",
        fix,
        evidence=[line.quoted] if line.text else [],
    )


def _wrong_mode(error: Error, line: Line) -> Hypothesis | None:
    """Only for the result of a call on that very line. Another value may be wrong for any reason."""
    for message, code, what, fix in _MODES:
        if error.says(message) and re.search(rf"{code} ?[\w.]+\(", line.text):
            kind = "loop" if "stream" in what else "await"
            return error.answer(
                kind,
                f"{line} {what}",
                "Python does not convert one into the other.",
                fix,
                evidence=[line.quoted],
            )
    return None


def _is_for_types(files: Files, binding: Line) -> bool:
    above = (line.text for line in reversed(files.lines(binding.file)[: binding.number]))
    return "TYPE_CHECKING:" in next((text for text in above if text[:1].isalpha()), "")


def _cycle(error: Error, module: str) -> Hypothesis | None:
    loading = [site for site in error.sites if site.frame.function == "<module>"]
    stems = [re.sub(r"(/__init__)?\.py$", "", "/" + site.frame.owner.path) for site in loading]
    starts = [index for index, stem in enumerate(stems) if stem.endswith("/" + module.replace(".", "/"))]
    # A file that imports its own name shadows a package, and no other order of imports helps there.
    if (
        not starts
        or len(loading) - starts[-1] < 2
        or any(label for label in error.stack.labels if "<user>" not in label and label.endswith(":<module>"))
    ):
        return None
    cycle = [site.line for site in loading[starts[-1] :]]
    return error.answer(
        "import",
        f"{listed(line.file for line in cycle)} import each other",
        f"{cycle[-1]} needs a name from {module}, which has only run as far as line {cycle[0].number}.",
        "Move what they share to a module of its own, "
        f"or move the import at {cycle[-1]} into the function that uses it.",
        evidence=[line.quoted for line in cycle],
    )


def _misfit_call(error: Error, site: Site, function: str, complaint: str) -> Hypothesis | None:
    """Only for the project's own functions: a library's may have changed between releases."""
    name = function.removesuffix(".__init__").rpartition(".")[2]
    call = site.call_of(name)
    keyword = re.search(r"keyword argument '(\w+)'", complaint)
    if call is None and keyword:
        # The callee comes out of a table or a variable.
        call = site.call_with(keyword[1])
    if call is None and function.endswith(".__init__") and len(site.calls) == 1:
        call = site.calls[0]  # It makes a subclass, which has inherited the method.
    if not call or not error.files or has_spread(call):
        return None
    definitions = list(error.files.in_code(name, rf"^\s*(async def|def|class) {name}\b"))
    if len(definitions) != 1 or not _is_defined_here(error, function, definitions[0]):
        return None
    definition = definitions[0]
    fix = f"Make the call at {site.line} fit the definition at {definition}."
    if keyword:
        module = error.files.module(definition.file)
        names = [each.arg for each in ast.walk(module.tree) if isinstance(each, ast.arg)] if module else []
        if meant := nearest(keyword[1], names):
            fix = f"If {meant} was meant, write that for {keyword[1]} at {site.line}."
    return error.answer(
        "call",
        f"The call of {name} at {site.line} does not fit its definition at {definition}",
        f"{function}() {complaint.rstrip('.?')}.",
        fix,
        evidence=[site.line.quoted, definition.quoted],
    )


def _is_defined_here(error: Error, function: str, definition: Line) -> bool:
    """Python names the class that has the method, which is a library's if the method is inherited."""
    owner = function.split(".")[0]
    texts = (line.text for line in error.files.lines(definition.file)) if error.files else ()
    return any(re.match(rf"\s*(async def|def|class) {re.escape(owner)}\b", text) for text in texts)
