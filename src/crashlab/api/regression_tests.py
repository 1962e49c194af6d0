"""Keeping a capsule as a pytest test."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from crashlab.lab.replaying import Replayed, replay
from crashlab.model import InputError, counted
from crashlab.readers.capsules import Capsule, Reply, write_capsule
from crashlab.runtime.redaction import MARK

from .replaying import Replay
from .running import project_python

_EXCERPT = 70
_REPLIES_SHOWN = 20
_HEADERS_KEPT = re.compile(r"(?i)content-.*|location|retry-after.*|x-should-retry|mcp-.*|link")
_TEST = '''\
"""A failure that crashlab recorded. It runs offline, on the replies in the capsule beside this file."""

from pathlib import Path

import crashlab

HERE = Path(__file__).parent


def test_{name}():
    # It used to end in {crash}
    crashlab.assert_fixed({arguments})
'''


@dataclass(frozen=True)
class WrittenTest:
    test: Path
    capsule: Path
    contents: list[str]
    """The recorded text that the capsule holds, for the user to read before committing it."""


def capsule_beside(test: Path) -> Path:
    """Refuses a place where the test would not be found, or would overwrite something."""
    capsule = test.with_name(f"{test.stem}.capsule.json")
    if test.suffix != ".py":
        raise InputError(
            f"{test} is not a Python file.", "Give --write-test a name like tests/test_crash.py."
        )
    for path in (test, capsule):
        if os.path.lexists(path):
            raise InputError(f"{path} exists.", "Give --write-test a new name, or delete that file first.")
    return capsule


def write_test(source: Replay, replayed: Replayed, test: Path, *, portable: bool = False) -> WrittenTest:
    """A `portable` test always runs with the project's own interpreter."""
    file = capsule_beside(test)
    capsule = _smallest(source, replayed)
    try:
        test.parent.mkdir(parents=True, exist_ok=True)
        write_capsule(capsule, file)
        test.write_text(_test_source(source, test, file, portable), encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {test}: {error.strerror}.", "Name another place for it.") from error
    return WrittenTest(test, file, _contents(capsule))


def _smallest(source: Replay, replayed: Replayed) -> Capsule:
    """The first of ever fuller capsules on which the run goes as it did on the whole one."""
    whole = source.capsule
    is_fixed = replayed.outran_the_capsule or (replayed.status == 0 and not replayed.crashes)
    # With no change to the source, a run that gets through shows only that the capsule lacks something.
    if not (replayed.fails_as_captured or (is_fixed and source.layout.changed)):
        raise InputError(
            "No test was written: the replay did not fail as the capsule did.",
            "Replay it on the source and the releases that crashed.",
        )
    event = whole.event and {name: whole.event[name] for name in ("crashlab", "version", "kind", "exception")}
    lean = replace(whole, packages={}, event=event)
    # A fixed program may ask in another order, and so needs what the failing one has not come to.
    replies = [
        reply for number, reply in enumerate(whole.replies) if number in replayed.used or not reply.start_up
    ]
    settings = _settings_in_use(source, replayed)
    for candidate in (
        replace(lean, variables=settings, replies=tuple(map(_without_incidentals, replies))),
        replace(lean, variables=settings),
    ):
        again = replay(candidate, source.project, source.python)
        if (again.status, again.same_crash) == (replayed.status, replayed.same_crash):
            return candidate
    return lean


def _settings_in_use(source: Replay, replayed: Replayed) -> dict[str, str]:
    """Those that were read, and those that the source names: the fixed program will get further."""
    files = (Path(source.layout.moved(file, source.project)) for file in source.capsule.sources)
    inside = [file for file in files if file.is_relative_to(source.project) and file.is_file()]
    words = {word for file in inside for word in re.findall(rb"\w+", file.read_bytes().upper())}
    return {
        name: value
        for name, value in source.capsule.variables.items()
        if name in replayed.variables_read or name == "PYTHONHASHSEED" or name.upper().encode() in words
    }


def _without_incidentals(reply: Reply) -> Reply:
    headers = tuple(header for header in reply.headers if _HEADERS_KEPT.fullmatch(header[0]))
    return replace(reply, headers=headers, at=())


def _test_source(source: Replay, test: Path, capsule: Path, portable: bool) -> str:
    way_back = os.path.relpath(source.project, test.resolve().parent)
    project = "HERE" if way_back == "." else f"HERE / {json.dumps(way_back)}"
    arguments = [f"HERE / {json.dumps(capsule.name)}", f"project={project}"]
    if not portable and source.python != project_python(source.project, None, source.script):
        arguments.append(f"python={json.dumps(str(source.python))}")
    raised = (source.capsule.event or {}).get("exception") or {}
    crash = f"{raised.get('type')}: {raised.get('message')}" if raised else "a failure"
    name = re.sub(r"\W", "_", test.stem.removeprefix("test_"), flags=re.ASCII)
    return _TEST.format(name=name, crash=_excerpt(crash), arguments=", ".join(arguments))


def _contents(capsule: Capsule) -> list[str]:
    lines = []
    for reply in capsule.replies[:_REPLIES_SHOWN]:
        sent = "" if reply.request is None else json.dumps(reply.request, ensure_ascii=False)
        lines.append(f"{reply.method} {reply.url}")
        lines += [
            f"  {label} {_sample(text)}" for label, text in (("sent", sent), ("got ", reply.text)) if text
        ]
    if rest := capsule.replies[_REPLIES_SHOWN:]:
        lines.append(f"and {counted(len(rest), 'more request')}, each with its reply")
    others = {
        "standard input": capsule.stdin.text,
        "arguments": " ".join(capsule.start.arguments),
        f"the {capsule.start.kind}'s input": capsule.start.given and json.dumps(capsule.start.given),
        "saved state": "".join(json.dumps(memory.value) for memory in capsule.memories),
    }
    lines += [f"{label}: {_sample(text)}" for label, text in others.items() if text]
    if settings := [name for name, value in capsule.variables.items() if value != MARK]:
        lines.append(f"the values of {', '.join(settings)}")
    return [*lines, "the traceback, with the paths of its files"] if capsule.event else lines


def _sample(text: str) -> str:
    return f"{counted(len(text), 'character')}: {_excerpt(text)}"


def _excerpt(text: str) -> str:
    line = "".join(filter(str.isprintable, " ".join(text[: _EXCERPT * 4].split())))
    return line if len(line) <= _EXCERPT else f"{line[:_EXCERPT]}..."
