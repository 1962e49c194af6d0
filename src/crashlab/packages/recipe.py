"""What a script needs in order to run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from crashlab.model import InputError

from .budget import Budget
from .declarations import Declarations, header_declarations, project_declarations
from .environment import pinned_python
from .index_choice import choose_indexes
from .index_settings import IndexSettings
from .installer import Installer, Pins
from .lock_files import Locked
from .pins import holds_here
from .pythons import Python, choose_python
from .script_header import script_metadata
from .uv import NotInstallable, Uv


@dataclass(frozen=True)
class Recipe:
    """How to build the environment of a script."""

    root: Path
    """The folder of which each run gets a copy."""
    source: str
    """Completes "built from ..."."""
    indexes: IndexSettings
    requirements: tuple[str, ...] = ()
    overrides: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()
    choice: Mapping[str, Any] = field(default_factory=dict)
    """uv's settings for choosing releases, which hold for this recipe and not for a variation of it."""
    requires_python: str = ""
    python: str | None = None
    """The interpreter that the project uses: a path or a version."""
    locked: tuple[Locked, ...] = ()
    pins: Pins = field(default_factory=dict)
    installed: bool = False
    """Whether `pins` is an installation to copy as it is, conflicts included, and not just a preference."""
    local: tuple[Path, ...] = ()
    """Folders of the user's own packages. They are copied and imported in place, never built."""

    def installer(self, budget: Budget) -> Installer:
        return Installer(Uv(self.indexes, budget))

    def interpreter(self) -> Python:
        try:
            requires = SpecifierSet(self.requires_python, prereleases=True)
        except InvalidSpecifier as error:
            raise InputError(
                f"requires-python in {self.source} is not valid: {self.requires_python!r}.",
                'Write it as a version specifier, such as ">=3.11".',
            ) from error
        return choose_python(requires, self.python)

    def resolve(self, installer: Installer, python: Python, *, fresh: bool = False) -> Pins:
        if self.installed:
            return self.pins
        # Of a package's entries in the lock, one that is for this machine comes last, and wins.
        locked = sorted(self.locked, key=lambda entry: holds_here(entry.markers, python.version))
        return installer.resolve(
            python,
            self.requirements,
            overrides=self.overrides,
            constraints=self.constraints,
            preferred={**self.pins, **{entry.name: entry.version for entry in locked if entry.version}},
            options=self.choice,
            fresh=fresh,
        )

    def unbuildable(self, error: NotInstallable) -> InputError:
        return InputError(
            f"Cannot build an environment from {self.source}: {error}",
            "Check the requirements, and that your package index can be reached.",
        )


def header_recipe(text: str, script: Path) -> Recipe | None:
    """What the PEP 723 header in a script's text asks for, if it has one."""
    header = script_metadata(text)
    if header is None:
        return None
    return _recipe(header_declarations(header, script), script.parent, f"the header of {script.name}")


def project_recipe(root: Path, declared: Declarations | None = None) -> Recipe:
    """What a project's files ask for. Its lock file, if any, chooses the releases."""
    declared = declared or project_declarations(root)
    if declared.requirements:
        return _recipe(declared, root, f"the requirements of {root}")
    return _recipe(declared, root, "no requirements, since none are declared")


def _recipe(declared: Declarations, root: Path, source: str) -> Recipe:
    if declared.problems:
        raise declared.problems[0]
    python = pinned_python(root) or pinned_python(declared.folder)
    return Recipe(
        root,
        source,
        choose_indexes(declared),
        requirements=tuple(dict.fromkeys(map(str, declared.requirements))),
        overrides=tuple(map(str, declared.overrides)),
        constraints=tuple(dict.fromkeys([*declared.constraints, *map(str, declared.located)])),
        choice=declared.choice,
        requires_python=declared.requires_python,
        python=python.value if python else None,
        locked=tuple(declared.locked),
        local=tuple(declared.local),
    )
