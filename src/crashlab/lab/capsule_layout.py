"""Where a capsule's program is in today's project. A capsule may be anyone's, so nothing else is run."""

import os
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path, PurePosixPath

from crashlab.model import InputError
from crashlab.readers.capsules import Capsule, Start
from crashlab.runtime.capsules.assembly import digest

_RUNNERS = ("pytest", "uvicorn")
_NEXT_STEP = "Run this in the project that crashed, or name it with --project."


@dataclass(frozen=True)
class Layout:
    """Paths are relative to the project."""

    root: PurePosixPath
    """Where the project was when the capsule was made."""
    folder: str
    arguments: tuple[str, ...]
    import_paths: tuple[str, ...]
    anchor: str
    """One of the program's files."""
    changed: tuple[str, ...]
    """The files that are no longer as they ran."""

    def moved(self, word: str, project: Path) -> str:
        """An argument or a setting, which may be a path in the project."""
        root = str(self.root)
        inside = root != "/" and (word == root or word.startswith(f"{root}/"))
        return f"{project}{word.removeprefix(root)}" if inside else word


def lay_out(capsule: Capsule, project: Path) -> Layout:
    start = capsule.start
    is_script = start.arguments[0] != "-m"
    files = [_path(file) for file in (*start.arguments[:is_script], *capsule.sources)]
    home = _path(start.folder)

    def found_under(root: PurePosixPath) -> list[str]:
        names = [str(file.relative_to(root)) for file in files if file.is_relative_to(root)]
        return [name for name in names if os.path.isfile(project / name)]  # noqa: PTH113

    roots = dict.fromkeys([home, *(parent for file in files for parent in file.parents)])
    root = max(roots, key=lambda each: len(found_under(each)))
    if not (present := found_under(root)):
        named = files[0].name if files else " ".join(start.arguments[:2])
        raise InputError(f"The capsule ran {named}, which is not in {project}.", _NEXT_STEP)

    def relative(path: str) -> str | None:
        return str(_path(path).relative_to(root)) if _path(path).is_relative_to(root) else None

    folder = relative(start.folder) or "."
    paths = tuple(filter(None, map(relative, start.path)))
    script = relative(start.arguments[0]) if is_script else None
    _check(start, root, project, [project / each for each in (folder, *paths)])
    changed = [
        name
        for file, recorded in capsule.sources.items()
        if (name := relative(file)) in present and digest((project / name).read_bytes()) != recorded
    ]
    arguments = (script or start.arguments[0], *start.arguments[1:])
    return Layout(root, folder, arguments, paths, present[0], tuple(changed))


def _path(text: str) -> PurePosixPath:
    return PurePosixPath(os.path.normpath(PurePosixPath("/", text.replace("\\", "/"))))


def _check(start: Start, root: PurePosixPath, project: Path, import_paths: list[Path]) -> None:
    modules = [way.module for way in start.ways if way.module != "__main__"]
    if start.kind != "program" and not start.ways:
        raise InputError(
            f"The {start.kind} in this capsule cannot be run again: no module of the project held its "
            f"{'app' if start.kind == 'request' else 'graph'}, or a plain function that makes it.",
            "Give the project either, and capture again. `crashlab diagnose` reads this capsule as it is.",
        )
    if start.kind == "program" or len(modules) < len(start.ways):
        first, module, *rest = *start.arguments, ""
        if first != "-m":
            script = _path(first)
            if not (script.is_relative_to(root) and os.access(project / script.relative_to(root), os.F_OK)):
                raise _foreign(first)
        elif module not in _RUNNERS or start.kind != "program":
            modules.append(module)
        elif module == "uvicorn":
            modules += [word.partition(":")[0] for word in rest if ":" in word and word[0].isidentifier()]
        else:
            for word, following in pairwise(rest):
                plugin = word.startswith("-p") and not (word[2:] or following).startswith("no:")
                outside = word.startswith("/") and not _path(word).is_relative_to(root)
                if plugin or outside or word == "--pyargs" or ".." in word.split("/"):
                    raise _foreign(f"pytest {word}")
    for module in modules:
        stem = module.replace(".", "/").strip("/")
        places = (
            folder / name
            for folder in import_paths
            for name in (f"{stem}.py", f"{stem}/__init__.py", f"{stem}/__main__.py")
        )
        if not stem or not any(map(os.path.isfile, places)):
            raise _foreign(f"the module {module}")


def _foreign(what: str) -> InputError:
    return InputError(
        f"The capsule would run {what}, and a replay runs only code in the project.", _NEXT_STEP
    )
