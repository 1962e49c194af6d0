"""Giving a recorded crash its lines back. The runtime blanks the texts in them, which may be prompts."""

import re
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from crashlab.model import Crash, Frame, cleaned
from crashlab.runtime import BLANK
from crashlab.storage.text import source_text

from .project_listing import project_files


def with_lines_of(project: Path, crash: Crash) -> Crash:
    """A line stays blanked unless the project has just one that fits it, or has one at its very place."""
    blanked = {frame for raised in crash.exceptions for frame in raised.frames if BLANK in frame.code}
    if not blanked:
        return crash
    files = project_files(project.absolute())
    return crash.with_frames({frame: replace(frame, code=_line_in(files, frame)) for frame in blanked})


def _line_in(files: list[Path], frame: Frame) -> str:
    pattern = re.compile(re.escape(frame.code).replace(BLANK, "."))
    fitting = set()
    for file in files:
        if file.name == frame.owner.path.rpartition("/")[2]:
            with suppress(OSError):
                lines = enumerate(map(str.strip, source_text(file.read_bytes()).split("\n")), 1)
                fitting |= {(number, line) for number, line in lines if pattern.fullmatch(line)}
    lines_there = {line for number, line in fitting if number == frame.line} or {line for _, line in fitting}
    return cleaned(lines_there.pop()) if len(lines_there) == 1 else frame.code
