"""What a change did to a crash, from one run without it and one with it.

That a run ends well is not enough. The error may be caught and dropped, or the work that failed left undone.
No reason quotes an error's message, which may hold the text of a reply.
"""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from crashlab.model import Crash, listed
from crashlab.readers import normalise_message

from . import syntax
from .footprints import Footprints, Line, Passage
from .program import Program
from .sameness import signature
from .source_file import SourceFile, Statement
from .trial import Ruling, Trial

# These come of the code itself, and not of what a service did.
_SLIPS = ("AttributeError", "IndexError", "KeyError", "NameError", "TypeError", "UnboundLocalError")
_TRIES: Any = (ast.Try, getattr(ast, "TryStar", ast.Try))
_TEST_FILE = re.compile(r"(.*/)?(test_[^/]*|[^/]*_test)\.py")


class Run:
    """A program, and a run of it that left footprints."""

    def __init__(self, program: Program, trial: Trial) -> None:
        self.program, self.trial = program, trial
        self.replies = program.recording.capsule.replies if program.recording else ()
        self.used = trial.replayed.used if trial.replayed else frozenset()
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


class Comparison:
    """`crash` is the one under study, as `before` had it."""

    def __init__(self, crash: Crash, before: Run, after: Run) -> None:
        self._crash, self._before, self._after = crash, before, after
        self._stack = before.own_lines(crash)
        self._missed = (
            after.trial.replayed.missed[0] if after.trial.replayed and after.trial.lacked_a_reply else None
        )
        self._unasked = sorted(before.used - after.used)

    def ruling(self) -> Ruling:
        trial = self._after.trial
        # An error that is logged and survived is reported as a crash too.
        survived = bool(self._before.trial.status) and (trial.status == 0 or self._missed is not None)
        if trial.stopped:
            return Ruling("inconclusive", f"it tried to {listed(trial.stopped)}, which no capsule holds")
        if signature(self._crash) in map(signature, trial.crashes) and not survived:
            return Ruling("same-crash", f"it still ends in the same {self._crash.exception.name}")
        if trial.status is None:
            return Ruling("inconclusive", "it did not finish in time")
        if trial.crashes and not survived and (trial.status or not self._before.trial.status):
            return self._other_crash(trial.crashes[-1])
        if self._stack and not self._after.footprints.counts:
            return Ruling("inconclusive", "none of the project's lines was seen to run")
        if caught := self.of_the_error():
            return caught
        if self._missed:
            return self._out_of_replies()
        return self._dropped_work() or self._passed()

    def of_the_error(self) -> Ruling | None:
        """If the change catches the error: whether it then deals with it. This needs no recording."""
        rulings = [self._caught(passage) for passage in self._errors_again() if self._changed_files]
        return min(rulings, key=lambda ruling: ruling.is_fix, default=None)

    def comes_to_the_crash(self) -> bool:
        """Whether the statement that failed ran at all."""
        return not self._stack or self._times_reached() > 0

    def _other_crash(self, crash: Crash) -> Ruling:
        lines = self._after.own_lines(crash)
        if not self._unasked and (check := self._deliberate_stop(lines)):
            reason = f"it stops at {_shown(check)} with an error of its own, {crash.exception.name}"
            return Ruling("other-crash", reason, clear_error=True)
        where = f", at {_shown(lines[-1])}" if lines else ""
        return Ruling("other-crash", f"it ends in {crash.exception.name}{where}")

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
        if block is None and self._after.program.recording is None:
            # A library may have retried, or a thread died of it. Only a recording would show which.
            if not any(map(syntax.suppresses, self._around(passage))):
                return self._got_through(f"{caught}, but no longer ends the run")
        elif block is not None and self._was_retried(passage, block):
            return self._got_through(f"{caught}, and a second attempt then succeeds")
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

    def _was_retried(self, passage: Passage, block: ast.Try) -> bool:
        """Whether the same work was done again, which a loop that goes on to its next item does not do."""
        last = max(self._errors_again(), key=lambda each: each.time)
        if self._missed or self._after.footprints.times.get(passage.way[0], -1) < last.time:
            return False
        loops = [node for node in self._around(passage) if isinstance(node, ast.For | ast.While)]
        loops = [loop for loop in loops if loop.lineno < block.lineno]
        return bool(loops) and syntax.is_retry_loop(loops[-1], block)

    def _around(self, passage: Passage) -> list[ast.stmt]:
        """The statements that hold the last line that the error passed, outermost first."""
        path, line = passage.way[-1]
        nodes = (each.node for each in self._after.source(path).statements)
        return [node for node in nodes if node.lineno <= line <= (node.end_lineno or 0)]

    def _catcher(self, passage: Passage) -> tuple[Any, ast.ExceptHandler | None]:
        """The outermost `try` whose clause ran for it. A library or a `with` may have caught it instead."""
        path, line = passage.way[-1]
        statement = self._after.statement((path, line))
        for each in self._after.source(path).statements:
            node = each.node
            if not (isinstance(node, _TRIES) and statement and each.scope == statement.scope):
                continue
            if node.lineno <= line <= (node.body[-1].end_lineno or 0):
                for handler in node.handlers:
                    if self._after.last_run(path, handler.body[0]) > passage.time:
                        return node, handler
        return None, None

    def _tells_the_model(self, passage: Passage) -> bool:
        said = _words(passage.message)
        asked = _words(self._missed and self._missed.request)
        earlier = (_words(reply.request) for reply in self._after.replies)
        return bool(said) and said <= asked and not any(said <= words for words in earlier)

    def _asks_again(self) -> bool:
        """Whether the request without a reply repeats one that got its reply, perhaps with more to it."""
        missed = self._missed
        if missed is None or self._unasked:
            return False
        asked = _words([missed.url, missed.request])
        answered = (self._after.replies[number] for number in self._after.used)
        return any(_words([reply.url, _prompt(reply.request)]) <= asked for reply in answered)

    def _got_through(self, how: str) -> Ruling:
        if self._missed is None:
            return Ruling("passes", how)
        request = f"{self._missed.method} {self._missed.url.partition('?')[0]}"
        return Ruling("past-crash", f"{how}; then it needs a reply that was never recorded, to {request}")

    def _out_of_replies(self) -> Ruling:
        assert self._missed is not None
        if self._after.program.recording and self._after.program.recording.capsule.full:
            return Ruling("inconclusive", "the run got more than a capsule holds, so its end is missing")
        if self._unasked:
            return Ruling(
                "inconclusive",
                f"it changes what is asked of {self._missed.url.partition('?')[0]} before the crash, so the "
                "recorded reply does not answer it: only a real run can tell",
            )
        places = [(self._after.program.copied_path(file), line) for file, line, _ in self._missed.at]
        asking = [
            (path, each) for path, line in places if path and (each := self._after.statement((path, line)))
        ]
        # A library may raise under a line such as `graph.invoke(...)`, which is then still under way.
        is_under_way = self._failing and any(each in asking for each in self._counterparts(*self._failing))
        if self._reached() and not is_under_way:
            return self._got_through(f"{self._place} now runs without the error")
        if dropped := self._dropped_work():
            return dropped
        if self._changed_files:
            is_new = any(map(self._is_a_new_call, asking))
        else:
            is_new = not (
                is_under_way and self._after.footprints.counts.keys() - self._before.footprints.counts
            )
        if not is_new:
            return self._got_through("it takes every recorded reply, and goes on without the error")
        if self._changed_files and self._asks_again():
            return self._got_through("it does not use the reply that it crashed on, and asks again")
        return Ruling("inconclusive", f"it makes a new request before it is past {self._place}")

    def _is_a_new_call(self, step: tuple[str, Statement]) -> bool:
        """As against an old one, perhaps with other arguments."""
        path, statement = step
        kept = {each.key for each in self._after.source(path).statements}
        gone = (each.node for each in self._before.source(path).statements if each.key not in kept)
        old = syntax.called(part for node in gone for part in syntax.head(node))
        return step in self._added and not syntax.called(syntax.head(statement.node)) <= old

    def _passed(self) -> Ruling:
        if self._failing is None:
            return Ruling("passes", "the run ends without the error")
        path, failing = self._failing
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
        if self._failing is None:
            return False
        return self._times_reached() >= max(1, self._before.times_run(*self._failing))

    def _times_reached(self) -> int:
        kept = self._counterparts(*self._failing) if self._failing else []
        return sum(self._after.times_run(*each) for each in kept)

    @cached_property
    def _failing(self) -> tuple[str, Statement] | None:
        statement = self._before.statement(self._stack[-1]) if self._stack else None
        return (self._stack[-1][0], statement) if statement else None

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
        for file, line, _ in self._before.replies[number].at:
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
                is_replaced |= any(
                    syntax.imported(each.node) & syntax.imported(statement.node) for each in new
                )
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
