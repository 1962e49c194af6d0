"""What a study is of: a script, a module or a capsule, with its files and its environment."""

import re
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from crashlab.model import InputError, canonical_name
from crashlab.packages.installer import Installer, pinned
from crashlab.packages.pythons import Python, find_python
from crashlab.packages.recipe import Recipe, header_recipe
from crashlab.packages.requirements_file import requirement_name
from crashlab.packages.script_environment import folder_recipe, imported_modules, read_recipe
from crashlab.readers.capsules import Capsule, is_capsule, open_capsule
from crashlab.storage.text import source_text

from .capsule_layout import lay_out
from .program import Program, recorded_program, snapshot
from .user_files import read_file

# A capsule may be anyone's, and so can name no URL, path or option.
_RELEASE = re.compile(r"[A-Za-z\d][\w.-]*==\d[\w.!+]*")


@dataclass(frozen=True)
class Subject:
    name: str
    command: str
    """How a command names it."""
    recipe: Recipe
    program: Program


def script_or_capsule(path: Path, project: Path | None, python: str | None) -> Subject:
    if is_capsule(read_file(path)):
        root, capsule = _folder(project), open_capsule(path)
        anchor = root / lay_out(capsule, root).anchor
        recipe = _recipe_of(anchor, root, python)
        return Subject(path.name, shlex.quote(str(path)), recipe, recorded_program(capsule, root, recipe))
    if project is None:
        recipe = read_recipe(path, python)
    elif path.resolve().is_relative_to(_folder(project)):
        recipe = _recipe_of(path.resolve(), _folder(project), python)
    else:
        raise InputError(f"{path} is not in {project}.", "Give --project the folder that holds the script.")
    return Subject(path.name, shlex.quote(str(path)), recipe, snapshot(path, recipe))


def module(name: str, arguments: Sequence[str], project: Path | None, python: str | None) -> Subject:
    root = _folder(project)
    if not re.fullmatch(r"\w+(\.\w+)*", name):
        raise InputError(f"{name!r} is not the name of a module.", "Give -m a name as `python -m` takes it.")
    stem = name.replace(".", "/")
    own = [root / top / file for top in ("", "src") for file in (f"{stem}.py", f"{stem}/__main__.py")]
    named = [(root / word.partition("::")[0]).resolve() for word in arguments if ".py" in word]
    files = (file for file in (*own, *named) if file.is_relative_to(root) and file.is_file())
    anchor = next(files, None) or min(root.glob("*.py"), default=None) or next(root.rglob("*.py"), None)
    if anchor is None:
        raise InputError(f"There is no Python file in {root}.", "Run this in the project, or give --project.")
    recipe = folder_recipe(root, python)
    words = ["-m", name, *arguments]
    return Subject(name, shlex.join(words), recipe, replace(snapshot(anchor, recipe), module=name))


def _folder(project: Path | None) -> Path:
    if project and not project.is_dir():
        raise InputError(f"There is no folder {project}.", "Give --project the project that crashed.")
    return (project or Path()).resolve()


def _recipe_of(file: Path, root: Path, python: str | None) -> Recipe:
    header = header_recipe(source_text(read_file(file)), file)
    return replace(header, root=root) if header else folder_recipe(root, python)


def python_of(capsule: Capsule) -> Python | None:
    version = re.match(r"\d+\.\d+\.\d+", capsule.python or "")
    return find_python(version[0]) if version else None


def at_captured_releases(recipe: Recipe, program: Program, installer: Installer, python: Python) -> Recipe:
    """The packages that the project needs, each at its release in the program's capsule."""
    assert program.recording is not None
    then = {
        canonical_name(name): version
        for name, version in program.recording.capsule.packages.items()
        if _RELEASE.fullmatch(f"{name}=={version}") and "://" not in recipe.pins.get(canonical_name(name), "")
    }
    for name in {*recipe.indexes.own, *recipe.indexes.located}:
        then.pop(name, None)
    if not then or (
        recipe.installed and all(then.get(name, pin) == pin for name, pin in recipe.pins.items())
    ):
        return recipe
    declared = set(map(requirement_name, recipe.requirements))
    sources = (source_text(text) for path, text in program.files.items() if path.endswith(".py"))
    imported = {canonical_name(name.partition(".")[0]) for text in sources for name in imported_modules(text)}
    own = {canonical_name(part.removesuffix(".py")) for path in program.files for part in path.split("/")[1:]}
    foreign = imported - own - set(map(canonical_name, sys.stdlib_module_names))
    # With no declaration, and an import that is not named as its package is, any of them may be needed.
    needed = then.keys() if not declared and foreign - then.keys() else then.keys() & foreign
    undeclared = sorted(needed - declared - own - {"crashlab"})
    if program.recording.layout.arguments[:1] == ("-m",):
        undeclared += (then.keys() & {program.recording.layout.arguments[1]}) - declared
    others = (text for text in recipe.overrides if requirement_name(text) not in then)
    pins = installer.resolve(
        python,
        [*recipe.requirements, *undeclared],
        overrides=[*others, *(pinned(*pin) for pin in then.items())],
        # A build would run code that only the capsule asked for, and would run it unconfined.
        options={} if declared else {"no-build-package": sorted(then)},
    )
    requirements = (*recipe.requirements, *undeclared)
    return replace(
        recipe, source="the capsule's releases", requirements=requirements, pins=pins, installed=True
    )
