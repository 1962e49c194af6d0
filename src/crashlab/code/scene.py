"""Where in a project a crash happened: its frames, its calls, its objects."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from typing import Any, NamedTuple

from crashlab.model import Crash

from .call_trace import Activation, Call, Entered, Step, ingredients, routes_to
from .definitions import Function
from .locating import locate, user_frames
from .modules import Module
from .program import Program
from .values import Items, Value

_MISSING_KEY = re.compile(r"""\s*['"](.+)['"]\s*""")
_MISSING_ATTRIBUTE = r"object has no attribute '(\w+)'"


class Running(NamedTuple):
    """Something of a framework's that was under way at a crash, whether or not the stack shows it."""

    owner: object
    made: Call
    bodies: Collection[Activation]


class Scene:
    def __init__(
        self,
        program: Program,
        crash: Crash,
        lookouts: Iterable[Callable[[Scene], Iterable[Running]]],
        *,
        is_whole: bool,
    ) -> None:
        self.is_whole = is_whole
        """False if, of a large program, only what is tied to the stack was run."""
        self.answers: dict[object, Any] = {}
        """The results of the `asked_once` functions."""
        self._lookouts = lookouts
        self.program = program
        self.crash = crash
        self.frames = user_frames(crash)
        self.activations: set[Activation] = set()
        self.steps: list[Step] = []
        """The calls that were under way, outermost first."""
        runs: dict[ast.AST, list[Activation]] = defaultdict(list)
        for activation in program.trace.activations:
            runs[activation.code].append(activation)
        self.spots = locate(self.frames, runs)
        entered: set[Activation] = set()
        for frame in self.frames:
            steps: list[Step] = []
            for spot in self.spots.get(frame, ()):
                # Of the runs of a shared helper, keep those that the frame above leads to.
                chosen = [each for each in runs[spot.function] if each in entered] or runs[spot.function]
                self.activations.update(chosen)
                steps += [step for each in chosen for step in each.steps if _is_at(step, spot.line)]
            entered = {step.callee for step in steps if isinstance(step, Entered)}
            self.steps += steps

    @property
    def is_foreign(self) -> bool:
        """Whether the crash has frames of the user's, and none is in this project."""
        return bool(self.frames) and not self.activations

    @cached_property
    def modules(self) -> frozenset[Module]:
        """The code that the crashed process had loaded."""
        return frozenset().union(*(self.program.imported_by(each.module) for each in self.activations))

    @property
    def is_resolved(self) -> bool:
        """Whether every frame was found, at its line, and all the code around them could be read."""
        interpreter = self.program.interpreter
        found = all(any(spot.line for spot in self.spots.get(frame, ())) for frame in self.frames)
        damaged = self.modules & (interpreter.imports.incomplete | interpreter.too_deep)
        return (
            bool(self.frames) and found and not damaged and not any(each.is_broken for each in self.modules)
        )

    def lacks(self, found: Iterable[Step | Activation]) -> bool:
        """Whether the crashed process surely has none of a kind, of which these are all that were seen."""
        return self.is_whole and not any(each.module in self.modules for each in found)

    @property
    def has_unknown_callee(self) -> bool:
        """Whether the last call that the project made is on an object whose origin is not known."""
        lines = {(step.activation, step.node.lineno) for step in self.steps[-1:]}
        last = [step for step in self.steps if (step.activation, step.node.lineno) in lines]
        calls = [step for step in last if isinstance(step, Call)]
        return any(
            call.path.startswith(".") for call in calls if not call.name.startswith(("__get", "__contains"))
        )

    @cached_property
    def exception_names(self) -> set[str]:
        return {raised.name for raised in self.crash.exceptions}

    @cached_property
    def key(self) -> str | None:
        """The key or attribute that the error is about."""
        for raised in self.crash.exceptions:
            first_line = raised.message.partition("\n")[0]
            if raised.name == "KeyError" and (found := _MISSING_KEY.fullmatch(first_line)):
                return found[1]
            for pattern in (*self.program.interpreter.library.key_errors, _MISSING_ATTRIBUTE):
                if found := re.search(pattern, first_line):
                    return found[1]
        return None

    @cached_property
    def running(self) -> list[Running]:
        return [found for look in self._lookouts for found in look(self)]

    @cached_property
    def reached(self) -> set[Step]:
        """The steps that the innermost call in the project leads to, and those on the stack."""
        inner = [
            step for step in self.steps if not (isinstance(step, Entered) and step.callee in self.activations)
        ]
        if not self.frames:
            inner += [step for each in self.running for body in each.bodies for step in body.steps]
        return {*self.steps, *self.program.steps_run_by(inner)}

    @cached_property
    def objects(self) -> set[Value]:
        """What the failing calls were made on and with: agents, models, clients, their settings and tools."""
        calls: list[Value] = [step for step in self.steps if isinstance(step, Call)]
        calls += [each.made for each in self.running]
        parts = list(ingredients(Items(calls), lambda call: True, most=5000))
        return {*parts, *(each.definition for each in parts if isinstance(each, Function))}

    def came_before(self, step: Step) -> bool:
        """Whether the crashed process can have run a step: on import, or from a function on the stack."""
        above = (route[0].activation for route in routes_to(step))
        return any(
            each in self.activations or (not each.definition and each.module in self.modules)
            for each in above
        )


def _is_at(step: Step, line: int | None) -> bool:
    node = step.node
    return line is None or node.lineno <= line <= (node.end_lineno or node.lineno)
