"""One run of a program."""

import dataclasses
import io
import os
import re
import signal
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from msgspec.structs import replace

from crashlab.frameworks.recordings import read_recording, read_recordings
from crashlab.model import Crash, InputError, Outcome, cleaned
from crashlab.packages.budget import Budget
from crashlab.packages.installer import Installation
from crashlab.readers import ExceptionTree, assemble, normalise_message
from crashlab.runtime import launch_command
from crashlab.runtime.confinement import Confinement, without_hook_frames

from .footprints import Footprints, ask_for_footprints, read_footprints
from .process import Exit, supervise
from .program import Program
from .replaying import Replayed, Replaying
from .sameness import Signature, crashes_in, signature
from .working_copy import bare_variables, working_copy

Launcher = Callable[[Path, list[str]], Sequence[str | Path]]
"""Makes a command from an interpreter and the script with its arguments."""

STACK_DUMP = "Fatal Python error: Aborted"
"""What precedes the stacks that a run prints when it is stopped."""

# A folder that the user names in one of these is a library's cache, which every run may fill.
_CACHES = (
    *("XDG_CACHE_HOME", "PYTHONPYCACHEPREFIX", "UV_CACHE_DIR", "PIP_CACHE_DIR", "npm_config_cache"),
    *("HF_HOME", "HF_HUB_CACHE", "SENTENCE_TRANSFORMERS_HOME", "FASTEMBED_CACHE_PATH", "TORCH_HOME"),
    *("TIKTOKEN_CACHE_DIR", "NLTK_DATA", "NUMBA_CACHE_DIR", "MPLCONFIGDIR"),
)
_UNCAUGHT_ELSEWHERE = re.compile(r"^Exception in thread |Task exception was never retrieved", re.M)


@dataclass(frozen=True)
class Trial:
    """How a run ended. `status` is None if it ran out of time."""

    status: int | None
    stderr: str
    crashes: tuple[Crash, ...]
    """The last is the one that ended the run."""
    stopped: tuple[str, ...] = ()
    """Its attempts to reach outside. With any, how it ended says nothing of the real program."""
    replayed: Replayed | None = None
    footprints: Footprints | None = None

    @cached_property
    def _signatures(self) -> frozenset[Signature]:
        return frozenset(map(signature, self.crashes))

    def outcome(self, target: Signature | None, *, survivable: bool = False) -> Outcome:
        """`survivable` says that the target is an error in a thread or task, which the script outlives.

        Otherwise such errors are noise: a passing script can print the very same one as it shuts down.
        """
        if self.stopped:
            return "inconclusive"
        if self.status == 0 and not survivable:
            return "passes"
        if target in self._signatures:
            return "same-crash"
        if self.status is None or (self.replayed and self.replayed.missed and not self.crashes):
            return "inconclusive"
        return "other-crash" if self.crashes else "passes"


@dataclass(frozen=True)
class Runner:
    """What all runs of a study have in common."""

    limit: float
    budget: Budget = field(default_factory=Budget)
    arguments: tuple[str, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    """The only ones of the user's that a run gets."""
    live: bool = False
    """Whether a run may reach what it did not start, and write outside its working copy."""
    writable: tuple[Path, ...] = ()
    """Folders for a launcher's own output."""
    stopped: list[str] = field(default_factory=list)
    """The attempts of all runs so far, counted or not."""

    def run(self, installation: Installation, program: Program, launcher: Launcher | None = None) -> Trial:
        with working_copy(program) as folder:
            ended, stopped = self._launch(installation, program, folder, launcher)
        stderr = self._presentable(ended.stderr, program, folder)
        if stopped:
            return Trial(ended.status, stderr, (), stopped)
        if ended.status == 0 and not _UNCAUGHT_ELSEWHERE.search(stderr):
            return Trial(0, stderr, ())
        stdout = self._presentable(ended.stdout, program, folder)
        return Trial(ended.status, stderr, _printed(ended.status, stderr, stdout))

    def replay(
        self,
        python: Path,
        program: Program,
        launcher: Launcher | None = None,
        *,
        followed: bool = False,
        errors: Iterable[str] = (),
    ) -> Trial:
        """A run on the program's recording. `followed` asks for its footprints, with these errors' too."""
        assert program.recording is not None
        capsule, layout = program.recording.capsule, program.recording.layout
        with (
            working_copy(program) as folder,
            Replaying(capsule, layout, folder / "app") as replaying,
            Confinement([folder, replaying.folder, *self._writable()]) as confinement,
        ):
            shown = partial(self._presentable, program=program, folder=folder)
            if followed:
                recorded = read_recording(capsule.event).exceptions if capsule.event else ()
                ask_for_footprints(replaying.folder, folder, [*errors, *(each.name for each in recorded)])
            if launcher:
                command = launcher(python, replaying.arguments)
            else:
                is_whole = capsule.start.kind == "program"
                events = str(replaying.events)
                command = launch_command(str(python), replaying.arguments, events=events, values=is_whole)
            ended = supervise(
                confinement.wrap(command),
                folder=replaying.cwd,
                variables=replaying.variables(self._variables(python, program, folder)),
                limit=self.limit,
                budget=self.budget,
            )
            replayed = replaying.result(ended.status, shown)
            footprints = read_footprints(replaying.folder) if followed else None
            stopped = tuple(map(shown, confinement.stopped()))
        self.stopped.extend(stopped)
        stderr, crashes = shown(ended.stderr), replayed.crashes[::-1]
        if ended.status and not (crashes or replayed.missed):
            crashes = _printed(ended.status, stderr, shown(ended.stdout))
        return Trial(replayed.status, stderr, () if stopped else crashes, stopped, replayed, footprints)

    def record(self, installation: Installation, program: Program, crash: Crash) -> Crash:
        """The crash with what the flight recorder sees of it in one more run, if it happens again."""
        with working_copy(program) as folder:
            file = folder / "events.jsonl"
            file.touch()
            _, stopped = self._launch(
                installation,
                program,
                folder,
                lambda python, arguments: launch_command(str(python), arguments, events=str(file)),
            )
            events = self._presentable(file.read_text(encoding="utf-8", errors="replace"), program, folder)
        if stopped:
            return crash
        printed = {(raised.name, normalise_message(raised.message)) for raised in crash.exceptions}
        with suppress(InputError):
            for seen in read_recordings(io.BytesIO(events.encode())):
                if signature(seen)[:2] in printed:
                    return replace(crash, facts=seen.facts, graph=seen.graph)
        return crash

    def _launch(
        self, installation: Installation, program: Program, folder: Path, launcher: Launcher | None
    ) -> tuple[Exit, tuple[str, ...]]:
        """How the run ended, and what it was stopped from doing."""
        arguments = [str(folder / program.script), *self.arguments]
        command = (launcher or _plainly)(installation.python, arguments)
        run = partial(
            supervise,
            folder=folder / next(iter(program.homes)),
            variables=self._variables(installation.python, program, folder),
            limit=self.limit,
            budget=self.budget,
        )
        if self.live:
            return run(command), ()
        # Some libraries keep a cache beside their code, and the environment is crashlab's own.
        with Confinement([folder, installation.folder, *self._writable()]) as confinement:
            ended = run(confinement.wrap(command))
            stopped = tuple(self._presentable(attempt, program, folder) for attempt in confinement.stopped())
        self.stopped.extend(stopped)
        return ended, stopped

    def _writable(self) -> list[str | Path]:
        caches = [self.variables[name] for name in _CACHES if self.variables.get(name, "").startswith("/")]
        return [*caches, *self.writable]

    def _variables(self, python: Path, program: Program, folder: Path) -> dict[str, str]:
        return {
            **bare_variables(python, folder),
            "PYTHONPATH": os.pathsep.join(str(folder / path) for path in program.import_paths),
            "VIRTUAL_ENV": str(python.parent.parent),
            **self.variables,
        }

    def _presentable(self, output: str, program: Program, folder: Path) -> str:
        """Output that names the user's own files."""
        output = without_hook_frames(output)
        for top, home in program.homes.items():
            output = output.replace(str(folder / top), home)
        return output.replace(str(folder), "/tmp/crashlab")


def _plainly(python: Path, arguments: list[str]) -> Sequence[str | Path]:
    return [python, *arguments]


def _printed(status: int | None, stderr: str, stdout: str) -> tuple[Crash, ...]:
    crashes = crashes_in(stderr.partition(STACK_DUMP)[0] if status is None else stderr)
    if status and not crashes:
        # Test runners and some loggers print their tracebacks on standard output.
        crashes = crashes_in(stdout) or [_bare_exit(status, stderr)]
    return tuple(crashes)


def captured_crash(trial: Trial) -> Crash | None:
    """The crash of a replay, if it is the one that its capsule was made of."""
    replayed = trial.replayed
    if replayed is None or not trial.crashes:
        return None
    if replayed.capsule.event is None:
        return trial.crashes[-1] if trial.status else None
    for crash in reversed(trial.crashes):
        if dataclasses.replace(replayed, crashes=(crash,)).same_crash:
            return crash
    return None


def _bare_exit(status: int, stderr: str) -> Crash:
    """A crash for a run that failed without a traceback."""
    if status - 128 in set(signal.Signals):
        return assemble(ExceptionTree(signal.Signals(status - 128).name, "the process was killed"))
    last = cleaned(stderr.strip().rpartition("\n")[2])
    return assemble(ExceptionTree("SystemExit", f"status {status}: {last}" if last else f"status {status}"))
