"""The interpreter and the releases that a program ran on."""

from typing import Literal

from msgspec import Struct

Basis = Literal["observed", "inferred"]


class Version(Struct, frozen=True):
    """A release, and how we know it.

    `observed` was read off the installation (a path, `pip freeze`, a virtual environment). `inferred` was
    only declared (a lock file, a pin, prose). `source` completes "from ...", as in "from uv.lock".
    """

    value: str
    basis: Basis
    source: str

    def agrees_with(self, other: "Version") -> bool:
        """Whether both can mean the same release, as 3.10 and 3.10.13 can."""
        ours, theirs = f"{self.value}.", f"{other.value}."
        return ours.startswith(theirs) or theirs.startswith(ours)


class Environment(Struct, frozen=True):
    """Known versions. Keys of `packages` are canonical names; what is missing is unknown."""

    python: Version | None = None
    packages: dict[str, Version] = {}
    exhaustive: bool = False
    """Whether `packages` lists the whole installation, so that a missing one is not installed."""

    def release(self, package: str) -> str:
        """A package's name, with its version when that is known."""
        version = self.packages.get(package)
        return f"{package} {version.value}" if version else package

    def completed_by(self, other: "Environment") -> "Environment":
        """Fill the gaps in this environment from another. Where both know a version, this one wins."""
        python = self.python or other.python
        if self.exhaustive:
            return Environment(python, self.packages, exhaustive=True)
        packages = other.packages | self.packages
        for name, exact in other.packages.items():
            if exact.value.startswith(f"{packages[name].value}."):
                packages[name] = exact
        return Environment(python, packages, other.exhaustive)
