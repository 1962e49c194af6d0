"""Reading a live exception object."""

import linecache
import platform
import traceback
from functools import cache
from itertools import groupby, islice

from crashlab.model import Crash, Environment, Frame, Version, canonical_name

from . import limits
from .assembly import assemble
from .tracebacks import worker_traceback
from .tree import ExceptionTree

# CPython prints a frame that calls itself this many times, and counts the rest.
_REPEATS_SHOWN = 3


def read_exception(exception: BaseException) -> Crash:
    """The crash that an exception stands for, with the versions of this interpreter."""
    python = Version(platform.python_version(), "observed", "the running interpreter")
    return assemble(_tree(exception, set(), 1), environment=Environment(python, _installed()))


def _tree(exception: BaseException, seen: set[int], depth: int) -> ExceptionTree:
    seen.add(id(exception))

    def branch(other: object) -> ExceptionTree | None:
        # A program's own exception is not input that its author could trim, so it is cut and not refused.
        full = depth >= limits.NESTING // 2 or len(seen) >= limits.EXCEPTIONS // 2
        if full or not isinstance(other, BaseException) or id(other) in seen:
            return None
        return _tree(other, seen, depth + 1)

    kind = type(exception)
    if remote := worker_traceback(kind.__name__, _text(exception)):
        return remote
    module = "" if kind.__module__ in ("builtins", "__main__") else f"{kind.__module__}."
    tree = ExceptionTree(module + kind.__qualname__, _text(exception).strip())
    frames = _frames(exception)
    if isinstance(exception, SyntaxError) and exception.filename and exception.lineno:
        frames.append(Frame(str(exception.filename), exception.lineno, "", (exception.text or "").strip()))
        tree.message = str(exception.msg)
    tree.frames, tree.gapless = frames[-limits.FRAMES :], bool(frames)
    tree.top_seen = 0 < len(frames) <= limits.FRAMES
    notes = getattr(exception, "__notes__", ())
    tree.notes = [_text(note) for note in notes] if isinstance(notes, list | tuple) else ()
    # By name, as Python 3.10 has groups only through a backport.
    if any(base.__name__ == "BaseExceptionGroup" for base in kind.__mro__):
        tree.members = [found for member in getattr(exception, "exceptions", ()) if (found := branch(member))]
    tree.cause = branch(exception.__cause__)
    if exception.__cause__ is None and not exception.__suppress_context__:
        tree.context = branch(exception.__context__)
    return tree


def _frames(exception: BaseException) -> list[Frame]:
    calls = (
        (frame.f_code.co_filename, line, frame.f_code.co_name)
        for frame, line in traceback.walk_tb(exception.__traceback__)
    )
    return [
        Frame(file, line, function, linecache.getline(file, line or 0).strip())
        for _, repeats in groupby(calls)
        for file, line, function in islice(repeats, _REPEATS_SHOWN)
    ]


def _text(value: object) -> str:
    try:
        return str(value)
    except Exception:
        return "<exception str() failed>"


@cache
def _installed() -> dict[str, Version]:
    from importlib.metadata import distributions

    packages: dict[str, Version] = {}
    for distribution in distributions():
        metadata = distribution.metadata
        if metadata and "Name" in metadata and "Version" in metadata:
            version = Version(metadata["Version"], "observed", "the running interpreter")
            packages.setdefault(canonical_name(metadata["Name"]), version)
    return packages
