"""A place in a recorded program, as a fact gives it."""

import re

from crashlab.model import Location

from .schema import Place


def location(place: Place | None) -> Location | None:
    return Location(place[0], place[1]) if place else None


def where(place: Place | None) -> str:
    if place is None:
        return "an unknown line"
    file, line, function = place
    name = re.split(r"[\\/]", file)[-1]
    return f"{name}:{line} in {function}" if function and not function.startswith("<") else f"{name}:{line}"
