"""Making sure of a change of Python or release, and telling it apart from what moved along with it."""

from dataclasses import replace

from crashlab.packages.urls import without_secrets

from .bench import Bench, Setup
from .divergence import find_divergence
from .flip import Flip
from .variations import moves, requirements_of


def established(flip: Flip, bench: Bench) -> Flip | None:
    """Confirm a flip. If other pins moved too, run it and them apart, to see which is at work."""
    good, bad = flip.good, flip.bad
    companions = _companions_alone(flip)
    if companions and bench.screen(companions) == "passes":
        # It is reported only if nothing else flips, so its confirmation can wait.
        return replace(flip, proxy=companions)
    earlier = len(bad.trials)
    # Tracing takes runs of both sides, and so does confirming. A replay's need a ruling, which these lack.
    if bench.steady and not good.program.recording:
        flip = replace(flip, is_traced=True, divergence=find_divergence(flip, bench, counts=True))
    if not bench.confirm(good, bad, earlier):
        return None
    if companions is None or bench.outcome(companions) == "same-crash":
        return flip
    if good.kind != "package":
        return replace(flip, separable=False)
    # The other pins do not run without the change. It may still run without them.
    alone = replace(good.varied("package", good.name, good.value), notes=["without what it brings along"])
    alone.pins = {**good.pins, **bad.pins, good.name: good.value, **_parts(good)}
    if bench.screen(alone) == "passes" and bench.confirm(alone, bad):
        return flip
    return replace(flip, separable=False, entangled=bench.outcome(alone) in ("other-crash", "inconclusive"))


def _companions_alone(flip: Flip) -> Setup | None:
    good, bad = flip.good, flip.bad
    own = {good.name, *_parts(good)}
    others = {name: pin for name, pin in good.pins.items() if name not in own and bad.pins.get(name) != pin}
    # Another Python adds and drops backports as a matter of course.
    if not (moves(bad.pins, others) if good.kind == "python" else others):
        return None
    return Setup(
        "package",
        " + ".join(others) if len(others) <= 2 else f"{len(others)} packages",
        " + ".join(map(without_secrets, others.values())) if len(others) <= 2 else "moved",
        bad.python,
        {**bad.pins, **others},
        bad.program,
        notes=[f"what {good.label} brings along, without it"],
    )


def _parts(setup: Setup) -> dict[str, str]:
    """The packages that are one release with the changed one, as pydantic-core is with pydantic."""
    if setup.kind != "package" or setup.installation is None:
        return {}
    return {
        wanted.name: setup.pins[wanted.name]
        for wanted in requirements_of(setup.installation, setup.name)
        if wanted.name.startswith(f"{setup.name}-")
        and any(each.operator == "==" and "*" not in each.version for each in wanted.specifier)
    }


def with_companion_at(flip: Flip, package: str, version: str) -> Setup:
    """The passing side with another release of a package that it brought, even against its requirements."""
    setup = flip.good.varied("package", package, version)
    setup.pins = {**flip.bad.pins, **flip.good.pins, package: version}
    setup.notes.append(f"with {flip.good.label}, which brings {package} {flip.good.pins[package]}")
    return setup
