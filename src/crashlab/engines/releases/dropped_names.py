"""For `check`: the names that a project imports, and that the newest release it allows has dropped."""

import ast
from collections.abc import Iterator

from packaging.specifiers import SpecifierSet

from crashlab.model import (
    Boundary,
    Evidence,
    Examination,
    Factor,
    Fix,
    Hypothesis,
    Location,
    canonical_name,
    distribution_of,
)
from crashlab.packages.missing_names import is_standard
from crashlab.packages.script_environment import allowed_releases

from .holders import Holder
from .lifetimes import lifetime, replacements
from .missing_name import last_usable
from .questions import Question
from .setting import Setting
from .syntax import statements


def dropped_names(setting: Setting) -> Examination:
    case = setting.case
    allowed = allowed_releases(setting.settings_from)
    faults: list[Hypothesis] = []
    by_package: dict[str, list[tuple[Question, Location]]] = {}
    for question, location in _imports(setting):
        by_package.setdefault(distribution_of(question.holder), []).append((question, location))
    for package, imports in by_package.items():
        if package in allowed or package in case.environment.packages:
            with setting.reading(f"The releases of {package}"):
                for question, location in imports:
                    faults += _fault(setting, package, allowed.get(package), question, location)
    return Examination(hypotheses=tuple(faults))


def _imports(setting: Setting) -> Iterator[tuple[Question, Location]]:
    """Those that the project relies on: one under a handler or a condition may be meant to fail."""
    assert setting.source is not None
    project = setting.source.project
    for module in filter(None, map(project.modules.parse, project.files)):
        for each in statements(module.text) or ():
            node = each.node
            is_absolute = isinstance(node, ast.ImportFrom) and not node.level
            if not isinstance(node, ast.Import | ast.ImportFrom) or each.blocks:
                continue
            for alias in node.names:
                parent, _, name = alias.name.rpartition(".")
                source = getattr(node, "module", "") if is_absolute else parent
                is_foreign = source and not is_standard(source) and not project.modules.find(source, module)
                if is_foreign and name != "*":
                    yield Question("module" if parent else "name", source, name), module.location(node.lineno)


def _fault(
    setting: Setting, package: str, allowed: SpecifierSet | None, question: Question, location: Location
) -> Iterator[Hypothesis]:
    timeline = setting.shelf.timeline(package)
    in_use = setting.in_use(timeline)
    candidates = [
        position
        for position, release in enumerate(timeline.releases)
        if not release.yanked
        and (allowed or SpecifierSet()).contains(release.version, prereleases=True)
        and setting.runs(timeline, position)
    ]
    holder = Holder(timeline, question, is_sure=True)
    if not candidates or holder.has(candidates[-1]) is not False:
        return
    life = lifetime(holder, candidates[-1:])
    if life is None or life.removed is None or not life.is_exact:
        return
    # The module may have left for a package of its own, which the project gets all the same.
    if not holder.has_parent(life.removed) and _ships_apart(setting, holder, life.removed):
        return
    is_broken = not in_use or holder.has(in_use[-1]) is False
    newest = timeline.label(candidates[-1])
    fixes = list(replacements(holder, life.removed - 1, candidates[-1]))
    if (held := last_usable(holder, life.removed, SpecifierSet(prereleases=True))) is not None:
        command = setting.command({package: f"<={timeline.version(held)}"})
        fixes.append(Fix(f"Hold {package} where it still works: {command}.", (Factor("package", package),)))
    when = "A fresh install" if is_broken else "The next upgrade"
    yield Hypothesis(
        engine="releases",
        story=f"releases.removed:{question.dotted}",
        scope="derived",
        standing="met",
        title=f"{timeline.label(life.removed)} removed {question.subject}, which the project imports",
        explanation=f"{when} gets {newest}, the newest that the project allows, and this import fails.",
        severity="high" if is_broken else "medium",
        dimension="dependencies",
        location=location,
        evidence=(Evidence("version", f"{timeline.label(life.removed - 1)} has it; {newest} does not"),),
        fixes=tuple(fixes),
        boundaries=(Boundary(package, timeline.version(life.removed)),),
    )


def _ships_apart(setting: Setting, holder: Holder, position: int) -> bool:
    parts = holder.question.holder.split(".")
    names = {canonical_name("-".join(parts[:length])) for length in range(2, len(parts) + 1)}
    wheel = holder.timeline.wheel(position)
    if not any(path.endswith(".py") for path in wheel.paths):
        # It has become a name for other packages, which hold its modules.
        return True
    return any(name in setting.case.environment.packages or wheel.requirements(name) for name in names)
