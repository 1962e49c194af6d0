"""Finding a traceback's frames in a project, whose root, file names and lines may differ."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from crashlab.model import Crash, Frame

from .call_trace import Activation
from .modules import Module

_CELL = re.compile(r"ipykernel|ipython-input|^<?(?:Cell )?In ?\[|\.ipynb", re.IGNORECASE)
_CODE, _LINE, _FOLDER = 4, 1, 6


class Spot(NamedTuple):
    """A place in the project that a frame may be. `line` is None if the function has changed since."""

    module: Module
    function: ast.AST
    line: int | None
    score: int


def user_frames(crash: Crash) -> list[Frame]:
    frames = (frame for index in range(len(crash.exceptions)) for frame in crash.stack(index))
    return [frame for frame in dict.fromkeys(frames) if frame.owner.origin == "user"]


def entry_frames(crash: Crash) -> list[Frame]:
    """The user's frames that no frame of the user's has called."""
    stacks = (crash.stack(index) for index in range(len(crash.exceptions)))
    return [
        frame
        for stack in stacks
        for position, frame in enumerate(stack)
        if frame.owner.origin == "user" and not (position and stack[position - 1].owner.origin == "user")
    ]


def may_hold(frames: list[Frame], module: Module) -> bool:
    """False if `locate` can find none of the frames in a module."""
    for frame in frames:
        if frame.owner.path.rpartition("/")[2] == module.path.name:
            return True
        is_defined = not frame.function.isidentifier() or frame.function in module.text
        if is_defined and _may_have_line(module, frame) and _bare(frame.code) in _squeezed(module.text):
            return True
    return False


def _may_have_line(module: Module, frame: Frame) -> bool:
    words = re.findall(r"\w+", frame.code.partition("  #")[0])
    return bool(frame.code.strip()) and all(word in module.text for word in words)


def locate(frames: list[Frame], runs: dict[ast.AST, list[Activation]]) -> dict[Frame, list[Spot]]:
    """Find each frame by its function, code and path."""
    by_name: dict[str, list[tuple[Module, ast.AST]]] = defaultdict(list)
    for function, activations in runs.items():
        first = activations[0]
        by_name[first.name if first.definition else "<module>"].append((first.module, function))
    candidates = {frame: list(_candidates(frame, by_name)) for frame in frames}
    # Frames of one file vote together, which tells a script from a near copy beside it.
    votes: dict[tuple[str, Module], int] = defaultdict(int)
    for frame, spots in candidates.items():
        for module in {spot.module for spot in spots}:
            votes[frame.file, module] += max(spot.score for spot in spots if spot.module is module)
    located = {}
    for frame, spots in candidates.items():
        ranks = [(votes[frame.file, spot.module], spot.score) for spot in spots]
        located[frame] = [spot for spot, rank in zip(spots, ranks, strict=True) if rank == max(ranks)]
    # A line as common as `main()` is no sign that this is the project that crashed.
    is_telling = any(
        spot.score > _CODE + _LINE or len(frame.code) > 24 for frame in frames for spot in located[frame]
    )
    return located if is_telling or sum(map(bool, located.values())) > 1 else {}


def _candidates(frame: Frame, by_name: dict[str, list[tuple[Module, ast.AST]]]) -> Iterator[Spot]:
    is_top = frame.function.startswith(("<module", "<cell")) or (
        not frame.function and bool(_CELL.search(frame.file))
    )
    # Before Python 3.12 a comprehension has a frame of its own.
    is_anonymous = not is_top and frame.function in ("", "<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>")
    if is_anonymous:
        functions = [each for group in by_name.values() for each in group]
    else:
        functions = by_name.get("<module>" if is_top else frame.function, [])
    code = _bare(frame.code)
    parts = frame.owner.path.split("/")
    for module, function in functions:
        shared = _shared_suffix(parts, module.path.parts)
        first, last = getattr(function, "lineno", 1), getattr(function, "end_lineno", len(module.lines))
        inside = frame.line is not None and first <= frame.line <= last
        if (shared or not is_anonymous) and _may_have_line(module, frame):
            lines = [n for n in range(first, last + 1) if _bare(module.lines[n - 1]) == code]
            if lines:
                line = min(lines, key=lambda n: abs(n - (frame.line or 0)))
                score = _CODE + _LINE if line == frame.line else _CODE
                yield Spot(module, function, line, score + _FOLDER * shared)
                continue
        if shared and inside and not code:
            yield Spot(module, function, frame.line, _FOLDER * shared)
        elif shared and not is_top and not is_anonymous:
            yield Spot(module, function, None, _FOLDER * shared - _CODE)


def _squeezed(code: str) -> str:
    """Code as it stays under a formatter."""
    return "".join(code.split()).replace("'", '"')


def _bare(line: str) -> str:
    return _squeezed(line.partition("  #")[0])


def _shared_suffix(first: list[str], second: tuple[str, ...]) -> int:
    pairs = zip(reversed(first), reversed(second), strict=False)
    return next(
        (count for count, (ours, theirs) in enumerate(pairs) if ours != theirs), min(len(first), len(second))
    )
