"""A library may mend a crash without a change of code, by holding one of its requirements back."""

from msgspec.structs import replace
from packaging.specifiers import SpecifierSet

from crashlab.model import Boundary, Evidence, Hypothesis, Need
from crashlab.packages.shelf import Timeline
from crashlab.packages.wheels import Wheel

from .setting import Placed
from .wording import BASE


def allowed_by(wheel: Wheel, package: str) -> SpecifierSet:
    requirements = wheel.requirements(package)
    plain = [each for each in requirements if each.marker is None] or requirements
    return SpecifierSet(str(plain[0].specifier) if plain else "", prereleases=True)


def first_that_caps(caller: Placed, last: int, other: Timeline, bad: int) -> int | None:
    """The caller's first release up to `last` that rules out a release of another, for an earlier one."""
    versions = [release.version for release in other.releases]

    def caps(position: int) -> bool:
        allowed = allowed_by(caller.timeline.wheel(position), other.package)
        return versions[bad] not in allowed and any(each in allowed for each in versions[:bad])

    in_use = caller.in_use[0]
    return None if caps(in_use) else caller.timeline.nearest(in_use, max(in_use, last), caps)


def held_back(caller: Placed, capping: int, failing: Placed) -> Hypothesis:
    """For a crash in one package, whose caller soon ruled that release out."""
    timeline, package = caller.timeline, failing.timeline.package
    release = failing.timeline.label(failing.in_use[0], failing.in_use[-1])
    cap = f"{timeline.label(capping)} requires {package}{allowed_by(timeline.wheel(capping), package)}"
    return replace(
        BASE,
        story=f"releases.held-back:{timeline.package}",
        title=f"{timeline.package} may not work with {release}: {timeline.version(capping)} rules that out",
        explanation=f"{cap}, though perhaps for another reason.",
        evidence=(caller.evidence, failing.evidence, Evidence("version", cap)),
        needs=(Need("experiment"),),
        boundaries=(Boundary(timeline.package, first_fixed=timeline.version(capping)),),
        blames=frozenset({timeline.package, package}),
        frequency="rare",
    )
