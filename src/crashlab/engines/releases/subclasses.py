"""An object lacks an attribute that a library's initializer sets, since a subclass does not run that."""

import ast

from msgspec.structs import replace

from crashlab.model import Boundary, Evidence, Examination, Fix, Need
from crashlab.model.stack import describe

from .askers import Asker
from .holders import Holder, routes_to
from .setting import Placed, Setting
from .syntax import statement_at, statements
from .wording import BASE, holding, upgrading


def skipped_initializer(setting: Setting, asker: Asker) -> Examination:
    """The subclass was sound for as long as its base did without the attribute."""
    question, timeline, in_use = asker.question, asker.placed.timeline, asker.placed.in_use[0]
    wheel, base = timeline.wheel(in_use), next(iter(asker.statement.around), None)
    if not isinstance(base, ast.ClassDef) or question.owner in wheel.definitions():
        return Examination()
    routes = routes_to(wheel, asker.frame.owner.path, base.name)
    holder = Holder(timeline, question.of_base(base.name), True, routes)
    found = holder.definition(in_use)
    setter = statement_at(wheel.text(found.path), found.node.lineno) if found and found.node else None
    if setter is None or setter.scope[-1:] != ("__init__",) or setter.blocks:
        return Examination()
    before = timeline.nearest(in_use, 0, lambda position: not holder.has(position))
    if before is None or holder.has(before) is not False:
        return Examination()
    added = timeline.label(before + 1)
    boundaries = [Boundary(timeline.package, timeline.version(before + 1))]
    fixes = [Fix(f"In `{question.owner}`, call `super().__init__()` first, or set `self.{question.name}`.")]
    if (mended := _first_that_sets(setting, asker)) is not None:
        theirs, position = mended
        boundaries.append(Boundary(theirs.timeline.package, first_fixed=theirs.timeline.version(position)))
        fixes = list(upgrading(setting, theirs.timeline, position))
    hypothesis = replace(
        BASE,
        story=f"releases.new-attribute:{timeline.package}",
        title=f"{added} added `{question.name}` to `{base.name}`, and `{question.owner}` does not set it",
        explanation=f"Its initializer sets it, and {describe(asker.frame)} reads it. "
        "A subclass that does not call that initializer, or a stand-in for the class, has to set it too.",
        evidence=(asker.placed.evidence, Evidence("version", f"{added} is the first to set it")),
        fixes=(*fixes, *holding(setting, timeline, timeline.last_before(before + 1))),
        to_confirm=f"See whether `{question.owner}` inherits from `{base.name}` and calls its initializer.",
        needs=(Need("project"),),
        boundaries=tuple(boundaries),
        blames=frozenset(each.package for each in boundaries),
    )
    return Examination(hypotheses=(hypothesis,))


def _first_that_sets(setting: Setting, asker: Asker) -> tuple[Placed, int] | None:
    """If the subclass is another library's: its first release that sets the attribute or calls its base."""
    question = asker.question
    for frame in question.library_frames:
        placed, statement = setting.place_of(frame), setting.statement_of(frame)
        if placed and statement and statement.scope[:1] == (question.owner,):
            break
    else:
        return None
    timeline, in_use = placed.timeline, placed.in_use[0]

    def sets(position: int) -> bool:
        every = statements(timeline.wheel(position).text(frame.owner.path)) or ()
        lines = (ast.unparse(each.node) for each in every if each.scope == (question.owner, "__init__"))
        return any(
            line.startswith((f"self.{question.name} ", f"self.{question.name}:", "super(")) for line in lines
        )

    found = None if sets(in_use) else timeline.nearest(in_use, timeline.last, sets)
    return None if found is None else (placed, found)
