"""One search through a project: its memory, its limits, and what frameworks have told it."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from ..call_trace import Step
from ..definitions import FunctionNode
from ..modules import Module, Question
from ..program import Program, asked_once
from ..scene import Scene
from .outline import Outline, last_name
from .ways import Context, Given, Lazy, Source, Way, Ways, born

# A search that passes a limit ends in an unknown way, so it can only lose certainty.
_MOST_QUESTIONS = 12_000
_MOST_QUESTIONS_ASIDE = 150
_MOST_LINES_INDEXED = 30_000
_SMALL_PROJECT = 4_000
_MOST_WAYS = 48
_DEEPEST_QUESTION = 90
_DEEPEST_CONTEXT = 24


class Duty(NamedTuple):
    """How a framework runs one of the project's functions."""

    runs: Sequence[Step] = ()
    """The project's calls that lead to it."""
    methods: Sequence[str] = ()
    """Where none is known: the names of the methods that may."""
    catches: Sequence[str] = ()
    """The errors that the framework does not let out."""
    is_router: bool = False
    """Whether its result is looked up as the name of the next step."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Passages:
    """How values enter and cross one framework. A hook returns None for what is not its own."""

    replies: tuple[tuple[Source, str], ...] = ()
    """Patterns for the whole dotted path of each call whose result comes from outside."""
    result: Callable[[Flow, Way, Given], Ways | None] | None = None
    """What a call of a library's function returns."""
    parameter: Callable[[Flow, Context, ast.arg], Ways | None] | None = None
    """What the framework passes to a function of the project."""
    attribute: Callable[[Flow, Way, str], Ways | None] | None = None
    """An attribute that an instance inherits from a library's class."""
    refused: Callable[[Flow], Iterable[tuple[ast.expr, Ways]]] | None = None
    """At an error in the framework's own frames: what the project handed to it, and its ways."""
    duty: Callable[[Program, Module, ast.AST], Duty | None] | None = None


class Flow:
    def __init__(
        self,
        program: Program,
        modules: Sequence[Module],
        passages: Sequence[Passages],
        evaluate: Callable[[Flow, ast.expr, Context], Ways],
        scene: Scene | None = None,
    ) -> None:
        """Callers and stores are looked for in `modules`. Without a `scene`, nothing has crashed."""
        self.scene = scene
        self.program = program
        self.passages = passages
        self.stack: list[tuple[Context, ast.stmt]] = []
        """The project's frames at the crash, outermost first, each with the statement that it was at."""
        self.is_cut_short = False
        self.modules = modules
        self._is_small = (
            scene is not None and sum(each.text.count("\n") for each in self.modules) <= _SMALL_PROJECT
        )
        self._evaluate = evaluate
        self._outlines: dict[Module, Outline] = {}
        self._lines_indexed = 0
        self._having: dict[Question, list[Module]] = {}
        self._implied: dict[ast.AST, ast.expr] = {}
        self._contexts: dict[Hashable, Context] = {}
        self._answers: dict[Hashable, Ways] = {}
        self._earlier: dict[Hashable, Ways] = {}
        self._asking: set[Hashable] = set()
        self._met_cycle = False
        self._questions = 0
        self._limit = _MOST_QUESTIONS

    def of(self, node: ast.expr, context: Context) -> Ways:
        """All that an expression can be."""
        is_spent = self._questions > self._limit or len(self._asking) > _DEEPEST_QUESTION
        if is_spent and not isinstance(node, ast.Constant):
            return [born("unknown", node, context)]
        return self.once((node, context), lambda: self._evaluate(self, node, context))

    def aside(self, answer: Lazy) -> Ways:
        """For a question off the value's own way, such as whose attribute a line sets.

        In a large project one of these can use up the whole search, so it gets only a share.
        """
        if self._is_small or self._limit < _MOST_QUESTIONS:
            return answer()
        known = len(self._answers)
        self._limit = min(self._questions + _MOST_QUESTIONS_ASIDE, _MOST_QUESTIONS - 1)
        try:
            return answer()
        finally:
            # What was cut off may be asked again, in full, on the value's own way.
            while self._questions > self._limit and len(self._answers) > known:
                self._answers.popitem()
            self._limit = _MOST_QUESTIONS

    def lazily(self, node: ast.expr, context: Context) -> Lazy:
        return partial(self.of, node, context)

    def once(self, question: Hashable, answer: Lazy) -> Ways:
        """Remember an answer. A question that leads back to itself gets that of the round before."""
        if question in self._asking:
            self._met_cycle = True
            return self._earlier.get(question, [])
        if question not in self._answers:
            self._questions += 1
            self.is_cut_short |= self._questions > _MOST_QUESTIONS
            self._asking.add(question)
            try:
                self._answers[question] = _distinct(answer())
            finally:
                self._asking.remove(question)
        return self._answers[question]

    def settled(self, answer: Lazy) -> Ways:
        """Ask again where there was a cycle, since the first round saw nothing come back through it."""
        self._met_cycle = False
        ways = answer()
        if self._met_cycle and self._questions < _MOST_QUESTIONS // 2:
            self._earlier, self._answers = self._answers, {}
            ways = answer()
        return ways

    def implied(self, written: ast.AST, meant: ast.expr) -> ast.expr:
        """One node for what a shorthand stands for, since a value is known by the node that made it."""
        return self._implied.setdefault(written, ast.copy_location(meant, written))

    def outline(self, module: Module) -> Outline:
        if module not in self._outlines:
            known = _outlines(self.program)
            if module not in known:
                known[module] = Outline(module)
            self._outlines[module] = known[module]
            self._lines_indexed += len(module.lines)
        return self._outlines[module]

    def near(self, ways: Ways) -> dict[Module, Outline]:
        """The modules that can hold these values under any name: all, or in a large project those passed."""
        passed = {hop.module for way in ways for hop in way.hops} | {way.context.module for way in ways}
        return {each: self.outline(each) for each in self.modules if self._is_small or each in passed}

    def mentioning(self, word: str, pattern: str = "") -> Iterator[tuple[Module, Outline]]:
        """The modules whose text has a word, and a pattern. Searching text is far faster than indexing."""
        if (word, pattern) not in self._having:
            self._having[word, pattern] = [each for each in self.modules if each.has(word, pattern)]
        for module in self._having[word, pattern]:
            if module in self._outlines or self._lines_indexed < _MOST_LINES_INDEXED:
                yield module, self.outline(module)
            else:
                self.is_cut_short = True

    def calls_named(self, name: str, beside: str = "") -> list[Given]:
        """Each call of something with this last name, or that is handed it, in modules that have a word."""
        found = self.mentioning(beside or name, rf"{re.escape(name)}\b")
        return [
            self.given(call, self.around(call, module))
            for module, outline in found
            for call in outline.calls.get(name, ())
        ]

    def calls_under_way(self) -> list[Given]:
        """The calls in the statements that the stack was at, innermost frame first."""
        return [
            self.given(node, self.around(node, context.module, context))
            for context, statement in reversed(self.stack)
            for node in head_of(statement)
            if isinstance(node, ast.Call)
        ]

    def passed_as(self, keyword: str, *callees: str) -> Ways:
        """What the calls of these names pass under a keyword. One that was under way hides the others."""
        for calls in (self.calls_under_way(), [each for name in callees for each in self.calls_named(name)]):
            fitting = [
                each
                for each in calls
                if keyword in each.keywords and last_name(getattr(each.node, "func", None)) in callees
            ]
            if fitting:
                return [
                    way.via(each.hop(f"given to the run as `{keyword}`"))
                    for each in fitting
                    for way in each.get(None, keyword)
                ]
        return []

    def given(self, call: ast.Call, context: Context) -> Given:
        given = Given(call, context)
        for node in call.args:
            if isinstance(node, ast.Starred):
                given.starred.append(self.lazily(node.value, context))
            else:
                given.positional.append(self.lazily(node, context))
        for keyword in call.keywords:
            if keyword.arg:
                given.keywords[keyword.arg] = self.lazily(keyword.value, context)
            else:
                given.spread.append(self.lazily(keyword.value, context))
        return given

    def around(self, node: ast.AST, module: Module, near: Context | None = None) -> Context:
        """The context of a node: `near` or one around that, if it is of the right function."""
        function = self.outline(module).function_of(node)
        known = near
        while known is not None:
            if known.function is function and known.module is module:
                return known
            known = known.outer
        return self.any_run(function, module, near)

    def any_run(self, function: FunctionNode | None, module: Module, near: Context | None = None) -> Context:
        outer = self.around(function, module, near) if function else None
        return self._contexts.setdefault((module, function, outer), Context(module, function, None, outer))

    def run(self, function: Way, given: Given) -> Context:
        """The context in which a call runs a function. That of a recursion stands for all runs."""
        node, home = function.node, function.context
        assert isinstance(node, FunctionNode)
        caller: Context | None = given.context
        while caller is not None and (caller.function is not node or caller.outer is not home):
            caller = caller.given.context if caller.given else None
        if caller is not None or given.context.depth >= _DEEPEST_CONTEXT:
            return self.any_run(node, home.module, home)
        holder = function.holder and (function.holder.node, function.holder.context)
        key = (node, home, holder, function.given and function.given.node, given.node, given.context)
        return self._contexts.setdefault(
            key, Context(home.module, node, given, home, given.context.depth + 1)
        )


def head_of(statement: ast.stmt) -> list[ast.AST]:
    """The nodes of a statement, less those of the blocks in it."""
    nodes: list[ast.AST] = [statement]
    for node in nodes:
        nodes += [child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.stmt)]
    return nodes


@asked_once
def _outlines(program: Program) -> dict[Module, Outline]:
    return {}


def _distinct(ways: Ways) -> Ways:
    found: dict[object, Way] = {}
    for way in ways:
        found.setdefault(way.identity, way)
    kept = list(found.values())
    if len(kept) > _MOST_WAYS:
        # What the code makes itself is rare, and is most often the value that is looked for.
        kept.sort(key=lambda way: (way.is_open, way.form != "outside"))
        kept[_MOST_WAYS:] = [born("unknown", kept[-1].node, kept[-1].context)]
    return kept
