"""How the facts of a recording are put."""

import re

from crashlab.model import Evidence, Fact, Location

from .schema import Place


def seen(name: str, text: str, at: Place | None = None, **details: str) -> Fact:
    location = Location(at[0], at[1]) if at else None
    return Fact(f"recording.{name}", True, Evidence("recording", text, location), details)


def ruled_out(name: str, text: str) -> Fact:
    return Fact(f"recording.{name}", False, Evidence("recording", text))


def where(place: Place | None) -> str:
    if place is None:
        return "an unknown line"
    file, line, function = place
    name = re.split(r"[\\/]", file)[-1]
    return f"{name}:{line} in {function}" if function and not function.startswith("<") else f"{name}:{line}"
