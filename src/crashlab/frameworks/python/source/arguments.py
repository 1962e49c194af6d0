"""Whose function refused an argument, and whose class or module lacks a name."""

import ast
import sys
from collections.abc import Iterator

from crashlab.code.modules import Module
from crashlab.code.program import Program
from crashlab.code.scene import Scene
from crashlab.frameworks.finding import At, Sighting, finder
from crashlab.model import distribution_of
from crashlab.packages.missing_names import is_standard, lacking_object

from .. import facts


def _was_refused(sighting: Sighting, scene: Scene) -> bool:
    """Whether this very call was refused, and not one that the library made further down."""
    if sighting.step not in scene.steps:
        return False
    refusal = f"unexpected keyword argument '{sighting.details['key']}'"
    return any(
        refusal in raised.message and raised.frames[-1:] == tuple(scene.frames[-1:])
        for raised in scene.crash.exceptions
    )


@finder(facts.REFUSED_KEYWORD_GOES_TO_PACKAGE, _was_refused)
def refused_keyword_goes_to_package(program: Program) -> Iterator[Sighting]:
    for call in (call for call in program.trace.all_calls() if call.kwargs):
        top, dot, _ = call.path.partition(".")
        if top and dot and top not in sys.stdlib_module_names:
            package = distribution_of(call.path)
            for key in call.kwargs:
                text = f"{call.name}() comes from the package {package}"
                yield Sighting(call, text, {"key": key, "provider": package}, sure=False, step=call)


def _is_lacking(sighting: Sighting, scene: Scene) -> bool:
    is_loaded = sighting.place.module in scene.modules
    return is_loaded and any(lacking_object(raised) in sighting.keys for raised in scene.crash.exceptions)


@finder(facts.LACKING_OBJECT, _is_lacking)
def owners_of_names(program: Program) -> Iterator[Sighting]:
    for module in program.interpreter.imports.scopes:
        for line, name, package in _names_in(module, program):
            if package is None:
                text, details = f"{name} is the project's own", {"owner": "project"}
            else:
                text, details = (
                    f"{name} comes from the package {package}",
                    {"owner": "package", "provider": package},
                )
            yield Sighting(At(module, line), text, {"key": name, **details}, sure=False, keys=[name])


def _names_in(module: Module, program: Program) -> Iterator[tuple[int, str, str | None]]:
    """What a module defines or imports at its top level, each with the package that it is from."""

    for node in module.tree.body:
        if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            yield node.lineno, node.name, None
        for imported, names in _imports(node):
            top = imported.partition(".")[0]
            if program.interpreter.imports.modules.find(top, module):
                yield node.lineno, top, None
            elif not is_standard(top):
                yield from ((node.lineno, name, distribution_of(imported)) for name in (top, *names))


def _imports(node: ast.stmt) -> list[tuple[str, list[str]]]:
    """The modules that a statement imports by their full names, each with what it takes from them."""
    if isinstance(node, ast.Import):
        return [(alias.name, []) for alias in node.names]
    if isinstance(node, ast.ImportFrom) and node.module and not node.level:
        return [(node.module, [alias.name for alias in node.names])]
    return []
