"""Whose function refused an argument."""

import sys
from collections.abc import Iterator

from crashlab.code.program import Program
from crashlab.code.scene import Scene
from crashlab.frameworks.finding import Sighting, finder
from crashlab.model import distribution_of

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
