"""Which environment a script runs in."""

import json
import os
import re
import sys
from dataclasses import replace
from importlib.metadata import Distribution, distributions
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote, urlsplit

from crashlab.model import InputError, canonical_name

from .budget import Budget
from .config_files import read_text
from .declared_recipes import LOCK_FILES, declared_recipe, header_recipe
from .installer import Installation, Installer, pinned
from .project_root import is_common_ground
from .pythons import probe
from .recipe import Recipe
from .uv import NotInstallable, Uv
from .virtual_environment import find_virtual_environment

_PROJECT_FILES = ("pyproject.toml", "requirements.txt", ".venv", "venv", ".git", *LOCK_FILES)


def script_python(script: Path) -> Path:
    """The interpreter of a cached environment that holds what a script needs."""
    return script_installation(script).python


def script_installation(script: Path, content: str | None = None) -> Installation:
    recipe = read_recipe(script, content=content)
    python = recipe.interpreter()
    try:
        installer = Installer(Uv(recipe.root, recipe.settings, Budget()))
        return installer.install(python, recipe.resolve(installer, python))
    except NotInstallable as error:
        raise recipe.unbuildable(error) from error


def read_recipe(script: Path, python: str | None = None, content: str | None = None) -> Recipe:
    """The header; else a virtual environment; else the project's requirements; else the active environment.

    `python` is the interpreter that the user named, which may be that of a virtual environment.
    `content` takes the place of the script's text.
    """
    folder, content = script.resolve().parent, content or read_text(script)
    if script.suffix.lower() not in (".py", ".pyw", "") and not content.startswith("#!"):
        raise InputError(
            f"{script} is not a Python script.",
            "Give the program that crashes. For a traceback or a log, use `crashlab diagnose`.",
        )
    if recipe := header_recipe(content, folder, script.name):
        return recipe
    root, *above = _project_folders(folder)
    named = Path(python or "").absolute().parent.parent
    environments = [named] if python and "/" in python and (named / "pyvenv.cfg").exists() else []
    # A member of a uv workspace has its environment at the workspace's root.
    environments += filter(
        None, map(find_virtual_environment, [root, *(p for p in above if (p / "uv.lock").exists())])
    )
    try:
        declared = declared_recipe(root)
    except InputError:
        if installed := _first_installed(Recipe(root, ""), environments):
            return installed
        raise
    if not declared.requirements and _needs_packages(content, folder):
        environments += map(Path, filter(None, map(os.environ.get, ("VIRTUAL_ENV", "CONDA_PREFIX"))))
    return _first_installed(declared, environments) or declared


def imported_modules(content: str) -> list[str]:
    """What a script imports, by its text alone, so that its syntax may be newer than ours."""
    lines = re.findall(r"^[ \t]*(?:from +(\w[\w.]*) +import|import +([\w., ]+))", content, re.MULTILINE)
    return [name.split()[0] for line in lines for name in "".join(line).split(",") if name.strip()]


def _needs_packages(content: str, folder: Path) -> bool:
    own = {path.stem for path in folder.glob("*")}
    return bool(
        {name.partition(".")[0] for name in imported_modules(content)} - sys.stdlib_module_names - own
    )


def _project_folders(folder: Path) -> list[Path]:
    """The project around a folder, and those around that. The folder itself if there is none."""
    above = [folder, *takewhile(lambda parent: not is_common_ground(parent), folder.parents)]
    return [path for path in above if any((path / name).exists() for name in _PROJECT_FILES)] or [folder]


def _first_installed(declared: Recipe, environments: list[Path]) -> Recipe | None:
    return next(filter(None, (_installed_recipe(declared, path) for path in environments)), None)


def _installed_recipe(declared: Recipe, environment: Path) -> Recipe | None:
    python = probe(environment / "bin" / "python")
    if python is None:
        return None
    pins, local = {}, [declared.root]
    for package in distributions(path=[str(path) for path in environment.glob("lib/*/site-packages")]):
        if "Name" in package.metadata:
            origin = _origin(package)
            if isinstance(origin, Path):
                local.append(origin)
            else:
                pins[canonical_name(package.name)] = origin
    if not pins.keys() - {"pip", "setuptools", "wheel"}:
        return None  # Nothing has been installed into it yet.
    return replace(
        declared,
        source=f"the packages in {environment}",
        requirements=tuple(pinned(*pin) for pin in pins.items()),
        requires_python="",
        python=str(python.path),
        pins=pins,
        installed=True,
        local=tuple(dict.fromkeys(local)),
    )


def _origin(package: Distribution) -> str | Path:
    """Where to get an installed package again (PEP 610): a version, a URL, or the user's own folder."""
    record = json.loads(package.read_text("direct_url.json") or "{}")
    if "dir_info" in record:
        return Path(unquote(urlsplit(record["url"]).path)).resolve()
    inner = f"#subdirectory={record['subdirectory']}" if "subdirectory" in record else ""
    if vcs := record.get("vcs_info"):
        return f"{vcs['vcs']}+{record['url']}@{vcs['commit_id']}{inner}"
    # conda and some build tools record a file that existed only on their own machine.
    return f"{record['url']}{inner}" if record.get("url") and _reachable(record["url"]) else package.version


def _reachable(url: str) -> bool:
    return not url.startswith("file:") or Path(unquote(urlsplit(url).path)).is_file()
