"""Adding the shapes of values and replies to a crash."""

import msgspec
from msgspec.structs import replace

from crashlab.model import Crash, Raised, Shapes, cleaned


def with_shapes(crash: Crash, document: object) -> Crash:
    """Shapes that cannot be read do not cost the app its crash."""
    try:
        shapes = cleaned(msgspec.convert(document, Shapes))
    except (msgspec.ValidationError, UnicodeError):
        return crash
    return replace(
        crash, exceptions=tuple(_underlined(each, shapes) for each in crash.exceptions), shapes=shapes
    )


def _underlined(raised: Raised, shapes: Shapes) -> Raised:
    frames = list(raised.frames)
    for scene in shapes.scenes:
        there = [index for index, frame in enumerate(frames) if (frame.file, frame.line) == scene.at[:2]]
        if there and scene.underlined and scene.error == raised.name:
            frames[there[-1]] = replace(frames[there[-1]], carets=scene.underlined)
    return replace(raised, frames=tuple(frames))
