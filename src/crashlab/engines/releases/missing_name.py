"""A name or an argument is missing: which releases have it, and which pair of releases fits?"""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace
from packaging.specifiers import SpecifierSet

from crashlab.model import Boundary, Evidence, Examination, Factor, Fix, Hypothesis, Need, distribution_of
from crashlab.model.stack import describe
from crashlab.packages.facts import NAME_NEVER_RELEASED
from crashlab.packages.shelf import Timeline
from crashlab.packages.wheels import Wheel

from .askers import Asker, asker_of
from .holders import Holder, holders
from .later_fix import is_soon
from .lifetimes import Lifetime, lifetime, names_beside, replacements
from .questions import Question
from .setting import Setting

_LONG_DAYS, _LONG_RELEASES = 180, 20
_TYPO_LIKENESS = 0.8

_BASE = Hypothesis(
    engine="releases",
    story="",
    scope="derived",
    standing="open",
    title="",
    explanation="",
    severity="high",
    dimension="dependencies",
)


def missing_name(setting: Setting, question: Question) -> Examination:
    asker = asker_of(setting, question)
    if question.kind == "required" and asker is None:
        return Examination()
    unreleased = None
    for holder in holders(setting, question):
        if asker and asker.placed.timeline is holder.timeline:
            return Examination()  # The package does not fit itself, which is a bug like any other.
        life = lifetime(holder, setting.in_use(holder.timeline))
        if life is None:
            return Examination()
        if life.removed is not None or life.added is not None:
            return Examination(hypotheses=(_Mismatch(setting, holder, life, asker).hypothesis(),))
        if holder.has_parent(life.lacking) and holder.has(life.lacking) is False:
            unreleased = unreleased or (holder, life.lacking)
        if not question.is_import:
            break
    if asker:
        return _undeclared(setting, asker) if question.kind == "module" else Examination()
    if unreleased:
        return _never_released(*unreleased)
    # The error does not name the function's package, but the user's imports do.
    is_unplaced = question.kind == "keyword" and setting.source is None
    return Examination(needs=(Need("project"),) if is_unplaced else ())


@dataclass
class _Mismatch:
    setting: Setting
    holder: Holder
    life: Lifetime
    asker: Asker | None

    def hypothesis(self) -> Hypothesis:
        timeline, life, asker = self.holder.timeline, self.life, self.asker
        package = timeline.package
        stops = asker.first_that_stops() if asker else None
        if asker and stops is not None:
            asker.placed = asker.placed._replace(in_use=[n for n in asker.placed.in_use if n < stops])
        # A name that came back is best mended by going forwards.
        is_removed = life.added is None or self.holder.question.kind == "required"
        is_known = bool(self.setting.in_use(timeline))
        doubts = list(self._doubts(is_known))
        removed = life.removed if is_removed or is_known else None
        boundaries = [Boundary(package, _version(timeline, removed), _version(timeline, life.added))]
        if asker:
            began = None if is_removed else asker.first_that_asks()
            theirs = asker.placed.timeline
            if began is not None or (is_removed and stops is not None):
                fixed = stops if is_removed else None
                boundaries.append(Boundary(theirs.package, _version(theirs, began), _version(theirs, fixed)))
        who = "The code that asks for it"
        if asker:
            who = asker.placed.timeline.label(asker.placed.in_use[0], asker.placed.in_use[-1])
        title = self._what_happened(is_removed)
        return replace(
            _BASE,
            story=f"releases.{'removed' if is_removed else 'not-yet-added'}:{package}",
            standing="open" if doubts else "met",
            title=f"{title}, and {who} {'relies on the old form' if is_removed else 'needs it'}"
            if asker
            else title,
            explanation=f"{who} was written for {'an older' if is_removed else 'a newer'} {package} than the "
            "one that is installed.",
            evidence=tuple(self._evidence(stops)),
            fixes=tuple(self._after_removal(stops) if is_removed else self._before_addition()),
            to_confirm=" ".join(text for text, _ in doubts) or None,
            needs=tuple(need for _, need in doubts),
            boundaries=tuple(boundaries),
            blames=frozenset(each.package for each in boundaries),
        )

    def _what_happened(self, is_removed: bool) -> str:
        timeline, subject = self.holder.timeline, self.holder.question.subject
        if not is_removed or self.life.removed is None:
            again = "" if self.life.removed is None else " again"
            added = _version(timeline, self.life.added)
            return f"{timeline.package} does not have {subject}{again} until {added}"
        if self.holder.question.kind == "required":
            return f"{timeline.label(self.life.removed)} made {subject} required"
        return f"{timeline.label(self.life.removed)} removed {subject}"

    def _doubts(self, is_known: bool) -> Iterator[tuple[str, Need]]:
        holder, life, timeline = self.holder, self.life, self.holder.timeline
        package, question = timeline.package, holder.question
        versions = Need("versions", packages=(package,))
        # A module of the user's own may hide a package, but would hardly be asked for a name that it dropped.
        if not holder.is_sure and not (question.is_import and life.added is None):
            owner = question.holder.partition(".")[0]
            yield (
                f"This holds only if the installed {package} is where `{owner}` comes from.",
                Need("project"),
            )
        if not life.is_exact:
            yield "The source of the releases around it does not show all of their names.", Need("experiment")
        if is_known:
            return
        if life.added is not None:
            found = holder.definition(life.added)
            is_allowed = timeline.releases[life.added - 1].version in self._allowed()
            is_older = holder.has_parent(life.added - 1) and is_allowed
            if not (is_older and found and (found.is_certain or question.kind == "keyword")):
                yield f"A newer {package} that is damaged or lacks an extra fails alike.", versions
        elif life.removed is not None and self._may_be_older(life.removed):
            yield f"An early {package}, from before it was added, fails alike.", versions

    def _may_be_older(self, removed: int) -> bool:
        timeline = self.holder.timeline
        before = timeline.nearest(removed - 1, 0, lambda position: not self.holder.has(position))
        if before is None or not self.holder.has_parent(before):
            return False
        days = timeline.days(before, removed)
        is_brief = removed - before < _LONG_RELEASES if days is None else days < _LONG_DAYS
        return is_brief and timeline.releases[before].version in self._allowed()

    def _allowed(self, position: int | None = None) -> SpecifierSet:
        """The releases of the package that a release of the asker accepts; by default, the one in use."""
        if self.asker is None:
            return SpecifierSet(prereleases=True)
        placed = self.asker.placed
        wheel = placed.timeline.wheels[placed.in_use[-1] if position is None else position]
        return _declared(wheel, self.holder.timeline.package)

    def _evidence(self, stops: int | None) -> Iterator[Evidence]:
        timeline, life, question = self.holder.timeline, self.life, self.holder.question
        has, lacks = ("does without", "requires") if question.kind == "required" else ("has", "lacks")
        if life.removed is not None:
            old, new = timeline.label(life.removed - 1), timeline.version(life.removed)
            yield Evidence("version", f"{old} {has} {question.subject}; {new} {lacks} it")
        if life.added is not None:
            old, new = timeline.label(life.added - 1), timeline.version(life.added)
            yield Evidence("version", f"{old} {lacks} {question.subject}; {new} {has} it")
        if in_use := self.setting.in_use(timeline):
            yield Evidence("version", f"The crash ran on {timeline.label(in_use[0], in_use[-1])}")
        if self.asker is None:
            for frame in question.frames[-1:]:
                yield Evidence("traceback", f"The request fails in {describe(frame)}")
            return
        theirs = self.asker.placed.timeline
        yield self.asker.placed.evidence
        allows = f", and requires {timeline.package}{self._allowed()}" if self._allowed() else ""
        yield Evidence(
            "traceback", f"{theirs.package} makes the request in {describe(self.asker.frame)}{allows}"
        )
        if stops is not None:
            yield Evidence("version", f"{theirs.label(stops)} no longer depends on it")

    def _after_removal(self, stops: int | None) -> Iterator[Fix]:
        timeline, removed = self.holder.timeline, self.life.removed
        if removed is None:
            yield from self._before_addition()
            return
        if self.asker is None and not self.setting.is_discreet:
            now = self.life.lacking if self.setting.in_use(timeline) else removed
            yield from replacements(self.holder, removed - 1, now)
        if self.asker and stops is not None:
            theirs = self.asker.placed.timeline
            if upgrade := self.setting.upgrade(theirs, stops):
                wanted = {theirs.package: f">={theirs.version(upgrade[0])}"}
                in_use, allowed = self.setting.in_use(timeline), self._allowed(upgrade[0])
                if in_use and timeline.releases[in_use[-1]].version not in allowed:
                    wanted[timeline.package] = str(allowed)
                yield _fix(f"Upgrade {theirs.package}: {self.setting.command(wanted)}.{upgrade[1]}", wanted)
        if (held := last_usable(self.holder, removed, self._allowed())) is not None:
            wanted = {timeline.package: f"=={timeline.version(held)}"}
            yield _fix(
                f"Hold {timeline.package} where it still works: {self.setting.command(wanted)}.", wanted
            )

    def _before_addition(self) -> Iterator[Fix]:
        timeline, asker = self.holder.timeline, self.asker
        if upgrade := self.setting.upgrade(timeline, self.life.added or 0):
            position, remark = upgrade
            wanted = {timeline.package: f">={timeline.version(position)}"}
            gone = timeline.nearest(
                position, max(position, timeline.newest), lambda n: self.holder.has(n) is False
            )
            if gone is not None:
                wanted[timeline.package] += f",<{timeline.version(gone)}"
            if asker:
                wanted |= self._partner(position)
            yield _fix(f"Upgrade {timeline.package}: {self.setting.command(wanted)}.{remark}", wanted)
        if asker and (began := asker.first_that_asks()):
            theirs = asker.placed.timeline
            usable = [n for n in range(began) if not theirs.releases[n].yanked]
            if usable:
                wanted = {theirs.package: f"=={theirs.version(usable[-1])}"}
                yield _fix(f"Hold {theirs.package} before it asked: {self.setting.command(wanted)}.", wanted)

    def _partner(self, position: int) -> dict[str, str]:
        """The nearest release of the asker that goes with a release of the package, if it has to change."""
        assert self.asker is not None
        timeline, theirs = self.holder.timeline, self.asker.placed.timeline
        accepted = _declared(timeline.wheels[position], theirs.package)

        def goes_with(other: int) -> bool:
            is_accepted = theirs.releases[other].version in accepted and not theirs.releases[other].yanked
            return is_accepted and timeline.releases[position].version in self._allowed(other)

        in_use = self.asker.placed.in_use[-1]
        found = None if goes_with(in_use) else theirs.nearest(in_use, theirs.last, goes_with)
        return {} if found is None else {theirs.package: f">={theirs.version(found)}"}


def last_usable(holder: Holder, removed: int, allowed: SpecifierSet) -> int | None:
    """The newest release before a removal that is allowed and was not yanked, if it has the name."""
    releases = holder.timeline.releases
    usable = [n for n in range(removed) if not releases[n].yanked and releases[n].version in allowed]
    return usable[-1] if usable and holder.has(usable[-1]) is not False else None


def _declared(wheel: Wheel, package: str) -> SpecifierSet:
    requirements = wheel.requirements(package)
    plain = [each for each in requirements if each.marker is None] or requirements
    return SpecifierSet(str(plain[0].specifier) if plain else "", prereleases=True)


def _version(timeline: Timeline, position: int | None) -> str | None:
    return None if position is None else timeline.version(position)


def _fix(text: str, packages: dict[str, str]) -> Fix:
    return Fix(
        text, tuple(Factor("package", name) for name in packages), tuple(map("".join, packages.items()))
    )


def _never_released(holder: Holder, position: int) -> Examination:
    """The user asks for what no release has, so that no other release would help."""
    question, package = holder.question, holder.timeline.package
    is_hidden = any(answer is None and holder.has_parent(n) for n, answer in holder.answers.items())
    if is_hidden or not holder.is_sure:
        return Examination()
    fact = NAME_NEVER_RELEASED.seen(
        f"None of the releases of {package} that were read has {question.subject}"
    )
    similar = difflib.get_close_matches(question.name, names_beside(holder, position), 1, _TYPO_LIKENESS)
    fixes = [Fix(f"Write `{name}`, which {holder.timeline.label(position)} has.") for name in similar]
    if question.kind == "name":
        fixes[:0] = replacements(holder, None, position)
    if not fixes:
        return Examination(facts=(fact,))
    hypothesis = replace(
        _BASE,
        story="releases.never-released",
        standing="met" if question.is_import else "open",
        title=f"{package} never had {question.subject}: it is misspelt, or looked for in the wrong place",
        explanation="The mistake is in the code that asks for it, so another release would not help.",
        dimension=None,
        evidence=(fact.evidence,),
        fixes=tuple(fixes),
    )
    return Examination(facts=(fact,), hypotheses=(hypothesis,))


def _undeclared(setting: Setting, asker: Asker) -> Examination:
    """A library imports a package that it does not require, and a release soon after mends that."""
    timeline, in_use = asker.placed.timeline, asker.placed.in_use[-1]
    needed = distribution_of(asker.question.dotted)
    if asker.statement.scope or asker.statement.handlers or timeline.wheels[in_use].requirements(needed):
        return Examination()

    def requires(position: int) -> bool:
        return any(each.marker is None for each in timeline.wheels[position].requirements(needed))

    ends = (asker.first_that_stops(), timeline.nearest(in_use, timeline.last, requires))
    fixed = min((end for end in ends if end is not None), default=None)
    upgrade = fixed is not None and is_soon(timeline, in_use, fixed) and setting.upgrade(timeline, fixed)
    if fixed is None or not upgrade:
        return Examination()
    package, subject = timeline.package, asker.question.subject
    wanted = {package: f">={timeline.version(upgrade[0])}"}
    mended = f"{timeline.label(fixed)} {f'requires {needed}' if requires(fixed) else 'does without it'}"
    hypothesis = replace(
        _BASE,
        story=f"releases.undeclared:{package}",
        standing="met",
        title=f"{timeline.label(asker.placed.in_use[0], in_use)} imports {subject} without requiring it",
        explanation=f"Installing it does not bring that module along. {mended}.",
        evidence=(asker.placed.evidence, Evidence("version", mended)),
        fixes=(_fix(f"Upgrade {package}: {setting.command(wanted)}.{upgrade[1]}", wanted),),
        boundaries=(Boundary(package, _version(timeline, asker.first_that_asks()), timeline.version(fixed)),),
        blames=frozenset({package}),
    )
    return Examination(hypotheses=(hypothesis,))
