"""Which package, and which of its modules, classes or functions, a missing name may belong to."""

import ast
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice

from crashlab.model import Frame, distribution_of
from crashlab.packages.indexes import Unavailable
from crashlab.packages.missing_names import is_known_library, is_standard
from crashlab.packages.shelf import Timeline

from .clues import hinted_packages, packages_that_define
from .definitions import UNKNOWN, ancestry, look_up
from .holders import Holder, defining, likeliest, routes_to
from .questions import Question
from .setting import Setting
from .syntax import Scope, imported_module, last_name, module_of, statements

_NEAREST_FRAMES = 4
_MOST_IMPORTED = 6
_MOST_IN_A_PACKAGE = 3
_MOST_RELAYS = 4
_MOST_COMPARED = 10
_MOST_DEFINING = 16
_FEW_NAMESAKES = 3
_SAMPLES = range(3)


def holders(setting: Setting, question: Question) -> Iterator[list[Holder]]:
    """The candidates, in groups of equally likely ones. The likeliest group comes first."""
    if question.is_import:
        yield from ([holder] for holder in _modules(setting, question))
        return
    question = _named(setting, question)
    if own := _users_class(setting, question.owner):
        yield list(_users_bases(setting, question, *own))
        return
    shown = False
    relays = list(_relays(setting, question)) if question.kind == "keyword" else []
    for group in _shown(setting, question) if question.owner else ():
        # Within one package, either function may be the one that lost the argument.
        beside = [each for each in relays if each.timeline is group[0].timeline]
        relays = [each for each in relays if each not in beside]
        yield [*group, *beside]
        yield _bases(setting, group)
        shown = True
    yield from ([holder] for holder in relays)
    for group in _unshown(setting, question) if question.owner and not shown else ():
        yield group
        yield _bases(setting, group)


def _modules(setting: Setting, question: Question) -> Iterator[Holder]:
    top = question.holder.partition(".")[0]
    asker = question.frames[-1] if question.frames else None
    # What the user's code imports under such a name may be its own, which no index is to learn.
    if question.public_twin and asker and asker.owner.origin == "library" and question.name in asker.code:
        with suppress(Unavailable):
            yield from (Holder(each, question, False) for each in setting.providers(question.public_twin))
    if not top or (setting.is_own(top) and not question.is_installed):
        return
    # A library that lacks a part of a namespace which ships by itself was installed without that part.
    if question.ships_apart and asker and asker.owner.origin == "library":
        return
    is_users = asker is not None and asker.owner.origin == "user" and setting.source_of(asker) is not None
    is_library = question.is_installed or is_users or is_known_library(question.holder, asker)
    for timeline in setting.providers(question.holder):
        yield Holder(timeline, question, is_library or bool(setting.in_use(timeline)))


def _named(setting: Setting, question: Question) -> Question:
    """Before Python 3.10, and in a library's own words, an error does not name the class."""
    if not question.holder:
        for frame in question.library_frames:
            statement = setting.statement_of(frame)
            if statement and statement.scope and frame.function not in ("wrapper", "inner"):
                return question._replace(holder=".".join(statement.scope[:2]))
    for frame in question.frames[::-1][:_NEAREST_FRAMES] if question.holder == "__init__" else ():
        if called := re.search(r"\b([A-Z]\w*)\(", frame.code):
            return question._replace(holder=f"{called[1]}.__init__")
        statement = setting.statement_of(frame) if frame.code.startswith("super(") else None
        owner = statement.around[0] if statement and statement.around else None
        if isinstance(owner, ast.ClassDef) and owner.bases:
            return question._replace(holder=f"{last_name(owner.bases[0])}.__init__")
    return question._replace(holder="") if question.holder == "__init__" else question


def _shown(setting: Setting, question: Question) -> Iterator[list[Holder]]:
    """Where the nearest frames' files take it from; or else in their packages, or in what they import."""
    frames = question.frames[-len(question.library_frames) - 1 :][::-1][:_NEAREST_FRAMES]
    named = (
        module for frame in frames for module in _naming(setting.source_of(frame), frame, question.owner)
    )
    for module in dict.fromkeys([question.home, *named]):
        if group := _in_module(setting, question, module, is_named=True):
            yield group
            return
    modules = [module_of(frame.owner.path) for frame in question.library_frames]
    modules = [*{distribution_of(module): module for module in modules}.values()][::-1]
    modules += [module for frame in frames for module in _imports(setting.source_of(frame), frame)]
    packages = {distribution_of(module): module for module in modules if not is_standard(module)}
    is_first = True
    for module in islice(packages.values(), _MOST_IMPORTED):
        with suppress(Unavailable):
            if group := _in_module(setting, question, module, is_named=False):
                yield [replace(holder, is_sure=holder.is_sure and is_first) for holder in group]
                is_first = False


def _naming(text: str | None, frame: Frame, name: str) -> Iterator[str]:
    """The modules that a file takes a name from."""
    for node in (each.node for each in statements(text) or ()):
        if isinstance(node, Scope) and node.name == name and frame.owner.origin == "library":
            yield module_of(frame.owner.path)
        elif isinstance(node, ast.ImportFrom) and not (node.level and frame.owner.origin == "user"):
            if name in (alias.name for alias in node.names):
                yield imported_module(node, frame.owner.path)
        elif isinstance(node, ast.Import):
            used = (alias for alias in node.names if f"{alias.asname or alias.name}.{name}" in (text or ""))
            yield from (alias.name for alias in used)


def _imports(text: str | None, frame: Frame) -> Iterator[str]:
    for node in (each.node for each in statements(text) or ()):
        if isinstance(node, ast.ImportFrom) and not node.level:
            yield imported_module(node, frame.owner.path)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def _in_module(setting: Setting, question: Question, module: str, *, is_named: bool) -> list[Holder]:
    """`is_named` if the name is imported from that very module. If not, it only tells the package."""
    top = module.partition(".")[0]
    if not top.isidentifier() or is_standard(top) or setting.is_own(top):
        return []
    for timeline in setting.providers(module):
        holder = Holder(timeline, question, True, [module, top])
        position = _position(setting, timeline)
        if is_named and holder.has_parent(position):
            return [holder]
        passed_on = look_up(timeline.wheel(position), module, question.owner) if is_named else None
        if passed_on and passed_on.name and distribution_of(passed_on.module) != distribution_of(module):
            return _in_module(setting, question, passed_on.module, is_named=False)
        if group := _in_package(question, timeline, position):
            return group
        if is_named and timeline.nearest(position, 0, holder.has_parent) is not None:
            return [holder]
        if not is_named:
            break
    return []


def _in_package(question: Question, timeline: Timeline, position: int) -> list[Holder]:
    wheel = timeline.wheel(position)
    tops = wheel.tops
    exported = Holder(timeline, question, True, tops)
    # An error gives a class's own name, so one that is only exported under that name is another.
    is_same = getattr(getattr(exported.find(position), "node", None), "name", "") == question.owner
    if is_same and (not question.method or exported.definition(position) != UNKNOWN):
        return [exported]
    found = [(question, path) for path in defining(wheel, question)]
    if not found and question.holder.islower() and question.kind != "attribute":
        # Before Python 3.10, an error names a method without its class.
        for path in likeliest(wheel.search(rf"^\s+(async )?def {question.holder}\(") or (), question):
            scopes = (each.scope for each in statements(wheel.text(path)) or ())
            owners = dict.fromkeys(scope[0] for scope in scopes if scope[1:] == (question.holder,))
            found += [
                (question._replace(holder=f"{owner}.{question.holder}"), path) for owner in [*owners][:1]
            ]
    return [
        Holder(timeline, asked, len(found) == 1, [*routes_to(wheel, path, asked.owner), *tops])
        for asked, path in found[:_MOST_IN_A_PACKAGE]
    ]


def _position(setting: Setting, timeline: Timeline) -> int:
    return (setting.in_use(timeline) or [timeline.newest])[-1]


def _unshown(setting: Setting, question: Question) -> Iterator[list[Holder]]:
    """With no sign of an import, the class may be anyone's: the user's own, unless the project is at hand."""

    def holders_in(package: str, samples: Iterable[int], is_common: bool) -> list[Holder]:
        with suppress(Unavailable):
            timeline = setting.shelf.timeline(package)
            for position in setting.in_use(timeline)[-1:] or [timeline.samples[n] for n in samples]:
                # The error names the class that defines the method, so most namesakes are ruled out at once.
                found = _in_package(question, timeline, position)
                if found := [h for h in found if not question.method or h.definition(position) != UNKNOWN]:
                    return [each for each in found if not is_common or each.ever_spells(position)]
        return []

    def compared(packages: list[str], samples: Iterable[int]) -> list[Holder]:
        tried.extend(packages)
        # To read the whole history of many namesakes would take too long.
        is_common = len(packages) > _FEW_NAMESAKES and samples != _SAMPLES
        found = setting.at_once(partial(holders_in, samples=samples, is_common=is_common), packages)
        group = [holder for each in found for holder in each][:_MOST_COMPARED]
        installed = (*setting.case.environment.packages, *setting.required())
        is_sure = len(group) == 1 and group[0].timeline.package in installed and setting.source is not None
        return [replace(holder, is_sure=is_sure) for holder in group]

    tried: list[str] = []
    yield compared(hinted_packages(setting, question), _SAMPLES)
    for sample in _SAMPLES:
        packages = packages_that_define(setting, question.owner, sample, tried)
        yield compared(packages[:_MOST_DEFINING], [sample])
        # Older releases take many downloads, which a crash in a library needs for that library's history.
        if question.library_frames:
            return


def _bases(setting: Setting, group: list[Holder], depth: int = 2) -> list[Holder]:
    """The classes of other packages that some classes inherit from."""
    found: list[Holder] = []
    for holder in group if depth else ():
        position = _position(setting, holder.timeline)
        own = holder.find(position)
        if own is None or holder.has(position) is not None:
            continue
        for base in ancestry(holder.wheel(position), own):
            if not isinstance(base, type) and base.name:
                with suppress(Unavailable):
                    asked = holder.question.of_base(base.name)
                    inherited = _in_module(setting, asked, base.module, is_named=True)
                    found += [replace(each, is_sure=each.is_sure and holder.is_sure) for each in inherited]
    found = [*{(each.timeline.package, each.question.holder): each for each in found}.values()]
    return [*found, *_bases(setting, found, depth - 1)][:_MOST_COMPARED] if found else []


def _relays(setting: Setting, question: Question) -> Iterator[Holder]:
    """The functions that passed the argument on among `**kwargs`. Another release may take it there."""
    found: dict[str, Holder] = {}
    for frame in question.library_frames:
        placed, statement = setting.place_of(frame), setting.statement_of(frame)
        if not (placed and statement and statement.scope):
            continue
        owner, *inner = statement.scope
        is_class = isinstance(
            next(each for each in statement.around if isinstance(each, Scope)), ast.ClassDef
        )
        if inner and not is_class:
            continue  # A decorator's wrapper.
        wheel = placed.timeline.wheel(placed.in_use[0])
        for name in (".".join(statement.scope[:2]), f"{owner}.__init__" if is_class else owner):
            asked = question._replace(holder=name, is_worded=False)
            routes = routes_to(wheel, frame.owner.path, owner)
            holder = Holder(placed.timeline, asked, True, routes, is_relay=True)
            if name != question.holder and holder.takes_any(placed.in_use[0]):
                found.setdefault(name, holder)
    return islice(found.values(), _MOST_RELAYS)


def _users_class(setting: Setting, name: str) -> tuple[Scope, str] | None:
    """The project's own class or function of that name, and the text of its file."""
    project = setting.source.project if setting.source and name else None
    for module in filter(None, map(project.modules.parse, project.files)) if project else ():
        for node in (each.node for each in statements(module.text) or ()) if name in module.text else ():
            if isinstance(node, Scope) and node.name == name:
                return node, module.text
    return None


def _users_bases(setting: Setting, question: Question, node: Scope, text: str) -> Iterator[Holder]:
    """What it inherits from a package. A method of its own refuses its arguments itself."""
    names = [last_name(base) for base in getattr(node, "bases", ())]
    if question.kind != "attribute" and node.name not in names:
        return
    for name in names:
        for module in islice(_naming(text, Frame("own.py"), name), 1):
            group = _in_module(setting, question.of_base(name), module, is_named=True)
            # The project may have meant to set the attribute itself.
            is_sure = f"self.{question.name} =" not in text
            yield from (replace(each, is_sure=each.is_sure and is_sure) for each in group)
            yield from _bases(setting, group)
