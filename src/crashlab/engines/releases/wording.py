"""What this engine's hypotheses have in common."""

from collections.abc import Callable

from crashlab.model import Factor, Fix, Hypothesis
from crashlab.packages.shelf import Timeline

from .setting import Setting

BASE = Hypothesis(
    engine="releases",
    story="",
    scope="derived",
    standing="open",
    title="",
    explanation="",
    severity="high",
    dimension="dependencies",
)


def upgrading(
    setting: Setting,
    timeline: Timeline,
    position: int,
    *,
    below: int | None = None,
    along: Callable[[int], dict[str, str]] | None = None,
) -> tuple[Fix, ...]:
    """The upgrade to the first release from there on that was not yanked, if there is one.

    `along` tells which other packages have to change with that release.
    """
    end = timeline.last + 1 if below is None else below
    first = next((n for n in range(position, end) if not timeline.releases[n].yanked), None)
    if first is None:
        return ()
    cap = "" if below is None else f",<{timeline.version(below)}"
    wanted = {timeline.package: f">={timeline.version(first)}{cap}"} | (along(first) if along else {})
    needs = (
        "" if setting.runs(timeline, first) else f" It needs Python {timeline.files[first].requires_python}."
    )
    return (_pin(f"Upgrade {timeline.package}: {setting.command(wanted)}.{needs}", wanted),)


def holding(setting: Setting, timeline: Timeline, position: int | None) -> tuple[Fix, ...]:
    """The way back to a release, if there is one."""
    if position is None:
        return ()
    wanted = {timeline.package: f"=={timeline.version(position)}"}
    return (_pin(f"Hold {timeline.package} where it still works: {setting.command(wanted)}.", wanted),)


def _pin(text: str, packages: dict[str, str]) -> Fix:
    factors = tuple(Factor("package", name) for name in packages)
    return Fix(text, factors, tuple(map("".join, packages.items())))
