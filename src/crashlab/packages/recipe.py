"""What a script needs in order to run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from crashlab.model import InputError

from .installer import Installer, Pins
from .pythons import Python, choose_python
from .uv import NotInstallable


@dataclass(frozen=True)
class Recipe:
    """How to build the environment of a script."""

    root: Path
    """The folder of which each run gets a copy."""
    source: str
    """Completes "built from ..."."""
    requirements: tuple[str, ...] = ()
    requires_python: str = ""
    python: str | None = None
    """The interpreter that the project uses: a path or a version."""
    pins: Pins = field(default_factory=dict)
    installed: bool = False
    """Whether `pins` is an installation to copy as it is, conflicts included, and not just a preference."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """As in `[tool.uv]`."""
    local: tuple[Path, ...] = ()
    """Folders of the user's own packages. They are copied and imported in place, never built."""

    @property
    def overrides(self) -> tuple[str, ...]:
        return tuple(self.settings.get("override-dependencies", ()))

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
        cutoffs = self.settings.get("exclude-newer-package", {})
        flags = [f"--exclude-newer-package={name}={cutoff}" for name, cutoff in cutoffs.items()]
        flags += [
            f"--{option}={self.settings[option]}"
            for option in ("exclude-newer", "prerelease", "resolution")
            if option in self.settings
        ]
        return installer.resolve(
            python,
            self.requirements,
            overrides=self.overrides,
            constraints=self.settings.get("constraint-dependencies", ()),
            preferred=self.pins,
            flags=flags,
            fresh=fresh,
        )

    def unbuildable(self, error: NotInstallable) -> InputError:
        return InputError(
            f"Cannot build an environment from {self.source}: {error}",
            "Check the requirements, and that your package index can be reached.",
        )
