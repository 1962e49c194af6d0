"""The code on a crash's stack, as a set-up has it."""

from collections.abc import Iterator

from crashlab.model import Crash, Frame

from .bench import Setup
from .source_file import SourceFile

_INSTALLED = "/site-packages/"


def traceable_frames(crash: Crash, setup: Setup) -> Iterator[tuple[str, Frame]]:
    """The user's and the libraries' frames, outermost first, each with how its path ends in any set-up."""
    for index in reversed(crash.lineage()):
        for frame in crash.exceptions[index].frames:
            if copied := setup.program.copied_path(frame.file):
                yield f"/{copied}", frame
            elif _INSTALLED in frame.file:
                yield _INSTALLED + frame.file.rpartition(_INSTALLED)[2], frame


def read_source(ending: str, setup: Setup) -> SourceFile:
    """The file with such a path in a set-up; empty if it has none."""
    if not ending.startswith(_INSTALLED) or setup.installation is None:
        return SourceFile(setup.program.files.get(ending[1:], b""))
    file = setup.installation.site_packages / ending.removeprefix(_INSTALLED)
    return SourceFile(file.read_bytes() if file.is_file() else b"")
