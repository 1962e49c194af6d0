"""The tools. Their docstrings are what the model reads."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal

from crashlab import api
from crashlab.model import InputError, Kind, counted
from crashlab.readers.capsules import is_capsule
from crashlab.report import data_section
from crashlab.storage import data_folder

from .answers import Answer, answer, tail

_OUTPUT_READ = 1 << 16
_GROUP_FIELDS = ("id", "kind", "status", "count", "last_seen", "place", "title")


@dataclass(frozen=True)
class Tools:
    root: Path
    """The working folder, and the only one whose code may run."""
    python: str | None
    say: Callable[[str], None]

    def diagnose(self, text: str, project: str | None = None, releases: bool = False) -> Answer:
        """Find the cause of a crash. Runs no code.

        `text` is a traceback or a log, or the path of a capsule. `project` is the folder of the source,
        usually ".": with it, a bad value is followed back to where it was born. `releases` lets crashlab read
        the packages' published files, to tell which release changed what.
        """
        capsule = text if _is_capsule(text) else None
        diagnoses = api.diagnose_crashes(
            api.read_sources([capsule])[0] if capsule else api.crashes_in(text),
            project=Path(project) if project else None,
            releases=api.ReleaseAccess(progress=self._advance) if releases else None,
        )
        return answer(diagnoses, capsule=capsule, project=project)

    def check(self, path: str = ".") -> Answer:
        """Find what is about to break in a project's folder or in one file. Runs no code."""
        return answer([api.check_project(Path(path), self._advance)])

    def run(self, script: str, arguments: list[str] | None = None, capture: str | None = None) -> Answer:
        """RUNS CODE, for real, with the user's keys and network. Records a failure as a capsule.

        `script` is a Python file in the project. `capture` is the capsule's path in the project; by default
        it is kept outside. The result has the diagnosis and the capsule's path. Once is enough: `replay` and
        `prove` then work on the capsule, offline and for free.
        """
        program = [str(self._inside(script)), *(arguments or ())]
        file = self._inside(capture) if capture else _new_capsule()
        self.say(f"Running {script}")
        with tempfile.TemporaryFile() as output:
            with _output_to(output):
                outcome = api.run(program, python=self.python, capture=file)
            output.seek(max(0, output.seek(0, os.SEEK_END) - _OUTPUT_READ))
            printed = tail(output.read().decode(errors="replace"))
        capsule = str(outcome.capsule) if outcome.capsule else None
        lead = f"It exited with status {outcome.status}. {'A' if capsule else 'No'} capsule was written."
        facts = {"status": outcome.status, "capsule": capsule, "output": printed}
        shown = data_section("The end of its output", printed.splitlines())
        return answer(outcome.diagnoses, lead, shown, capsule=capsule, facts=facts)

    def replay(self, capsule: str, project: str = ".") -> Answer:
        """RUNS CODE, in a copy of the project with no network and no keys: today's source on a capsule.

        Says whether the crash is still there. It cannot tell a fix from a swallowed error: `prove` does.
        """
        source = api.Replay(capsule, self._inside(project), self.python)
        self.say(source.plan()[0])
        replayed = source.run()
        story, printed = api.account(replayed), tail(replayed.stdout + replayed.stderr)
        diagnoses = api.diagnose_after_run(replayed.crashes, source.project) if replayed.crashes else []
        facts = {"status": replayed.status, "same_crash": replayed.same_crash, "account": story}
        return answer(
            diagnoses,
            data_section("How the replay ended", story),
            data_section("The end of its output", printed.splitlines()),
            capsule=capsule,
            project=project,
            facts={**facts, "output": printed},
        )

    def prove(
        self, target: str, fix: str | None = None, project: str | None = None, search: bool = False
    ) -> Answer:
        """RUNS CODE. Accept or refute a fix, or find by experiment what a crash depends on.

        `target` is a capsule, which runs offline, or a script in the project, whose first run is for real.
        `fix` is the text of a unified diff, such as `git diff` prints, or the path of one. With a capsule it
        may be applied already, and takes a few replays to judge. One that swallows the error, removes the
        failing call or edits the tests is refuted. With a script, with no fix, or with `search`, it also
        tries other replies, Pythons and releases, which takes minutes. The project is never changed.
        """
        capsule = target if _is_capsule(target) else None
        folder = self._inside(project or ".")
        with self._fix_file(fix) as file:
            if capsule and file and not search:
                diagnosis = api.try_fix(Path(capsule), folder, file, python=self.python, say=self.say)
            else:
                plan = api.Plan(
                    Path(capsule) if capsule else self._inside(target),
                    fixes=(file,) if file else (),
                    python=self.python,
                    project=folder if project else None,
                )
                diagnosis = api.prove(plan, api.active_catalog(), self.say)
        rows = [row for row in diagnosis.experiments if row.kind == "fix"]
        if not fix:
            return answer([diagnosis], capsule=capsule, project=project)
        accepted = any(row.outcome in ("passes", "past-crash") for row in rows)
        return answer(
            [diagnosis],
            "The fix is accepted." if accepted else "The fix is NOT accepted.",
            data_section("Why", (row.note for row in rows)),
            capsule=capsule,
            project=project,
            facts={"accepted": accepted},
        )

    def verify_store(self, store: str, thread: str | None = None, project: str | None = None) -> Answer:
        """Find corrupt checkpoints in a LangGraph store: a SQLite path or a postgresql:// URL. Only reads.

        `project` lets it check that the stored classes still exist. A repair is for the user to make.
        """
        folder = Path(project) if project else None
        diagnosis = api.verify(store, thread=thread, project=folder, progress=self._advance)
        return answer([diagnosis], "Do not change the store: a repair is for the user to make.")

    def list_groups(
        self,
        status: Literal["open", "resolved", "muted", "regressed", "all"] = "open",
        kind: Kind | None = None,
        environment: str | None = None,
        release: str | None = None,
        text: str | None = None,
    ) -> Answer:
        """List the monitor's newest 20 groups of equal failures in production. `text` searches them."""
        listed, has_more = api.monitor_groups(
            status=status, kind=kind, environment=environment, release=release, q=text
        )
        groups = [{name: group[name] for name in _GROUP_FIELDS} for group in listed]
        lead = counted(len(groups), "group") + (", and more that a filter will find." if has_more else ".")
        rows = data_section(
            " | ".join(_GROUP_FIELDS), (" | ".join(map(str, g.values()))[:190] for g in groups)
        )
        return answer([], lead, rows, facts={"groups": groups, "more": has_more})

    def read_group(self, id: int) -> Answer:
        """Read the diagnosis of one of the monitor's groups, with the place of its capsule if it has one."""
        group, diagnoses = api.monitor_group(id)
        names = (*_GROUP_FIELDS, "first_release", "environments", "package_changes", "url")
        summary = {name: group[name] for name in names}
        lead = data_section("The group", (f"{name}: {value}" for name, value in summary.items() if value))
        return answer(
            diagnoses, lead, "" if diagnoses else "It is not diagnosed yet.", facts={"group": summary}
        )

    def _inside(self, path: str) -> Path:
        if Path.home().resolve().is_relative_to(self.root):
            raise InputError(
                f"The server was started in {self.root}, which is no project, so it runs no code.",
                "Start it in the project's folder, or as `crashlab mcp --project DIR`.",
            )
        real = Path(os.path.realpath(path))
        if not real.is_relative_to(self.root):
            raise InputError(
                f"{path} is outside the project, {self.root}.", "These tools run only files inside it."
            )
        return real

    @contextmanager
    def _fix_file(self, fix: str | None) -> Iterator[Path | None]:
        if not fix:
            yield None
        elif "\n" not in fix:
            # A diff only edits the project, wherever it is kept. A script or a folder would be run as it is.
            is_diff = fix.endswith((".diff", ".patch")) and Path(fix).is_file()
            yield Path(fix) if is_diff else self._inside(fix)
        else:
            with tempfile.TemporaryDirectory(prefix="crashlab-") as scratch:
                file = Path(scratch, "fix.diff")
                file.write_text(fix, encoding="utf-8", errors="replace")
                yield file

    def _advance(self, done: int, total: int | None) -> None:
        if total is None or done % max(total // 20, 1) == 0:
            self.say(f"Read {done:,}" + (f" of {total:,}" if total else ""))


def _is_capsule(path: str) -> bool:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):  # noqa: PTH113 - a traceback is too long a name
        return False
    with Path(path).open("rb") as file:
        return is_capsule(file.peek())


def _new_capsule() -> Path:
    folder = data_folder() / "capsules"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.capsule"


@contextmanager
def _output_to(file: IO[bytes]) -> Iterator[None]:
    log = os.dup(2)
    for stream in (1, 2):
        os.dup2(file.fileno(), stream)
    try:
        yield
    finally:
        for stream in (1, 2):
            os.dup2(log, stream)
