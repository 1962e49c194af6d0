"""What a replay did in the app's own files, which are named by their paths in a working copy."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from crashlab.runtime.capsules.footprints import ORDERS

Line = tuple[str, int]


class Passage(msgspec.Struct, frozen=True):
    """An error's way through the app's lines, innermost first, and when it passed the last of them."""

    type: str
    message: str
    way: tuple[Line, ...]
    time: int


class _OfProcess(msgspec.Struct):
    lines: list[tuple[str, int, int, int]]
    errors: list[Passage]


@dataclass(frozen=True)
class Footprints:
    counts: dict[Line, int]
    times: dict[Line, int]
    """When each line last ran."""
    errors: list[Passage]


def ask_for_footprints(folder: Path, copy: Path, errors: Iterable[str]) -> None:
    (folder / ORDERS).write_text(json.dumps({"root": f"{copy}/", "errors": list(errors)}), encoding="utf-8")


def read_footprints(folder: Path) -> Footprints:
    found = Footprints({}, {}, [])
    for file in folder.glob("*.footprints"):
        with suppress(ValueError):  # Its process was killed as it wrote.
            process = msgspec.convert(json.loads(file.read_bytes()), _OfProcess)
            found.errors.extend(process.errors)
            for path, line, count, time in process.lines:
                found.counts[path, line] = found.counts.get((path, line), 0) + count
                found.times[path, line] = max(time, found.times.get((path, line), 0))
    return found
