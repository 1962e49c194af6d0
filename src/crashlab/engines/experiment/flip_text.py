"""What a flip shows, in words, and no more than that."""

from collections.abc import Sequence

from crashlab.lab.bench import CHARGES, Contrast, Setup
from crashlab.lab.flip import Flip
from crashlab.lab.variations import describe_moves
from crashlab.model import Evidence, Experiment, Factor, Fix, Hypothesis

Measured = tuple[Flip, Contrast]


def factor_of(setup: Setup) -> Factor:
    """What a set-up changes. The control changes nothing, and has none."""
    assert setup.kind != "control"
    assert setup.kind != "reply"
    return Factor(setup.kind, "" if setup.kind == "python" else setup.name)


def factors_of(setup: Setup) -> list[Factor]:
    """The same for a set-up that may change several things at once."""
    factor = factor_of(setup)
    return [Factor(factor.kind, name) for name in setup.together] or [factor]


def story_of(flip: Flip) -> str:
    return f"{flip.good.kind}:{flip.good.name}"


def change(flip: Flip) -> str:
    """What to do to get the passing side, as the end of a sentence."""
    good = flip.good
    if good.kind == "fix":
        untested = " (what follows the crash was never recorded, and is untested)" if _outruns(good) else ""
        return f"{'apply' if good.name == 'diff' else 'use'} {good.value}{untested}"
    if good.kind == "guard":
        return f'call crashlab.protect("{good.name}") at start-up'
    verb = "run on" if good.kind == "python" else "upgrade to" if flip.direction == "newer" else "go back to"
    return f"{verb} {good.label}" + (f" ({'; '.join(good.notes)})" if good.notes else "")


def remedy(flip: Flip) -> Fix:
    text = change(flip)
    return Fix(text[0].upper() + text[1:], (factor_of(flip.good),))


def evidence(flip: Flip, contrast: Contrast) -> Evidence:
    if flip.direction:
        rest = f"with {flip.label(flip.bad)}"
    else:
        rest = "with no guard" if flip.good.kind == "guard" else "as it is"
    if contrast.pooled:
        rest += " and in the control"
    return Evidence("experiment", tallies(f"With {flip.good.label}", flip.good, rest, contrast))


def tallies(changed: str, good: Setup, unchanged: str, contrast: Contrast) -> str:
    passed = "got past the crash in" if _outruns(good) else "passed"
    return (
        f"{changed} the script {passed} {contrast.clean} of {contrast.clean} runs; {unchanged} it "
        f"crashed in {contrast.crashes} of {contrast.trials} (p = {contrast.chance:.0e})"
    )


def _outruns(setup: Setup) -> bool:
    return setup.ruling is not None and setup.ruling.outcome == "past-crash"


def refutation(fix: Experiment) -> str:
    if fix.outcome == "other-crash":
        return f"{fix.value}: with it the script fails in another way ({fix.note})"
    if fix.note.startswith(tuple(CHARGES.values())):
        return f"{fix.value}: {fix.note}"
    runs = f" in {fix.crashes} of {fix.trials} runs" if fix.trials > 1 else ""
    return f"{fix.value}: with it the script still ends in the same crash{runs}"


def shown(flips: Sequence[Measured]) -> Hypothesis:
    """That one Python, package, guard or fix decides the outcome."""
    first = flips[0][0]
    if first.direction is None:
        title, explanation = f"The script passes with {first.good.label}", _AFTER_CHANGE[first.good.kind]
    else:
        ordered = sorted((flip for flip, _ in flips), key=lambda flip: flip.direction == "newer")
        title = f"The crash {' and '.join(map(_end, ordered))}"
        explanation = " ".join([*map(_contrast, ordered), _AFTER_CHANGE[first.good.kind]])
    return Hypothesis(
        engine="experiment",
        story=story_of(first),
        standing="shown",
        scope="factor",
        title=title,
        explanation=explanation,
        severity="high",
        dimension="dependencies" if first.direction else None,
        evidence=tuple(evidence(*measured) for measured in flips),
        fixes=tuple(remedy(flip) for flip, _ in flips),
        guard=first.good.name if first.good.kind == "guard" else None,
    )


_AFTER_CHANGE = {
    "python": "That shows what decides the outcome. The fault may be in any code that depends on it.",
    "package": (
        "That shows what decides the outcome, not whose fault it is: a release may be wrong, "
        "or the script may rely on something that it changed."
    ),
    "guard": "The guard prevents one known fault and changes nothing else, so that fault is at work here.",
    "fix": "That shows that this change stops the crash in this script, not why it does.",
}


def _end(flip: Flip) -> str:
    if flip.good.kind == "package" and not flip.is_boundary:
        moved = describe_moves(flip.bad.pins, flip.good.pins)
        return f"stops when several packages move together ({moved})"
    return f"{'starts' if flip.direction == 'older' else 'stops'} with {flip.label(flip.in_order[1])}"


def _contrast(flip: Flip) -> str:
    sentences = [f"The script crashes with {flip.label(flip.bad)} and passes with {flip.good.label}."]
    if flip.stepped_over:
        sentences.append(f"Releases in between ({flip.stepped_over}) could not be judged.")
    if flip.by_proxy:
        sentences.append("The packages that have to change along with it are enough to make it pass.")
    elif flip.implicated:
        sentences.append(
            f"Other packages had to change too ({flip.companions}), and no run could tell them apart. "
            f"Of them all, the crash shows only {flip.good.name}."
        )
    elif not flip.separable and flip.good.kind == "package":
        sentences.append("Other packages had to change too, and no run could tell which of them is at work.")
    elif not flip.separable:
        sentences.append(f"Other packages had to change too{flip.companions and f' ({flip.companions})'}.")
    return " ".join(sentences)
