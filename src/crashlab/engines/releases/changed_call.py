"""A library calls a method with more arguments than its override takes: since which release?"""

import ast
import re

from msgspec.structs import replace

from crashlab.model import Boundary, Crash, Evidence, Examination, Fix
from crashlab.model.stack import describe

from .setting import Setting
from .syntax import last_name, nodes_in, statement_at, statements
from .wording import BASE, holding

_TOO_MANY = re.compile(
    r"((\w+)\.(\w+))\(\) takes (?:from \d+ to )?(\d+) positional arguments? but (\d+) (?:were|was) given"
)


def changed_call(setting: Setting, crash: Crash) -> Examination:
    refusal, frames = _TOO_MANY.search(crash.exception.message[:2000]), crash.stack()
    placed = setting.place_of(frames[-1]) if refusal and frames else None
    if refusal is None or placed is None:
        return Examination()
    subject, owner, method = refusal.group(1, 2, 3)
    frame, timeline, in_use = frames[-1], placed.timeline, placed.in_use[0]
    wheel = timeline.wheel(in_use)
    statement = statement_at(wheel.text(frame.owner.path), frame.line)
    given = _counts(statement.node, method) if statement else []
    # A package that does not fit its own class has a bug like any other.
    if statement is None or len(given) != 1 or wheel.search(rf"^\s*class {owner}\b") != []:
        return Examination()
    taken = given[0] - (int(refusal[5]) - int(refusal[4]))

    def passes(position: int) -> list[int]:
        every = statements(timeline.wheel(position).text(frame.owner.path)) or ()
        return [n for each in every if each.scope == statement.scope for n in _counts(each.node, method)]

    fitted = timeline.nearest(in_use, 0, lambda position: max(passes(position), default=0) <= taken)
    if fitted is None or set(passes(fitted)) != {taken}:
        return Examination()
    package, first_bad = timeline.package, timeline.version(fitted + 1)
    adapt = Fix(f"Give `{subject}()` the new signature, or upgrade the package that defines `{owner}`.")
    change = f"{timeline.label(fitted)} passes {taken} by position in {describe(frame)}"
    hypothesis = replace(
        BASE,
        story=f"releases.changed-call:{package}",
        standing="met",
        title=f"{package} {first_bad} began to pass more arguments than `{subject}()` takes",
        explanation=f"`{owner}` has the signature that an older {package} expected.",
        evidence=(placed.evidence, Evidence("version", f"{change}; {first_bad} passes more")),
        fixes=(adapt, *holding(setting, timeline, timeline.last_before(fitted + 1))),
        boundaries=(Boundary(package, first_bad),),
        blames=frozenset({package}),
    )
    return Examination(hypotheses=(hypothesis,))


def _counts(node: ast.stmt, method: str) -> list[int]:
    """How many arguments each call of a method passes by position, where that can be told."""
    return [
        len(call.args)
        for call in nodes_in(node)
        if isinstance(call, ast.Call)
        and last_name(call.func) == method
        and not any(isinstance(each, ast.Starred) for each in call.args)
    ]
