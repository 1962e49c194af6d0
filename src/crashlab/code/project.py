"""A project's files, and the interpreter's run over them."""

import gc
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from crashlab.model import Crash, InputError, Location

from .interpreter import Interpreter
from .library import Library
from .locating import user_frames
from .modules import Modules
from .python_files import SUFFIXES, is_test, python_files
from .scope import Model

_IGNORE = re.compile(r"#\s*crashlab:\s*ignore(?:\[([^\]]*)\])?(?![\w\[-])")
Progress = Callable[[int, int | None], None]


class Project:
    """A folder, or one file and what it imports."""

    def __init__(
        self, modules: Modules, files: list[Path], tests: list[Path], progress: Progress | None
    ) -> None:
        self.modules = modules
        self.files = tuple(files)
        self.tests = tests
        """The files that are set aside."""
        self._progress = progress or (lambda done, total: None)

    @property
    def is_readable(self) -> bool:
        """Whether any file could be parsed."""
        return any(map(self.modules.parse, self.files))

    def add_tests_of(self, crash: Crash) -> bool:
        """Take in the test files that a crash went through. Returns whether there is a new one."""
        names = {frame.owner.path.rpartition("/")[2] for frame in user_frames(crash)}
        crashed = [file for file in self.tests if file.name in names and file not in self.files]
        self.files += tuple(crashed)
        return bool(crashed)

    def interpreted(self, library: Library, models: Iterable[tuple[str, Model]]) -> Interpreter:
        parsed = []
        for done, file in enumerate(self.files):
            self._progress(done, 2 * len(self.files))
            parsed.append(self.modules.parse(file))
        self._progress(len(self.files), 2 * len(self.files))
        interpreter = Interpreter(self.modules, library, models)
        interpreter.run([module for module in parsed if module])
        self._progress(2 * len(self.files), 2 * len(self.files))
        return interpreter

    def is_ignored(self, location: Location, rule: str) -> bool:
        """Whether `# crashlab: ignore[rule]` stands on a line, or alone on the line above it."""
        module = self.modules.parsed.get(self.modules.root / location.file)
        if module is None or location.line is None or "crashlab:" not in module.text:
            return False
        for number, line in enumerate(module.lines, 1):
            if comment := _IGNORE.search(line):
                applies = module.statement_lines(number + line.lstrip().startswith("#"))
                named = comment[1] is None or rule in comment[1].replace(",", " ").split()
                if named and any(module.location(each) == location for each in applies):
                    return True
        return False


def open_project(
    path: Path,
    libraries: Iterable[str],
    *,
    exclude: Sequence[str] = (),
    exclude_from: Path | None = None,
    tests: bool = False,
    progress: Progress | None = None,
) -> Project:
    """Find the files to read. `libraries` are the packages that no folder of the project stands in for.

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
        return Project(Modules(path.parent, None, libraries), [path] if is_python else [], [], progress)
    unreadable: list[str] = []
    files = sorted(python_files(path, exclude, exclude_from or path, unreadable), key=str)
    modules = Modules(path, files, libraries)
    modules.problems += unreadable
    suite = [] if tests else [file for file in files if is_test(file.as_posix()[len(path.as_posix()) :])]
    own = sorted(set(files) - set(suite), key=str)
    return Project(modules, own, suite, progress) if own else Project(modules, suite, [], progress)


@contextmanager
def collector_paused() -> Iterator[None]:
    # Syntax trees are millions of objects and none is garbage: collecting them takes longer than parsing.
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
