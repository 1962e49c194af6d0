"""Run today's source on a capsule, and say how that went."""

import difflib
import json
import os
import shlex
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from crashlab.frameworks.recordings import read_recording
from crashlab.lab import replaying
from crashlab.lab.capsule_layout import lay_out
from crashlab.lab.process import Exit
from crashlab.lab.replaying import Missed, Replayed
from crashlab.model import InputError, counted, listed
from crashlab.readers.capsules import Capsule, open_capsule

from .attached_process import run_attached
from .running import project_python

_DIFFERENCES_SHOWN = 12
_LINE_SHOWN = 200
_OUTPUT_SHOWN = 6000


class Replay:
    """A capsule, with the project and the interpreter to run it in."""

    def __init__(
        self,
        capsule: str | os.PathLike[str],
        project: str | os.PathLike[str] = ".",
        python: str | None = None,
    ) -> None:
        self.capsule: Capsule = open_capsule(capsule)
        self.project = Path(project).resolve()
        if not self.project.is_dir():
            raise InputError(f"There is no folder {project}.", "Give --project the project that crashed.")
        self.layout = lay_out(self.capsule, self.project)
        self.script = self.project / self.layout.anchor
        self.python = project_python(self.project, python, self.script)

    def plan(self) -> list[str]:
        """What will run, and how it differs from what ran."""
        start = self.capsule.start
        if start.kind == "program":
            what = shlex.join([str(self.python), *self.layout.arguments])
        else:
            subject = f"{start.ways[0].module}:{'.'.join(start.ways[0].path)}"
            request = f"{start.given.get('method')} {start.given.get('path')}"
            what = f"{request if start.kind == 'request' else 'a run'} of {subject} with {self.python}"
        replies = counted(len(self.capsule.replies), "recorded reply", "recorded replies")
        lines = [f"replaying {what}, in a copy of {self.project}, on {replies}."]
        if self.layout.changed:
            lines.append(f"Python files changed since the capture: {listed(self.layout.changed)}.")
        if self.capsule.full:
            lines.append("the run got more than a capsule holds, so its end is missing.")
        return lines

    def run(self, *, pdb: bool = False) -> Replayed:
        launch = _on_the_terminal if pdb else None
        return replaying.replay(self.capsule, self.project, self.python, launch=launch, pdb=pdb)


def _on_the_terminal(command: Sequence[str], folder: Path, variables: Mapping[str, str]) -> Exit:
    terminal = {name: os.environ[name] for name in ("TERM",) if name in os.environ}
    status, _ = run_attached(list(command), folder=folder, variables={**variables, **terminal})
    return Exit(status, "", "")


def account(replayed: Replayed) -> list[str]:
    """How a replay ended, in sentences."""
    capsule = replayed.capsule
    lines = [f"stopped an attempt to {attempt}: a capsule cannot hold that." for attempt in replayed.stopped]
    for missed in {(each.method, each.url, repr(each.request)): each for each in replayed.missed}.values():
        lines.append(_unanswered(missed, replayed))
    if replayed.same_crash:
        return [*lines, f"the same crash: {_headline(replayed)}"]
    if replayed.crashes:
        lines.append(f"{'another crash' if capsule.event else 'it crashed'}: {_headline(replayed)}")
    elif replayed.status is None:
        lines.append(f"it had not ended after {replaying.TIME_LIMIT:.0f} seconds.")
    elif replayed.outran_the_capsule:
        lines.append("no crash up to the last recorded reply. What follows it was never recorded.")
    elif not replayed.missed:
        lines.append(f"no crash, and exit status {replayed.status}." if replayed.status else "no crash.")
    unused = [n for n, reply in enumerate(capsule.replies) if n not in replayed.used and not reply.unfinished]
    if unused and not replayed.missed:
        lines.append(f"it did not ask for {counted(len(unused), 'recorded reply', 'recorded replies')}.")
    if capsule.event and replayed.crashes:
        lines += _other_releases(replayed)
    return lines


def _headline(replayed: Replayed) -> str:
    return replayed.crashes[0].exception.headline.partition("\n")[0][:_LINE_SHOWN]


def _other_releases(replayed: Replayed) -> list[str]:
    then = read_recording(replayed.capsule.event or {}).environment.packages
    now = replayed.crashes[0].environment.packages
    moved = [
        f"{name} ({then[name].value} then, {now[name].value if name in now else 'missing'} now)"
        for name in sorted(then)
        if now and (name not in now or now[name].value != then[name].value)
    ]
    return [f"releases that differ from the capture's: {listed(moved)}."] if moved else []


def _unanswered(missed: Missed, replayed: Replayed) -> str:
    where = ", asked at {}:{}".format(*missed.at[-1]) if missed.at else ""
    text = f"the capsule has no reply to {missed.method} {missed.url}{where}. It was not sent."
    if missed.nearest is None:
        return text
    nearest = replayed.capsule.replies[missed.nearest]
    text += f"\n  The nearest recorded request is number {missed.nearest + 1}, {nearest.method} {nearest.url}"
    if nearest.unfinished:
        text += ", whose reply never came in full"
    elif missed.nearest in replayed.used:
        text += ", whose reply was already used"
    changes = list(difflib.unified_diff(_lines(nearest.request), _lines(missed.request), n=0, lineterm=""))
    changes = [f"{line[0]} {line[1:].strip()[:_LINE_SHOWN]}" for line in changes[2:] if line[0] != "@"]
    ending = " (- recorded, + now):" if changes else "."
    return "\n    ".join([text + ending, *changes[:_DIFFERENCES_SHOWN]])


def _lines(request: Any) -> list[str]:
    text = json.dumps(request, indent=0, sort_keys=True, ensure_ascii=False).replace("\\n", "\n")
    return [line.rstrip(",") for line in text.splitlines()] if request is not None else []


def assert_fixed(
    capsule: str | os.PathLike[str], project: str | os.PathLike[str] = ".", python: str | None = None
) -> None:
    """Replay a capsule offline, and raise AssertionError unless the project gets through it without a crash.

    A run that takes the last recorded reply and then asks for a new one passes, with a warning.
    """
    __tracebackhide__ = True
    replayed = Replay(capsule, project, python).run()
    story = "\n".join(account(replayed))
    if replayed.outran_the_capsule:
        warnings.warn(story, stacklevel=2)
    elif replayed.status != 0 or replayed.crashes:
        raise AssertionError(f"{story}\n\n{replayed.stderr[-_OUTPUT_SHOWN:]}")
