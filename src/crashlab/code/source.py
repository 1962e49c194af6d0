"""Reading a project, and turning what is seen in it into facts."""

import gc
import re
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from crashlab.model import Crash, Evidence, Fact, InputError, Location

from .facts import KINDS, FactKind, Sighting
from .interpreter import Interpreter
from .modules import Modules
from .program import Program
from .python_files import SUFFIXES, is_test, python_files
from .scene import Scene, user_frames

_IGNORE = re.compile(r"#\s*crashlab:\s*ignore(?:\[([^\]]*)\])?(?![\w\[-])")
_MOST_GAPS = 4
# These leave a wrong value in the state and raise nothing, so any error can follow where the value is used.
_SILENT_FAULTS = (
    *("source.undeclared-key", "source.state-assignment-not-returned", "source.join-runs-early"),
    *("source.subgraph-repeats-added-key", "source.state-mutated-in-place"),
    "source.unsaved-state-mutated-in-place",
)

Progress = Callable[[int, int | None], None]


def read_source(
    path: Path,
    *,
    exclude: Sequence[str] = (),
    exclude_from: Path | None = None,
    tests: bool = False,
    progress: Progress | None = None,
) -> "Source":
    """Read a folder, or one file and what it imports.

    `exclude` holds patterns in the form of .gitignore, relative to `exclude_from` or else to the folder.
    Tests provoke faults on purpose: they are read only with `tests`, or for a crash that they are in.
    """
    try:
        path = path.resolve(strict=True)
    except (OSError, RuntimeError) as error:
        raise InputError(
            f"There is no project at {path}.", "Name the folder that holds the app's code."
        ) from error
    if not path.is_dir():
        is_python = path.suffix.lower() in (*SUFFIXES, "")
        return Source(Modules(path.parent, None), [path] if is_python else [], [], progress)
    unreadable: list[str] = []
    files = sorted(python_files(path, exclude, exclude_from or path, unreadable), key=str)
    modules = Modules(path, files)
    modules.problems += unreadable
    suite = [] if tests else [file for file in files if is_test(file.as_posix()[len(path.as_posix()) :])]
    own = sorted(set(files) - set(suite), key=str)
    return Source(modules, own, suite, progress) if own else Source(modules, suite, [], progress)


class Source:
    """A project's code. The work is done when the first fact is asked for."""

    def __init__(
        self, modules: Modules, files: list[Path], tests: list[Path], progress: Progress | None
    ) -> None:
        self.files = tuple(files)
        self._modules = modules
        self._tests = tests
        self._progress = progress or (lambda done, total: None)
        self._interpreter = Interpreter(modules)
        self._crash_notes: tuple[str, ...] = ()

    def facts(self, crash: Crash | None = None, *, named: Container[str] | None = None) -> list[Fact]:
        """What is wrong in the project or, given a crash, only what bears on that crash.

        Without a crash, `named` spares the search for the facts that the caller has no use for.
        """
        with _collector_paused():
            self._crash_notes = ()
            if crash is None:
                kinds = [kind for kind in KINDS if named is None or kind.name in named]
                found = ((kind, each) for kind in kinds for each in kind.find(self._program))
                return _distinct((kind, each) for kind, each in found if each.sure)
            return self._explain(crash)

    def suspects(self, crash: Crash) -> list[Fact]:
        """The faults that leave a wrong value in a key which the failing line of the user's code reads."""
        frames = crash.exception.frames
        if not frames or frames[-1].owner.origin != "user":
            return []
        read = set(re.findall(r"""(?:["']|\.)(\w+)\b(?!\()""", frames[-1].code))
        with _collector_paused():
            found = [
                (kind, each)
                for kind, sightings in self._sightings
                for each in (sightings if kind.name in _SILENT_FAULTS else ())
                if each.details.get("key", each.details.get("channel")) in read
            ]
            graphs = Scene(self._program, crash).graphs if found else ()
            return _distinct((kind, each) for kind, each in found if each.graph in graphs)

    @property
    def not_checked(self) -> tuple[str, ...]:
        """What could not be read or resolved, in general and for the crash last given to `facts`."""
        with _collector_paused():
            graphs = self._program.graphs.all
        notes = [*self._crash_notes, *sorted(self._modules.problems)]
        notes += sorted(
            f"{module.name} is nested too deeply to follow." for module in self._interpreter.too_deep
        )
        gaps: dict[str, dict[str, None]] = {}
        for graph in graphs:
            gaps.setdefault(graph.name, {}).update(dict.fromkeys(graph.gaps))
        for name, found in gaps.items():
            more = f"; and {len(found) - _MOST_GAPS} more" if len(found) > _MOST_GAPS else ""
            notes += (
                [f"Not resolved in {name}: {'; '.join(list(found)[:_MOST_GAPS])}{more}."] if found else []
            )
        return tuple(notes)

    @property
    def skipped_tests(self) -> int:
        return len(self._tests)

    @property
    def is_readable(self) -> bool:
        """Whether any file could be parsed."""
        return any(map(self._modules.parse, self.files))

    @property
    def graph_count(self) -> int:
        return len({graph.builder.node for graph in self._program.graphs.all})

    def is_ignored(self, location: Location, rule: str) -> bool:
        """Whether `# crashlab: ignore[rule]` stands on a line, or alone on the line above it."""
        module = self._modules.parsed.get(self._modules.root / location.file)
        if module is None or location.line is None or "crashlab:" not in module.text:
            return False
        for number, line in enumerate(module.lines, 1):
            if comment := _IGNORE.search(line):
                applies = module.statement_lines(number + line.lstrip().startswith("#"))
                named = comment[1] is None or rule in comment[1].replace(",", " ").split()
                if named and any(module.location(each) == location for each in applies):
                    return True
        return False

    @cached_property
    def _interpreted(self) -> Interpreter:
        parsed = []
        for done, file in enumerate(self.files):
            self._progress(done, 2 * len(self.files))
            parsed.append(self._modules.parse(file))
        self._progress(len(self.files), 2 * len(self.files))
        self._interpreter.run([module for module in parsed if module])
        self._progress(2 * len(self.files), 2 * len(self.files))
        return self._interpreter

    @cached_property
    def _program(self) -> Program:
        return Program(self._interpreted)

    def _forget(self, *properties: str) -> None:
        for name in properties:
            self.__dict__.pop(name, None)

    def _run_crashed_functions(self, names: set[str]) -> None:
        """Run the functions of these names that seemed irrelevant."""
        interpreter = self._interpreted
        for definition in interpreter.definitions:
            if definition.name in names and not definition.reached:
                interpreter.runs_of(definition)
                self._forget("_program", "_sightings")

    @cached_property
    def _sightings(self) -> list[tuple[FactKind, list[Sighting]]]:
        return [(kind, list(kind.find(self._program))) for kind in KINDS]

    def _explain(self, crash: Crash) -> list[Fact]:
        names = {frame.owner.path.rpartition("/")[2] for frame in user_frames(crash)}
        if crashed_tests := [file for file in self._tests if file.name in names and file not in self.files]:
            self.files += tuple(crashed_tests)
            self._interpreter = Interpreter(self._modules)
            self._forget("_interpreted", "_program", "_sightings")
        self._run_crashed_functions({frame.function for frame in user_frames(crash)})
        sightings = self._sightings
        scene = Scene(self._program, crash)
        if scene.is_foreign or not self.files:
            frame = f" ({scene.frames[-1].file})" if scene.frames else ""
            self._crash_notes = (f"The source: the code in the traceback{frame} is not in this project.",)
            return []
        facts = []
        for kind, found in sightings:
            facts += _distinct((kind, each) for each in found if kind.bears(each, scene))
            if scene.is_resolved and kind.settled(scene):
                facts.append(
                    Fact(kind.name, False, Evidence("source", "The code behind this crash was read"))
                )
        return facts


def _distinct(sightings: Iterator[tuple[FactKind, Sighting]]) -> list[Fact]:
    """One fact for each place, though a function shows its faults in each of its runs."""
    facts: dict[object, Fact] = {}
    for kind, sighting in sightings:
        place = sighting.place
        location = place.module.location(place.line) if place.module else None
        mark = (kind.name, location, sighting.details.get("key"), sighting.details.get("variable"))
        facts.setdefault(
            mark, Fact(kind.name, True, Evidence("source", sighting.text, location), sighting.details)
        )
    return list(facts.values())


@contextmanager
def _collector_paused() -> Iterator[None]:
    # Syntax trees are millions of objects and none is garbage: collecting them takes longer than parsing.
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
