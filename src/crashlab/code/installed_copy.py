"""An app that is deployed with `pip install` crashes in site-packages, though that code is the project's."""

from pathlib import Path

from msgspec.structs import replace

from crashlab.model import Crash, Frame

from .project import Project


def with_own_frames(crash: Crash, project: Project) -> Crash:
    """Makes the user's frames of those in each package that the project holds with one of their lines.

    A framework's frames stay its own even in its checkout, since rules and finders go by them.
    """
    installed = {frame for raised in crash.exceptions for frame in raised.frames if frame.owner.package}
    files = {
        frame: file
        for frame in installed
        if _top(frame) not in project.library.packages and (file := _file_of(frame, project))
    }
    held = {
        _top(frame)
        for frame, file in files.items()
        if frame.code and frame.code in project.modules[file].text
    }
    moved = {
        frame: replace(frame, file=f"/installed/{frame.owner.path}") for frame in files if _top(frame) in held
    }
    return crash.with_frames(moved) if moved else crash


def _top(frame: Frame) -> str:
    return frame.owner.path.partition("/")[0]


def _file_of(frame: Frame, project: Project) -> Path | None:
    """A copy inside another package is vendored, and is not the one that was installed."""
    parts = tuple(frame.owner.path.split("/"))
    for file in project.files:
        if file.parts[-len(parts) :] == parts and len(parts) > 1:
            home = file.parents[len(parts) - 1]
            if home.name == "src" or not (home / "__init__.py").exists():
                return file
    return None
