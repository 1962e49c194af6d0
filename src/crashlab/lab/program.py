"""A snapshot of the user's files, from which each run gets a working copy."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from crashlab.packages.index_settings import IndexSettings
from crashlab.packages.project_root import is_common_ground
from crashlab.packages.recipe import Recipe
from crashlab.readers.capsules import Capsule

from .capsule_layout import Layout, lay_out
from .user_files import read_file

_SKIPPED_FOLDERS = re.compile(r"\..*|__pycache__|node_modules|site-packages")
# Programs load keys from these by themselves, which would get round --env.
_SECRET_FILES = re.compile(r"\.env(\..*|rc)?|.*\.env|\.netrc|\.pypirc")
_MOST_FILES = 5000
_MOST_BYTES = 100 << 20
_MOST_FOLDERS = 5000


@dataclass(frozen=True)
class Recording:
    """What a program gets in place of the outside world."""

    capsule: Capsule
    layout: Layout


@dataclass(frozen=True, eq=False)
class Program:
    """Files by their path in a working copy. In memory, so that an edit during a study changes nothing."""

    script: str
    files: Mapping[str, bytes]
    homes: Mapping[str, str]
    """Each top folder of a working copy, and the path to show for it. The first holds the script."""
    import_paths: tuple[str, ...] = ()
    executables: frozenset[str] = frozenset()
    left_out: int = 0
    """How many files did not fit."""
    recording: Recording | None = None
    module: str | None = None
    """What is run with -m. `script` is then only one of the program's files."""

    def changed(self, files: Mapping[str, bytes | None]) -> "Program":
        """The program with these files replaced, added or, for None, removed."""
        merged = {**self.files, **files}
        return replace(self, files={path: content for path, content in merged.items() if content is not None})

    def write(self, folder: Path) -> None:
        for path, content in self.files.items():
            file = folder / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
            if path in self.executables:
                file.chmod(0o755)

    def copied_path(self, shown: str) -> str | None:
        """The path in a working copy of a file that a crash names, if it is one of the user's."""
        for top, home in self.homes.items():
            if shown.startswith(home + "/") and (path := top + shown.removeprefix(home)) in self.files:
                return path
        return None


def snapshot(script: Path, recipe: Recipe) -> Program:
    """Read the script's folder or project. If that is too big, code and then the nearest files come first."""
    script = script.resolve()
    outside = [folder for folder in recipe.local if not folder.is_relative_to(recipe.root)]
    homes = {"app": recipe.root} | {f"local{number}": folder for number, folder in enumerate(outside)}

    def copied(path: Path) -> str:
        top = next(top for top, home in homes.items() if path.is_relative_to(home))
        return Path(top, path.relative_to(homes[top])).as_posix()

    found = [file for home in homes.values() for file in _files(home) if file != script]
    found.sort(
        key=lambda file: (file.suffix != ".py", not file.is_relative_to(script.parent), len(file.parts))
    )
    files, room = {copied(script): read_file(script)}, _MOST_BYTES
    executables = set()
    for file in found[:_MOST_FILES]:
        with suppress(OSError):
            if file.stat().st_size <= room:
                files[copied(file)] = file.read_bytes()
                room -= len(files[copied(file)])
                if os.access(file, os.X_OK):
                    executables.add(copied(file))
    imported = [path for folder in recipe.local for path in (folder / "src", folder) if path.is_dir()]
    return Program(
        copied(script),
        files,
        {top: str(home) for top, home in homes.items()},
        tuple(map(copied, imported)),
        frozenset(executables),
        left_out=len(found) + 1 - len(files),
    )


def recorded_program(capsule: Capsule, project: Path, recipe: Recipe | None = None) -> Program:
    """Today's project, to be run on a capsule."""
    layout = lay_out(capsule, project)
    program = snapshot(project / layout.anchor, recipe or Recipe(project, "", IndexSettings()))
    return replace(program, recording=Recording(capsule, layout))


def files_in(folder: Path) -> dict[str, bytes]:
    """Those that a working copy of this folder would have."""
    first = next(_files(folder), None)
    return dict(snapshot(first, Recipe(folder, "", IndexSettings())).files) if first else {}


def _files(root: Path) -> Iterator[Path]:
    """Regular files, nearest first. Links are followed, so that a run cannot write through one."""
    queue: list[tuple[Path, frozenset[Path]]] = [(root, frozenset())]
    for folder, above in queue:
        real = folder.resolve()
        if real in above:
            continue
        with suppress(OSError):
            for path in sorted(folder.iterdir()):
                if path.is_dir():
                    stray = is_common_ground(real) and not os.access(path / "__init__.py", os.F_OK)
                    if len(queue) < _MOST_FOLDERS and not stray and not _is_tooling(path):
                        queue.append((path, above | {real}))
                elif path.is_file() and not _SECRET_FILES.fullmatch(path.name):
                    yield path


def _is_tooling(folder: Path) -> bool:
    marks = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
    return bool(_SKIPPED_FOLDERS.fullmatch(folder.name)) or any(os.access(folder / m, os.F_OK) for m in marks)
