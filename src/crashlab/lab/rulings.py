"""What a change did to a crash, from one replay without it and one with it.

That a run ends well is not enough. The error may be caught and dropped, or the work that failed left undone.
"""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from crashlab.model import Crash, Outcome, listed
from crashlab.readers import normalise_message

from . import syntax
from .footprints import Footprints, Line, Passage
from .program import Program
from .sameness import signature
from .source_file import SourceFile, Statement
from .trial import Trial

_LONGEST_HEADLINE = 160
# These come of the code itself, and not of what a service did.
_SLIPS = ("AttributeError", "IndexError", "KeyError", "NameError", "TypeError", "UnboundLocalError")
_TEST_FILE = re.compile(r"(.*/)?(test_[^/]*|[^/]*_test)\.py")


@dataclass(frozen=True)
class Ruling:
    outcome: Outcome | Literal["swallowed", "removed"]
    reason: str
    """A clause that can stand after the change's name and a colon."""
    clear_error: bool = False
    """With `other-crash`: the change checks for the fault, and stops with an error of its own."""

    @property
    def is_fix(self) -> bool:
        """Whether the run now gets through what it crashed on."""
        return self.outcome in ("passes", "past-crash")


class Run:
    """A program, and a replay of it that left footprints."""

    def __init__(self, program: Program, trial: Trial) -> None:
        assert trial.replayed is not None
        self.program, self.trial, self.replayed = program, trial, trial.replayed
        self.footprints = trial.footprints or Footprints({}, {}, [])
        self._sources: dict[str, SourceFile] = {}

    def source(self, path: str) -> SourceFile:
        if path not in self._sources:
            self._sources[path] = SourceFile(self.program.files.get(path, b""))
        return self._sources[path]

    def statement(self, line: Line) -> Statement | None:
        return self.source(line[0]).statement_at(line[1])

    def times_run(self, path: str, statement: Statement) -> int:
        lines = range(statement.node.lineno, statement.head_end + 1)
        return max(self.footprints.counts.get((path, line), 0) for line in lines)

    def last_run(self, path: str, node: ast.stmt) -> int:
        lines = range(node.lineno, (node.end_lineno or node.lineno) + 1)
        return max(self.footprints.times.get((path, line), -1) for line in lines)

    def own_lines(self, crash: Crash) -> list[Line]:
        """Outermost first."""
        places = ((self.program.copied_path(frame.file), frame.line) for frame in crash.stack())
        return [(path, line) for path, line in places if path and line]


def rule_on(crash: Crash, before: Run, after: Run) -> Ruling:
    """`crash` is the one under study, as `before` had it."""
    return _Comparison(crash, before, after).ruling()


class _Comparison:
    def __init__(self, crash: Crash, before: Run, after: Run) -> None:
        self._crash, self._before, self._after = crash, before, after
        self._stack = before.own_lines(crash)
        self._missed = next(iter(after.replayed.missed), None)
        self._unasked = sorted(before.replayed.used - after.replayed.used)

    def ruling(self) -> Ruling:
        trial = self._after.trial
        # An error that is logged and survived is reported as a crash too.
        survived = bool(self._before.trial.status) and (trial.status == 0 or self._missed is not None)
        if trial.stopped:
            return Ruling("inconclusive", f"it tried to {listed(trial.stopped)}, which no capsule holds")
        if signature(self._crash) in map(signature, trial.crashes) and not survived:
            return Ruling("same-crash", f"it still ends in {_headline(self._crash)}")
        if trial.status is None:
            return Ruling("inconclusive", "it did not finish in time")
        if trial.crashes and not survived and (trial.status or not self._before.trial.status):
            return self._other_crash(trial.crashes[-1])
        if self._stack and not self._after.footprints.counts:
            return Ruling("inconclusive", "none of the project's lines was seen to run")
        rulings = [self._caught(passage) for passage in self._errors_again()]
        if rulings:
            return next((ruling for ruling in rulings if not ruling.is_fix), rulings[-1])
        if self._missed:
            return self._out_of_replies()
        return self._dropped_work() or self._passed()

    def _other_crash(self, crash: Crash) -> Ruling:
        lines = self._after.own_lines(crash)
        if not self._unasked and (check := self._deliberate_stop(lines)):
            reason = f"it stops at {_shown(check)} with an error of its own, {_headline(crash)}"
            return Ruling("other-crash", reason, clear_error=True)
        where = f", at {_shown(lines[-1])}" if lines else ""
        return Ruling("other-crash", f"it ends in {_headline(crash)}{where}")

    def _deliberate_stop(self, lines: Sequence[Line]) -> Line | None:
        """An exit has no traceback, but is the last line that ran."""
        times = self._after.footprints.times
        line = lines[-1] if lines else max(times, key=times.__getitem__, default=None)
        statement = line and self._after.statement(line)
        if not line or not statement or (line[0], statement) not in self._added or self._dead_end():
            return None
        checks = "raise_for_status" in syntax.called([statement.node])
        return line if checks or syntax.jumps(statement.node) else None

    def _errors_again(self) -> list[Passage]:
        """The crash's error, where it is raised and caught as it was not before."""
        wanted = {(raised.name, normalise_message(raised.message)) for raised in self._crash.exceptions}

        def passages(run: Run) -> list[Passage]:
            errors = run.footprints.errors
            return [each for each in errors if (each.type, normalise_message(each.message)) in wanted]

        def end(run: Run, passage: Passage) -> object:
            statement = run.statement(passage.way[-1])
            return passage.way[-1][0], statement and statement.key

        # An error that the app always caught, elsewhere, is part of its normal work.
        handled = (each for each in passages(self._before) if each.way[-1] not in self._stack)
        usual = {end(self._before, each) for each in handled}
        return [each for each in passages(self._after) if end(self._after, each) not in usual]

    def _caught(self, passage: Passage) -> Ruling:
        path, line = passage.way[-1]
        block, handler = self._catcher(passage)
        caught = f"the {passage.type} is still raised at {_shown(passage.way[0])}"
        if self._missed and self._tells_the_model(passage):
            return self._got_through(f"{caught}, and is now handed to the model")
        again = block is None or self._after.last_run(path, block.body[0]) > passage.time
        if again and self._asks_again():
            return self._got_through(f"{caught}, and the request is then made again")
        if handler is None:
            return Ruling("swallowed", f"{caught}, and is dropped around {_shown((path, line))}")
        clause = f"the `except` at {_shown((path, handler.lineno))}"
        broad = syntax.catches_everything(handler)
        values = syntax.values_given(handler.body)
        if broad:
            # An entry in a list of errors, or a fixed apology, is no way to do what failed.
            has_fallback = bool(syntax.called(values)) and self._crash.exception.name not in _SLIPS
        else:
            has_fallback = bool(values or syntax.called(handler.body))
        if has_fallback:
            return self._got_through(f"{caught}, and {clause} has a fallback for it")
        does = "hides every error alike" if broad else "puts nothing in the place of the result"
        return Ruling("swallowed", f"{caught}, and {clause} {does}")

    def _catcher(self, passage: Passage) -> tuple[ast.Try | None, ast.ExceptHandler | None]:
        """The outermost `try` whose clause ran for it. A library or a `with` may have caught it instead."""
        path, line = passage.way[-1]
        statement = self._after.statement((path, line))
        for each in self._after.source(path).statements:
            node = each.node
            if not (isinstance(node, ast.Try) and statement and each.scope == statement.scope):
                continue
            if node.lineno <= line <= (node.body[-1].end_lineno or 0):
                for handler in node.handlers:
                    if self._after.last_run(path, handler.body[0]) > passage.time:
                        return node, handler
        return None, None

    def _tells_the_model(self, passage: Passage) -> bool:
        said = _words(passage.message)
        asked = _words(self._missed and self._missed.request)
        earlier = (_words(reply.request) for reply in self._after.replayed.capsule.replies)
        return bool(said) and said <= asked and not any(said <= words for words in earlier)

    def _asks_again(self) -> bool:
        """Whether the request without a reply repeats one that got its reply, perhaps with more to it."""
        missed, replayed = self._missed, self._after.replayed
        if missed is None or self._unasked:
            return False
        asked = _words([missed.url, missed.request])
        answered = (replayed.capsule.replies[number] for number in replayed.used)
        return any(_words([reply.url, _prompt(reply.request)]) <= asked for reply in answered)

    def _got_through(self, how: str) -> Ruling:
        if self._missed is None:
            return Ruling("passes", how)
        request = f"{self._missed.method} {self._missed.url.partition('?')[0]}"
        return Ruling("past-crash", f"{how}; then it needs a reply that was never recorded, to {request}")

    def _out_of_replies(self) -> Ruling:
        assert self._missed is not None
        if self._after.replayed.capsule.full:
            return Ruling("inconclusive", "the run got more than a capsule holds, so its end is missing")
        if self._unasked:
            return Ruling(
                "inconclusive",
                f"it changes what is asked of {self._missed.url.partition('?')[0]} before the crash, so the "
                "recorded reply does not answer it: only a real run can tell",
            )
        if self._reached():
            return self._got_through(f"{self._place} now runs without the error")
        if dropped := self._dropped_work():
            return dropped
        if self._asks_again():
            return self._got_through("it does not use the reply that it crashed on, and asks again")
        asking = [(self._after.program.copied_path(file), line) for file, line, _ in self._missed.at]
        if any((path, self._after.statement((path, line))) in self._added for path, line in asking if path):
            return Ruling("inconclusive", f"it makes a new request before it comes to {self._place}")
        return self._got_through(f"it takes every recorded reply, and goes round {self._place}")

    def _passed(self) -> Ruling:
        failing = self._before.statement(self._stack[-1]) if self._stack else None
        if failing is None:
            return Ruling("passes", "the run ends without the error")
        path = self._stack[-1][0]
        if self._reached():
            return Ruling("passes", f"{self._place} now runs without the error")
        if self._counterparts(path, failing):
            return Ruling("passes", f"with these replies the run now goes round {self._place}, and ends well")
        if isinstance(failing.node, ast.Assert) and _TEST_FILE.fullmatch(path):
            return Ruling("inconclusive", f"it changes the assertion that failed, at {self._place}")
        return Ruling("passes", f"{self._place} is rewritten, and the run ends without the error")

    @property
    def _place(self) -> str:
        return _shown(self._stack[-1]) if self._stack else "the place of the crash"

    def _reached(self) -> bool:
        """Whether the statement that failed ran as often as it did up to the crash."""
        failing = self._before.statement(self._stack[-1]) if self._stack else None
        if failing is None:
            return False
        path = self._stack[-1][0]
        now = sum(self._after.times_run(*each) for each in self._counterparts(path, failing))
        return now >= max(1, self._before.times_run(path, failing))

    def _counterparts(self, path: str, statement: Statement) -> list[tuple[str, Statement]]:
        """The same statement after the change, which may have moved it."""
        kept = [(path, each) for each in self._after.source(path).statements if each.key == statement.key]
        return kept or [(file, each) for file, each in self._added if each.key[1] == statement.key[1]]

    @cached_property
    def _changed_files(self) -> list[str]:
        before, after = self._before.program.files, self._after.program.files
        return [path for path in {**before, **after} if before.get(path) != after.get(path)]

    @cached_property
    def _added(self) -> list[tuple[str, Statement]]:
        added = []
        for path in (path for path in self._changed_files if path.endswith(".py")):
            old = {each.key for each in self._before.source(path).statements}
            added += [(path, each) for each in self._after.source(path).statements if each.key not in old]
        return added

    def _dropped_work(self) -> Ruling | None:
        """Whether what failed, or a request that led to it, is now left out whatever the input."""
        stacks = [] if self._reached() else [self._stack]
        for number in self._unasked:
            stacks.append(list(self._asking_lines(number)))
        if not stacks:
            return None
        if line := self._dead_end():
            return Ruling("removed", f"{_shown(line)} now skips the work that failed, whatever the input")
        reason = next(filter(None, map(self._cut, stacks)), None)
        return Ruling("removed", reason) if reason else None

    def _asking_lines(self, number: int) -> Iterator[Line]:
        recording = self._before.program.recording
        for file, line, _ in self._before.replayed.capsule.replies[number].at:
            path = "app" + file.removeprefix(str(recording and recording.layout.root))
            # Its numbers are those of the source that was captured.
            if recording and path.removeprefix("app/") not in recording.layout.changed:
                yield path, line

    def _dead_end(self) -> Line | None:
        """A new statement that ran, and makes older ones unreachable."""
        for path, statement in self._added:
            node = statement.node
            if not self._after.times_run(path, statement):
                continue
            if syntax.has_fixed_test(node):
                return path, node.lineno
            if syntax.jumps(node) and statement.is_followed:
                return path, node.lineno
        return None

    def _cut(self, stack: Sequence[Line]) -> str | None:
        """Why the calls of this stack are no longer made, unless a condition or other code decides that."""
        steps = [(line, statement) for line in stack if (statement := self._before.statement(line))]
        for position, (line, statement) in enumerate(steps):
            path, kept = line[0], self._counterparts(line[0], statement)
            if any(self._after.times_run(*each) for each in kept):
                continue
            if kept:
                return self._disconnected(path, statement)
            callee = steps[position + 1][1].scope.rpartition(".")[2] if position + 1 < len(steps) else None
            new = [each for file, each in self._added if self._after.times_run(file, each)]
            calls = syntax.called(part for each in new for part in syntax.head(each.node))
            if callee and callee in calls:
                continue
            is_replaced = bool(calls - syntax.called(syntax.head(statement.node)))
            if callee is None:
                is_replaced |= any(syntax.reads_values(each.node) for each in new)
            elif self._entered(*steps[position + 1]):
                continue
            if not is_replaced:
                return f"the statement at {_shown(line)} is gone, and nothing does its work"
            return None
        return None

    def _entered(self, line: Line, statement: Statement) -> bool:
        beside = (each for each in self._after.source(line[0]).statements if each.scope == statement.scope)
        return any(self._after.times_run(line[0], each) for each in beside)

    def _disconnected(self, path: str, statement: Statement) -> str | None:
        """A node, tool or test is called by a library, and is dropped by no longer being named to it."""
        name = statement.scope.rpartition(".")[2]
        if not name or self._entered((path, 0), statement):
            return None
        mention = re.compile(rf"(?m)^[^#\n]*?\b{re.escape(name)}\b")

        def mentions(run: Run) -> int:
            return sum(len(mention.findall(run.source(file).text)) for file in self._changed_files)

        if _TEST_FILE.fullmatch(path) or mentions(self._after) < mentions(self._before):
            return f"{name}() is no longer called"
        return None


def _prompt(request: object) -> object:
    """A retry may go to another model, or with other settings."""
    if not isinstance(request, dict):
        return request
    return [
        request[name] for name in ("messages", "input", "contents", "prompt") if name in request
    ] or request


def _words(value: object) -> set[str]:
    text = json.dumps(value, ensure_ascii=False)
    return set(re.findall(r"\w+", re.sub(r"\\+[nrt]", " ", text))) - {"null"}


def _shown(line: Line) -> str:
    return f"{line[0].partition('/')[2]}:{line[1]}"


def _headline(crash: Crash) -> str:
    return crash.exception.headline[:_LONGEST_HEADLINE]
