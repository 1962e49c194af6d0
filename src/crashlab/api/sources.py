"""Crashes from the sources that a user names: files, standard input and GitHub issues."""

import io
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO, cast

from msgspec.structs import replace

from crashlab import readers
from crashlab.model import CapsulePlace, Crash, InputError
from crashlab.storage.text import decode

from .diagnosing import NO_CRASH_NEXT_STEP, known_message
from .issues import is_issue_reference, read_issue

Progress = Callable[[int, int | None], None]


def read_sources(sources: Iterable[str], progress: Progress | None = None) -> tuple[list[Crash], list[str]]:
    """The crashes of all sources, equal ones counted together, and a sentence for each source with none."""
    groups: dict[str, Crash] = {}
    empty: list[InputError] = []
    for source in dict.fromkeys(sources):
        name = "standard input" if source == "-" else source
        try:
            crashes = _read(source, progress)
        except OSError as error:
            raise _unreadable(name, error) from error
        if not crashes:
            empty.append(InputError(f"There is no Python crash in {name}.", NO_CRASH_NEXT_STEP))
        for crash in crashes:
            known = groups.get(crash.fingerprint)
            groups[crash.fingerprint] = replace(known, count=known.count + crash.count) if known else crash
    if not groups:
        raise InputError(" ".join(error.reason for error in empty), NO_CRASH_NEXT_STEP)
    ranked = sorted(groups.values(), key=lambda crash: readers.rank(crash, crash.count))
    return ranked, [error.reason for error in empty]


def _read(source: str, progress: Progress | None) -> list[Crash]:
    if source == "-":
        return _read_file(cast("io.BufferedReader", sys.stdin.buffer), progress)
    if not os.path.lexists(source) and is_issue_reference(source):
        return read_issue(source)
    with Path(source).open("rb") as file:
        try:
            return _read_file(file, progress)
        except InputError as error:
            raise InputError(f"{source}: {error.reason}", error.next_step) from error


def _read_file(file: "io.BufferedReader", progress: Progress | None) -> list[Crash]:
    head = file.peek()
    # Most inputs are logs, and need not wait for the reader of recordings to load.
    if b"crashlab" in head.replace(b"\0", b""):
        from crashlab.frameworks.recordings import read_recording, read_recordings
        from crashlab.readers import capsules, recording

        if capsules.is_capsule(head):
            event = capsules.read_capsule(file.read()).event
            place = CapsulePlace(str(file.name)) if file is not sys.stdin.buffer else None
            return [replace(read_recording(event), capsule=place)] if event else []
        if recording.is_recording(head):
            return read_recordings(cast(BinaryIO, file))
    crashes = readers.read_stream(cast(BinaryIO, file), progress, cores=readers.usable_cores())
    return crashes or known_message(decode(head))


def _unreadable(name: str, error: OSError) -> InputError:
    if isinstance(error, IsADirectoryError):
        return InputError(f"{name} is a folder.", "Name a log in it, or run `crashlab check` on a project.")
    shown = name if len(name) < 200 else name[:200] + "..."
    return InputError(
        f"Cannot read {shown}: {error.strerror}.",
        "Name a file, an issue URL or OWNER/REPO#N, or pipe the text into `crashlab diagnose -`.",
    )
