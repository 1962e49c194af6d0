"""A library refuses on purpose what another of its releases takes: since when, or until when?"""

import ast
import re

from msgspec.structs import replace

from crashlab.model import Boundary, Crash, Evidence, Examination, Fix, Frame, Need
from crashlab.model.stack import describe

from .holders import Holder
from .questions import Question, removed_in
from .setting import Placed, Setting
from .syntax import nodes_in, statements
from .wording import BASE, upgrading

_RETIRED = re.compile(r"(?i)deprecated|no longer|\b(is|was|has been) ((re)?moved|renamed)")
_REFUSING = re.compile(r"(?i)^raise |deprecat")
_UNKNOWN = re.compile(
    r"(?i)^KeyError|unknown|unsupported|unrecogni[sz]ed|not (a valid|recogni[sz]e|support)|could not \w* ?map"
    r"|must be|should be '"
)
# A quoted word, or one that no sentence would have.
_KEY = re.compile(
    r"""['"`]([A-Za-z][\w./:-]{2,79})['"`]"""
    r"""|(?<![\w/=])([A-Za-z][\w./:-]{0,60}[\d_-][\w.-]{0,20}\w)"""
)
_MOST_FRAMES = 3
_MESSAGE_START = 24
_MOST_KEYS = 3
_MOST_TABLES = 4


def refusal(setting: Setting, crash: Crash) -> Examination:
    stack, message = crash.stack(), crash.exception.message[:500]
    is_validation = crash.exception.name == "ValidationError"
    if is_validation:
        stack = tuple(frame for frame in stack if frame.owner.package != "pydantic")
    placed = setting.place_of(stack[-1]) if stack else None
    if placed is None:
        return Examination()
    frames = [frame for frame in stack[-_MOST_FRAMES:] if frame in placed.frames]
    if _RETIRED.search(" ".join(message.split())):
        return _since(setting, placed, frames, message)
    is_deliberate = is_validation or stack[-1].code.startswith("raise ")
    if is_deliberate and _UNKNOWN.search(f"{crash.exception.name}: {message}"):
        refused = " ".join(re.findall(r"input_value=('[^']*')", message)) if is_validation else message
        for key in _keys(setting, frames, refused):
            if (added := _first_that_lists(placed, frames, key)) is not None:
                return _until(setting, placed, frames[-1], key, *added)
    return Examination()


def _keys(setting: Setting, frames: list[Frame], message: str) -> list[str]:
    """The words that the code filled in, and does not list."""
    statement = setting.statement_of(frames[-1])
    own = ast.unparse(statement.node) if statement else ""
    sources = "".join(setting.source_of(frame) or "" for frame in frames)
    words = dict.fromkeys(quoted or bare for quoted, bare in _KEY.findall(message))
    return [word for word in words if word not in own and not _spelled(word).search(sources)][:_MOST_KEYS]


def _spelled(key: str) -> re.Pattern[str]:
    return re.compile(rf"""["']{re.escape(key)}["']""")


def _since(setting: Setting, placed: Placed, frames: list[Frame], message: str) -> Examination:
    """The first release that has every line which refuses."""
    timeline = placed.timeline
    refusing = {frame: _wording(setting, frame) for frame in frames if _REFUSING.search(frame.code)}

    def lacks(position: int) -> bool:
        texts = {frame: timeline.wheel(position).text(frame.owner.path) or "" for frame in refusing}
        return not all(_refuses(texts[frame], frame, words) for frame, words in refusing.items())

    before = timeline.nearest(placed.in_use[0], 0, lacks) if refusing else None
    if before is None:
        return Examination()
    # A function may be gone for a while before one that only explains that takes its place.
    top = frames[0].owner.path.partition("/")[0]
    named = re.search(rf"\b{re.escape(top)}\.(\w+)", message)
    stub = Holder(timeline, Question("name", top, named[1] if named else frames[0].function), True)
    if (named or stub.has(placed.in_use[0])) and stub.has(before) is False:
        had = timeline.nearest(before, 0, lambda position: bool(stub.has(position)))
        before = before if had is None else had
    told = [n for n in timeline.matching(removed_in(message))[:1] if n <= placed.in_use[0]]
    package, first = timeline.package, timeline.version(next(iter(told), before + 1))
    hold = setting.command({package: f"<{first}"})
    hypothesis = replace(
        BASE,
        story=f"releases.retired:{package}",
        title=f"{package} {first} began to refuse this, and the code was written for an older release",
        explanation="The error says that it is retired.",
        evidence=(
            placed.evidence,
            Evidence("version", f"The refusal in {describe(frames[-1])} goes back to {first}"),
        ),
        fixes=(Fix(f"Do as the error says, or hold {package} where it still works: {hold}."),),
        to_confirm="An earlier release may have refused it too, in other words.",
        needs=(Need("experiment"),),
        boundaries=(Boundary(package, first),),
        blames=frozenset({package}),
    )
    return Examination(hypotheses=(hypothesis,))


def _wording(setting: Setting, frame: Frame) -> str:
    """How a `raise` of several lines begins its message. Its first line alone would fit any other."""
    statement = setting.statement_of(frame) if frame.code.partition("\n")[0].endswith("(") else None
    return _message_of(statement.node) if statement else ""


def _message_of(node: ast.stmt) -> str:
    parts = (each.value for each in nodes_in(node) if isinstance(each, ast.Constant))
    texts = [part for part in parts if isinstance(part, str) and isinstance(node, ast.Raise)]
    return max(texts, key=len, default="")[:_MESSAGE_START]


def _refuses(text: str, frame: Frame, words: str) -> bool:
    if words:
        return any(_message_of(each.node) == words for each in statements(text) or ())
    return frame.code.partition("\n")[0] in text


def _first_that_lists(placed: Placed, frames: list[Frame], key: str) -> tuple[int, bool] | None:
    """The first release that spells a key, as in a table of models; and whether the failing files do."""
    timeline, in_use, spelled = placed.timeline, placed.in_use[0], _spelled(key)

    def first_in(paths: list[str], last: int) -> int | None:
        def knows(position: int) -> bool:
            return any(spelled.search(timeline.wheel(position).text(path) or "") for path in paths)

        return timeline.nearest(in_use, max(in_use, last), knows)

    if (added := first_in([frame.owner.path for frame in frames], timeline.newest)) is not None:
        return added, True
    # A plain word is bound to turn up somewhere in a large package.
    if key.isalpha() or timeline.wheel(in_use).search(spelled.pattern) != []:
        return None
    last = timeline.newest
    for _ in range(_MOST_TABLES):
        tables = sorted(timeline.wheel(last).search(spelled.pattern) or (), key=len)[:_MOST_TABLES]
        if not tables or (found := first_in(tables, last)) is None:
            break
        added, last = found, found - 1
    return None if added is None else (added, False)


def _until(
    setting: Setting, placed: Placed, frame: Frame, key: str, added: int, is_near: bool
) -> Examination:
    timeline = placed.timeline
    package, first = timeline.package, timeline.version(added)
    where = "in that code" if is_near else "anywhere"
    hypothesis = replace(
        BASE,
        story=f"releases.not-yet-added:{package}",
        title=f"{package} does not know '{key}' until {first}",
        explanation=f"{describe(frame)} refuses names that it does not list.",
        evidence=(placed.evidence, Evidence("version", f"{first} is the first to spell '{key}' {where}")),
        fixes=upgrading(setting, timeline, added) if is_near else (),
        needs=(Need("experiment"),),
        boundaries=(Boundary(package, first_fixed=first),),
        blames=frozenset({package}),
    )
    return Examination(hypotheses=(hypothesis,))
