"""Running today's source on a capsule.

`replay` does it all: a working copy, no keys, no way out. To run it in a copy and in bounds of your own:

    with Replaying(capsule, lay_out(capsule, project), copy) as replaying:
        status = run(replaying.command(python), cwd=replaying.cwd, env=replaying.variables(given))
        replayed = replaying.result(status)
"""

import io
import json
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from crashlab.frameworks.recordings import read_program, read_recording
from crashlab.model import Crash, InputError
from crashlab.packages.budget import Budget
from crashlab.packages.index_settings import IndexSettings
from crashlab.packages.recipe import Recipe
from crashlab.readers.capsules import Capsule, Place
from crashlab.runtime import launch_command
from crashlab.runtime.capsules import ENTRY, NO_REPLY_STATUS, STAND_IN, launch_variables
from crashlab.runtime.capsules.secrecy import is_setting
from crashlab.runtime.confinement import Confinement, without_hook_frames
from crashlab.runtime.redaction import MARK

from .capsule_layout import Layout, lay_out
from .process import Exit, supervise
from .program import snapshot
from .sameness import crashes_in, signature
from .working_copy import bare_variables, working_copy

TIME_LIMIT = 600.0

Launch = Callable[[Sequence[str], Path, Mapping[str, str]], Exit]
"""Runs a command in a folder with these variables."""


class Missed(msgspec.Struct, frozen=True):
    """A request for which the capsule has no reply."""

    method: str
    url: str
    request: Any
    at: tuple[Place, ...]
    nearest: int | None
    """The position of the recorded request that is most like it."""


@dataclass(frozen=True)
class Replayed:
    capsule: Capsule
    status: int | None
    """The program's, or 3 if it asked for what the capsule lacks. None if it ran out of time."""
    crashes: tuple[Crash, ...]
    """The one that ended the program comes first."""
    used: frozenset[int]
    """Positions in `capsule.replies`."""
    missed: tuple[Missed, ...]
    variables_read: frozenset[str] = frozenset()
    stopped: tuple[str, ...] = ()
    """What it tried to reach that no capsule holds. Each completes "it tried to"."""
    stdout: str = ""
    stderr: str = ""

    @property
    def same_crash(self) -> bool:
        if self.capsule.event is None:
            return False
        recorded = signature(read_recording(self.capsule.event))
        # A client's error is raised from another of its functions when there is no real connection.
        parts = 2 if any(reply.error for reply in self.capsule.replies) else 3
        return any(signature(crash)[:parts] == recorded[:parts] for crash in self.crashes)

    @property
    def fails_as_captured(self) -> bool:
        """A capsule of a test run holds no crash, since the runner caught it."""
        return self.same_crash or bool(self.capsule.event is None and self.status and not self.missed)

    @property
    def outran_the_capsule(self) -> bool:
        """Whether it took the failed run's last reply, and went on without a crash to ask for more."""
        replies = enumerate(self.capsule.replies)
        finished = [(reply.ended, number) for number, reply in replies if not reply.unfinished]
        got_there = not finished or max(finished)[1] in self.used
        return bool(self.missed) and got_there and not self.crashes and not self.capsule.full


class Replaying:
    """`copy` is the folder that stands for the project in this run."""

    def __init__(self, capsule: Capsule, layout: Layout, copy: Path, *, pdb: bool = False) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="crashlab-replay-", ignore_cleanup_errors=True)
        self._capsule, self._layout, self._copy = capsule, layout, copy
        self.folder = Path(self._scratch.name)
        """The command must be able to write here."""
        self.events = self.folder / "events.jsonl"
        self.cwd = copy / layout.folder
        first, *rest = layout.arguments
        program = [first if first == "-m" else str(copy / first), *map(self._usable, rest)]
        is_whole = capsule.start.kind == "program"
        self.arguments = program if is_whole else [str(Path(ENTRY, "crashlab_unit.py"))]
        """What follows the interpreter."""
        self._paths = [str(copy / path) for path in layout.import_paths]
        document = json.loads(json.dumps(msgspec.to_builtins(capsule)).replace(MARK, STAND_IN))
        document["start"].update(arguments=program, path=self._paths)
        orders = {"capsule": document, "pdb": pdb, "places": [str(copy), str(layout.root)]}
        (self.folder / "orders.json").write_text(json.dumps(orders), encoding="utf-8")
        (self.folder / "stdin").write_bytes(capsule.stdin.content.replace(MARK.encode(), STAND_IN.encode()))
        self.events.touch()
        self.cwd.mkdir(parents=True, exist_ok=True)

    def __enter__(self) -> "Replaying":
        return self

    def __exit__(self, *_: object) -> None:
        self._scratch.cleanup()

    def command(self, python: Path) -> list[str]:
        # With the values or without, as the capsule's own crash was described.
        values = self._capsule.start.kind == "program"
        return launch_command(str(python), self.arguments, events=str(self.events), values=values)

    def variables(self, given: Mapping[str, str]) -> dict[str, str]:
        """`given` with the recorded settings. Each Python that gets these is answered from the capsule."""
        recorded = self._capsule.variables
        settings = {name: self._usable(value) for name, value in recorded.items() if is_setting(name)}
        # Python puts the program's own folder first by itself, and only once it has started.
        own = self.cwd if self.arguments[0] == "-m" else Path(self.arguments[0]).parent
        paths = [path for path in self._paths if Path(path) != own and self._capsule.start.kind == "program"]
        path = os.pathsep.join(filter(None, [*paths, given.get("PYTHONPATH")]))
        return launch_variables(str(self.folder), {**given, **settings, "PYTHONPATH": path})

    def result(self, status: int | None, shown: Callable[[str], str] = str) -> Replayed:
        """`shown` turns the copy's paths into the user's."""

        def told(name: str) -> list[str]:
            file = self.folder / f"{name}.jsonl"
            return shown(file.read_text(encoding="utf-8")).splitlines() if file.exists() else []

        def claimed(kind: str) -> list[str]:
            return [file.name.partition("-")[2] for file in self.folder.glob(f"{kind}-*")]

        for line in told("unusable"):
            raise InputError(json.loads(line)["reason"], "`crashlab diagnose` reads the capsule as it is.")
        missed = tuple(msgspec.convert(json.loads(line), Missed) for line in told("missed"))
        events = shown(self.events.read_text(encoding="utf-8", errors="replace"))
        crashes = read_program(io.BytesIO(events.encode())).crashes
        return Replayed(
            self._capsule,
            NO_REPLY_STATUS if missed else status,
            tuple(crash for crash in crashes if not (missed and _is_of_a_miss(crash))),
            frozenset(map(int, claimed("reply"))),
            missed,
            frozenset(claimed("variable")),
        )

    def _usable(self, word: str) -> str:
        return self._layout.moved(word, self._copy).replace(MARK, STAND_IN)


def replay(
    capsule: Capsule,
    project: Path,
    python: Path,
    *,
    changes: Mapping[str, bytes | None] | None = None,
    launch: Launch | None = None,
    pdb: bool = False,
    limit: float = TIME_LIMIT,
    budget: Budget | None = None,
) -> Replayed:
    """Replay in a confined copy of the project, with `changes` to its files by their relative paths."""
    project = project.resolve()
    layout = lay_out(capsule, project)
    program = snapshot(project / layout.anchor, Recipe(project, "", IndexSettings()))
    program = program.changed({f"app/{path}": content for path, content in (changes or {}).items()})
    with (
        working_copy(program) as folder,
        Replaying(capsule, layout, folder / "app", pdb=pdb) as replaying,
        Confinement([folder, replaying.folder]) as confinement,
    ):

        def shown(text: str) -> str:
            return without_hook_frames(text).replace(str(folder / "app"), str(project))

        command = confinement.wrap(replaying.command(python))
        variables = replaying.variables({**bare_variables(python, folder), **download_caches()})
        if launch:
            ended = launch(command, replaying.cwd, variables)
        else:
            ended = supervise(
                command, folder=replaying.cwd, variables=variables, limit=limit, budget=budget or Budget()
            )
        replayed = replaying.result(ended.status, shown)
        stopped = tuple(map(shown, confinement.stopped()))
    stdout, stderr = shown(ended.stdout), shown(ended.stderr)
    if ended.status and not (replayed.crashes or replayed.missed):
        # A test runner or the app caught the error, and only printed it.
        replayed = replace(replayed, crashes=tuple(reversed(crashes_in(stderr) or crashes_in(stdout))))
    return replace(replayed, stopped=stopped, stdout=stdout, stderr=stderr)


def download_caches() -> dict[str, str]:
    """A run that found a tokenizer or a model on disk did not record its download."""
    usual = {
        "TIKTOKEN_CACHE_DIR": Path(tempfile.gettempdir(), "data-gym-cache"),
        "HF_HUB_CACHE": Path(os.environ.get("HF_HOME") or Path.home() / ".cache/huggingface", "hub"),
    }
    folders = {name: os.environ.get(name) or str(folder) for name, folder in usual.items()}
    return {name: folder for name, folder in folders.items() if os.access(folder, os.R_OK)}


def _is_of_a_miss(crash: Crash) -> bool:
    """Code that gathers errors, as LangChain's async models do, takes the signal of a miss for the reply.

    What then fails is the replay's doing, and no crash of the program's.
    """
    return any("'NoReply' object" in raised.message for raised in crash.exceptions)
