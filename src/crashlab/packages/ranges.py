"""The releases that a project's requirements allow, where nothing says which one is installed."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion
from packaging.version import Version as Release

from crashlab.model import canonical_name

from .config_files import as_list, read_pyproject, table
from .requirements_file import read_requirements

_BEYOND_ALL = "9999"


class Range(NamedTuple):
    allowed: SpecifierSet
    source: str

    def lies_in(self, specifier: str) -> bool | None:
        """Whether all of its releases fit a specifier. False if none does, and None if some do."""
        wanted = SpecifierSet(specifier)
        # An answer can change only at a bound, so a release on each side of each stands for all.
        releases = {"0", _BEYOND_ALL}
        for bound in (each.version.removesuffix(".*") for each in (*self.allowed, *wanted)):
            with suppress(InvalidVersion):
                base = Release(bound).base_version
                releases |= {bound, f"{base}.0.0.1", f"{base}.{_BEYOND_ALL}"}
        answers = {wanted.contains(each, prereleases=True) for each in releases if each in self.allowed}
        return answers.pop() if len(answers) == 1 else None

    def ends_in(self, specifier: str) -> bool:
        """Whether its newest release fits a specifier, which can be told only of one with no upper bound."""
        return _BEYOND_ALL in SpecifierSet(specifier) and self.lies_in(specifier) is not False


def declared_ranges(folder: Path) -> dict[str, Range]:
    """Those of pyproject.toml and, for other packages, of requirements.txt."""
    declared = {"pyproject.toml": as_list(table(read_pyproject(folder), "project").get("dependencies"))}
    if (file := folder / "requirements.txt").is_file():
        declared[file.name] = [line.text for line in read_requirements(file).requirements]
    ranges: dict[str, Range] = {}
    for source, texts in declared.items():
        for text in texts:
            with suppress(InvalidRequirement):
                requirement = Requirement(str(text))
                if not requirement.marker and not requirement.url:
                    name = canonical_name(requirement.name)
                    ranges.setdefault(name, Range(requirement.specifier, source))
    return ranges


def is_installed_as_command(folder: Path) -> bool:
    """Whether the project is a package with commands, which pip and uvx install without its lock."""
    document = read_pyproject(folder)
    return "build-system" in document and "scripts" in table(document, "project")
