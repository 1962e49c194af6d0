"""One run of a program, and what "the same crash" means."""

import io
import os
import re
import signal
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from crashlab.frameworks.recordings import read_recordings
from crashlab.model import Crash, InputError, Outcome, cleaned
from crashlab.packages.budget import Budget
from crashlab.packages.installer import Installation
from crashlab.readers import ExceptionTree, assemble, normalise_message, read_text
from crashlab.runtime import launch_command
from crashlab.runtime.confinement import Confinement, without_hook_frames

from .process import Exit, supervise
from .program import Program

Launcher = Callable[[Path, list[str]], Sequence[str | Path]]
"""Makes a command from an interpreter and the script with its arguments."""

STACK_DUMP = "Fatal Python error: Aborted"
"""What precedes the stacks that a run prints when it is stopped."""

# What an interpreter needs to start, and to check certificates. None of it is a secret.
_INHERITED = (
    *("LANG", "LC_ALL", "TZ", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE"),
)
_SETTINGS = {
    "PYTHONFAULTHANDLER": "1",
    "PYTHONIOENCODING": "utf-8:backslashreplace",
    "NO_COLOR": "1",
    # Hundreds of runs should reach neither a vendor's telemetry nor the user's own monitor.
    "DO_NOT_TRACK": "1",
    "ANONYMIZED_TELEMETRY": "false",
    "CREWAI_DISABLE_TELEMETRY": "true",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
}
# A folder that the user names in one of these is a library's cache, which every run may fill.
_CACHES = (
    *("XDG_CACHE_HOME", "PYTHONPYCACHEPREFIX", "UV_CACHE_DIR", "PIP_CACHE_DIR", "npm_config_cache"),
    *("HF_HOME", "HF_HUB_CACHE", "SENTENCE_TRANSFORMERS_HOME", "FASTEMBED_CACHE_PATH", "TORCH_HOME"),
    *("TIKTOKEN_CACHE_DIR", "NLTK_DATA", "NUMBA_CACHE_DIR", "MPLCONFIGDIR"),
)
_UNCAUGHT_ELSEWHERE = re.compile(r"^Exception in thread |Task exception was never retrieved", re.M)
_VARIES_WITH_PYTHON = re.compile(r"\. Did you (mean|forget).*|^[\w.<>]+\.(?=\w+\(\) )")
# These have frames of their own only before Python 3.12.
_INLINED = ("<listcomp>", "<dictcomp>", "<setcomp>")


class Signature(NamedTuple):
    """Looser than a fingerprint, because fixes and releases change the frames above the raise."""

    type: str
    message: str
    function: str


def signature(crash: Crash) -> Signature:
    raised = crash.exception
    # Pythons differ in the spellings that they suggest, and in whether they name a method's class.
    message = normalise_message(_VARIES_WITH_PYTHON.sub("", raised.message))
    if raised.name == "RecursionError":  # The stack overflows at an arbitrary point of the cycle.
        return Signature(raised.name, "", "")
    functions = [frame.function for frame in raised.frames if frame.function not in _INLINED]
    return Signature(raised.name, message, functions[-1] if functions else "")


@dataclass(frozen=True)
class Trial:
    """How a run ended. `status` is None if it ran out of time."""

    status: int | None
    stderr: str
    crashes: tuple[Crash, ...]
    """The last is the one that ended the run."""
    stopped: tuple[str, ...] = ()
    """Its attempts to reach outside. With any, how it ended says nothing of the real program."""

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
        if self.status is None:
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
        crashes = crashes_in(stderr.partition(STACK_DUMP)[0] if ended.status is None else stderr)
        if ended.status and not crashes:
            # Test runners and some loggers print their tracebacks on standard output.
            stdout = self._presentable(ended.stdout, program, folder)
            crashes = crashes_in(stdout) or [_bare_exit(ended.status, stderr)]
        return Trial(ended.status, stderr, tuple(crashes))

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
            variables=self._variables(installation, program, folder),
            limit=self.limit,
            budget=self.budget,
        )
        if self.live:
            return run(command), ()
        caches = [self.variables[name] for name in _CACHES if self.variables.get(name, "").startswith("/")]
        # Some libraries keep a cache beside their code, and the environment is crashlab's own.
        with Confinement([folder, installation.folder, *caches, *self.writable]) as confinement:
            ended = run(confinement.wrap(command))
            stopped = tuple(self._presentable(attempt, program, folder) for attempt in confinement.stopped())
        self.stopped.extend(stopped)
        return ended, stopped

    def _variables(self, installation: Installation, program: Program, folder: Path) -> dict[str, str]:
        return {
            **bare_variables(installation.python, folder),
            "PYTHONPATH": os.pathsep.join(str(folder / path) for path in program.import_paths),
            "VIRTUAL_ENV": str(installation.folder),
            **self.variables,
        }

    def _presentable(self, output: str, program: Program, folder: Path) -> str:
        """Output that names the user's own files."""
        output = without_hook_frames(output)
        for top, home in program.homes.items():
            output = output.replace(str(folder / top), home)
        return output.replace(str(folder), "/tmp/crashlab")


def bare_variables(python: Path, folder: Path) -> dict[str, str]:
    """Those of a run in this working copy, with none of the user's keys."""
    return {
        **{name: os.environ[name] for name in _INHERITED if name in os.environ},
        "HOME": str(folder / "home"),
        "TMPDIR": str(folder / "tmp"),
        **_SETTINGS,
        "PATH": os.pathsep.join([str(python.parent), *os.get_exec_path()]),
    }


def _plainly(python: Path, arguments: list[str]) -> Sequence[str | Path]:
    return [python, *arguments]


@contextmanager
def working_copy(program: Program) -> Iterator[Path]:
    """The program's files, beside an empty home folder and one for temporary files."""
    with tempfile.TemporaryDirectory(prefix="crashlab-", ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch).resolve()
        program.write(folder)
        (folder / "home").mkdir()
        (folder / "tmp").mkdir()
        yield folder


def crashes_in(output: str) -> list[Crash]:
    """The crashes that a run printed. The one that ended it comes last, even if a finalizer's follows."""

    def finality(crash: Crash) -> tuple[bool, bool, int]:
        entries = [raised.frames[0] for raised in crash.exceptions if raised.frames]
        from_top = any(frame.function == "<module>" for frame in entries)
        return from_top, bool(entries), output.rfind(crash.exception.headline)

    try:
        return sorted(read_text(output), key=finality)
    except InputError:
        return []


def _bare_exit(status: int, stderr: str) -> Crash:
    """A crash for a run that failed without a traceback."""
    if status - 128 in set(signal.Signals):
        return assemble(ExceptionTree(signal.Signals(status - 128).name, "the process was killed"))
    last = cleaned(stderr.strip().rpartition("\n")[2])
    return assemble(ExceptionTree("SystemExit", f"status {status}: {last}" if last else f"status {status}"))
