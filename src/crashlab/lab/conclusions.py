"""Weighing what the experiments showed against what the catalog suspected.

A flip proves a rule only if the rule foretold it: by its guard, or by conditions that hold on the crashing
side and fail on the passing one. Any other flip is reported for what it is, and displaces no likely cause.
"""

import re
from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from crashlab.model import CERTAINTIES, Diagnosis, Environment, Evidence, Finding, Rule

from .bench import Setup
from .flip import Flip
from .flip_text import Measured, change, evidence, refutation, remedy, shown
from .results import Results

Fits = Callable[[Rule, Environment], bool]
"""Whether a rule's conditions allow the crash in this environment."""


def conclude(diagnosis: Diagnosis, results: Results, rules: Sequence[Rule], fits: Fits) -> Diagnosis:
    """The diagnosis of the control's crash, revised. The caller scores its health again."""
    control = diagnosis.crash.environment if diagnosis.crash else Environment()
    judge = _Judge({rule.slug: rule for rule in rules}, fits, control)
    fixes = [measured for measured in results.flips if measured[0].good.kind == "fix"]
    findings, unforetold = judge.weigh([finding for finding in diagnosis.findings if finding.rule], results)
    sure = sum(finding.certainty != "possible" for finding in findings)
    others = _by_factor(unforetold)
    if fixes and not findings and not others:
        others = [shown([fixes.pop(0)])]
    where = diagnosis.findings[0].location
    findings[sure:sure] = [
        replace(other, location=where, severity="low" if sure else "high") for other in others
    ]
    findings = [*map(_without_prove, findings)] or [_unexplained(diagnosis.findings[0], results)]
    findings[0] = _with_verdicts(findings[0], fixes, results)
    masking = bool(sure and unforetold and results.flips[0] is unforetold[0])
    return replace(
        diagnosis,
        findings=tuple(findings),
        next_step=_next_step(findings[0], results, masking),
        experiments=results.experiments,
        boundaries=results.boundaries,
        divergence=results.divergence,
        listings=(*diagnosis.listings, *results.listings),
        not_checked=(*results.not_checked, *diagnosis.not_checked),
    )


class _Judge:
    def __init__(self, rules: Mapping[str, Rule], fits: Fits, control: Environment) -> None:
        self._control = control
        self._rules = rules
        self._fits = fits

    def weigh(self, suspected: Sequence[Finding], results: Results) -> tuple[list[Finding], list[Measured]]:
        """The findings that remain, best first, and the flips that none of them accounts for."""
        causes = [measured for measured in results.flips if measured[0].good.kind != "fix"]
        explained = [(measured, self._sole_explanation(measured[0], suspected)) for measured in causes]
        findings = []
        for finding in suspected:
            proofs = [measured for measured, cause in explained if cause is finding]
            findings.append(self._tested(_proven(finding, proofs), results.persists))
        if any(finding.certainty == "proven" for finding in findings):
            findings = [finding for finding in findings if finding.certainty != "possible"]
        findings.sort(key=lambda finding: CERTAINTIES.index(finding.certainty))
        return findings, [measured for measured, cause in explained if cause is None]

    def _sole_explanation(self, flip: Flip, findings: Sequence[Finding]) -> Finding | None:
        """The finding that foretold a flip, unless another that is as well founded did so too."""
        rivals = [finding for finding in findings if not flip.by_proxy and self._foretells(finding, flip)]
        general = {slug for finding in rivals for slug in self._rule(finding).refines}
        rivals = [finding for finding in rivals if finding.rule not in general]
        best = [finding for finding in rivals if finding.certainty == rivals[0].certainty]
        return best[0] if len(best) == 1 else None

    def _tested(self, finding: Finding, persists: Sequence[Setup]) -> Finding:
        """The finding, less the advice that it gave and that was tried in vain."""
        for setup in persists:
            if setup.kind == "guard" and setup.name == finding.guard:
                finding = replace(_refuted(finding, setup, rf"protect\b|{setup.name}"), guard=None)
            elif setup.kind != "guard" and not self._allows(finding, setup):
                subject = "Python" if setup.kind == "python" else setup.name
                finding = _refuted(finding, setup, rf"(?<![\w-]){re.escape(subject)}(?![\w-])")
                if finding.certainty == "likely":
                    against = Evidence("experiment", f"Against it: the crash is the same with {setup.label}")
                    finding = replace(finding, certainty="possible", evidence=(*finding.evidence, against))
        return finding

    def _foretells(self, finding: Finding, flip: Flip) -> bool:
        rule, good = self._rule(finding), flip.good
        if good.kind == "guard":
            return rule.guard == good.name
        if self._allows(finding, flip.bad) and not self._allows(finding, good):
            return True
        # A general rule about versions takes its packages from the crash, and lists no releases.
        general = rule.dimension == "dependencies" and all(not c.package for c in rule.when)
        named = re.search(rf"(?<![\w-]){re.escape(good.name)}(?![\w-])", finding.title)
        return good.kind == "package" and general and finding.certainty == "likely" and bool(named)

    def _allows(self, finding: Finding, setup: Setup) -> bool:
        rule = self._rule(finding)
        # A rule that needs the source to be brought up at all does not fit the control either.
        if setup.installation is None or not self._fits(rule, self._control):
            return True
        return self._fits(rule, setup.installation.environment)

    def _rule(self, finding: Finding) -> Rule:
        return self._rules[finding.rule or ""]


def _proven(finding: Finding, proofs: Sequence[Measured]) -> Finding:
    if not proofs:
        return finding
    seen = tuple(evidence(*measured) for measured in proofs)
    return replace(finding, certainty="proven", evidence=seen + finding.evidence, to_confirm=None)


def _refuted(finding: Finding, setup: Setup, mention: str) -> Finding:
    tried = [fix for fix in finding.fixes if re.search(mention, fix.text)]
    vain = [f"{fix.text.rstrip('.')}: the crash is the same with {setup.label}" for fix in tried]
    return replace(
        finding,
        fixes=tuple(fix for fix in finding.fixes if fix not in tried),
        does_not_help=(*vain, *finding.does_not_help),
    )


def _by_factor(flips: Sequence[Measured]) -> list[Finding]:
    """One finding for each thing that was changed. A Python or a guard says more than a release does."""
    groups: dict[tuple[str, str], list[Measured]] = {}
    for measured in sorted(flips, key=lambda m: ("python", "guard", "package").index(m[0].good.kind)):
        groups.setdefault((measured[0].good.kind, measured[0].good.name), []).append(measured)
    return [shown(group) for group in groups.values()]


def _with_verdicts(finding: Finding, fixes: Sequence[Measured], results: Results) -> Finding:
    upgrades = [
        setup.label
        for setup in results.persists
        if setup.kind == "package" and setup.name in results.involved
    ]
    vain = [*map(refutation, results.failed_fixes)]
    if upgrades:
        vain.append(f"Upgrading: the crash is the same with the newest {', '.join(upgrades)}")
    return replace(
        finding,
        evidence=(*finding.evidence, *(evidence(*measured) for measured in fixes)),
        fixes=(*(remedy(flip) for flip, _ in fixes), *finding.fixes),
        does_not_help=(*vain, *finding.does_not_help),
    )


def _without_prove(finding: Finding) -> Finding:
    """The reader has just run `prove`: do not send them back to it."""
    sentences = re.split(r"(?<=\.) (?=[A-Z])", finding.to_confirm or "")
    return replace(finding, to_confirm=" ".join(s for s in sentences if "crashlab prove" not in s) or None)


def _unexplained(placeholder: Finding, results: Results) -> Finding:
    tried = sum(row.kind != "control" and row.outcome != "inconclusive" for row in results.experiments)
    step = f"Run `crashlab run {results.script}` to record what leads up to it, or try a change with --fix."
    return replace(
        placeholder,
        explanation=f"{placeholder.explanation} None of {tried} changes was shown to stop it.",
        to_confirm=step if results.finished else "Run again with a longer --budget: environments are cached.",
    )


def _next_step(best: Finding, results: Results, masking: bool) -> str | None:
    if not results.flips:
        sure = best.certainty != "possible" and best.fixes
        return best.fixes[0].text if sure else best.to_confirm or f"crashlab run {results.script}"
    smallest, *rest = (change(flip) for flip, _ in results.flips)
    step = f"The smallest change that passes: {smallest}."
    if masking:
        step += " It may only hide the cause above."
    return f"{step} These pass too: {'; '.join(rest)}." if rest else step
