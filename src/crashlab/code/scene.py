"""Where in a project a crash happened: its frames, its graph, its objects."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from crashlab.model import Crash, Frame

from .call_trace import Activation, Call, Entered, Step, ingredients, routes_to
from .graph import Graph
from .modules import Module
from .program import Program
from .values import Function, Items, Value

_TASK = re.compile(r"During task with name '([^']+)'")
_LIMIT_REACHED = re.compile(r"Recursion limit of (\d{1,12}) reached")
_CONTESTED_KEY = re.compile(r"At key '([^']+)'")
_MISSING_KEY = re.compile(r"""\s*['"](.+)['"]\s*""")
_MISSING_ATTRIBUTE = re.compile(r"object has no attribute '(\w+)'")
_CELL = re.compile(r"ipykernel|ipython-input|^<?(?:Cell )?In ?\[|\.ipynb", re.IGNORECASE)


class Spot(NamedTuple):
    """A place in the project that a frame may be. `line` is None if the function has changed since."""

    module: Module
    function: ast.AST
    line: int | None
    score: int


def user_frames(crash: Crash) -> list[Frame]:
    frames = (frame for index in range(len(crash.exceptions)) for frame in crash.stack(index))
    return [frame for frame in dict.fromkeys(frames) if frame.owner.origin == "user"]


class Scene:
    def __init__(self, program: Program, crash: Crash) -> None:
        self.program = program
        self.crash = crash
        self.frames = user_frames(crash)
        self.activations: set[Activation] = set()
        self.steps: list[Step] = []
        """The calls that were under way, outermost first."""
        runs: dict[ast.AST, list[Activation]] = defaultdict(list)
        for activation in program.trace.activations:
            runs[activation.code].append(activation)
        self._spots = _locate(self.frames, runs)
        entered: set[Activation] = set()
        for frame in self.frames:
            steps: list[Step] = []
            for spot in self._spots.get(frame, ()):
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
        found = all(any(spot.line for spot in self._spots.get(frame, ())) for frame in self.frames)
        damaged = self.modules & (interpreter.imports.incomplete | interpreter.too_deep)
        return bool(self.frames) and found and not damaged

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
    def tasks(self) -> list[str]:
        """The nodes that LangGraph says were running, innermost first."""
        texts = [text for raised in self.crash.exceptions for text in (raised.message, *raised.notes)]
        return [name for text in texts for name in _TASK.findall(text)]

    @property
    def task(self) -> str | None:
        return self.tasks[0] if self.tasks else None

    @cached_property
    def recursion_limits(self) -> list[int]:
        """The limits that LangGraph says were reached."""
        reached = (_LIMIT_REACHED.search(raised.message) for raised in self.crash.exceptions)
        return [int(found[1]) for found in reached if found]

    @cached_property
    def key(self) -> str | None:
        """The key or attribute that the error is about."""
        for raised in self.crash.exceptions:
            first_line = raised.message.partition("\n")[0]
            found = _MISSING_KEY.fullmatch(first_line) if raised.name == "KeyError" else None
            if found := found or _CONTESTED_KEY.search(first_line) or _MISSING_ATTRIBUTE.search(first_line):
                return found[1]
        return None

    @cached_property
    def graphs(self) -> set[Graph]:
        """The graphs that were running, or whose result was being read."""
        program = self.program
        inside = {
            each.graph for activation in self.activations for each in program.bodies.get(activation, ())
        }
        inside |= {graph for graph in program.graphs.all if self.activations.intersection(graph.routers)}
        receivers = [step.receiver for step in self.steps if isinstance(step, Call)]
        receivers += [each.receiver for each in receivers if isinstance(each, Call)]
        run = {
            graph
            for each in receivers
            if (found := program.graphs.compiled(each))
            for graph in found[0].family()
        }
        if found_graphs := run or {outer for graph in inside for outer in graph.ancestry()}:
            return found_graphs
        # Under a server of LangGraph's own, the stack may never pass through the project.
        candidates = [
            graph for graph in program.graphs.all if not self.frames or graph.builder.module in self.modules
        ]
        if self.task:
            candidates = [graph for graph in candidates if self.task in graph.nodes]
        elif self.key and "InvalidUpdateError" in self.exception_names:
            candidates = [graph for graph in candidates if graph.plain_field(self.key)]
        elif self.frames:
            return set()
        return set(candidates) if len({graph.builder.node for graph in candidates}) == 1 else set()

    @cached_property
    def reached(self) -> set[Step]:
        """The steps that the innermost call in the project leads to, and those on the stack."""
        inner = [
            step for step in self.steps if not (isinstance(step, Entered) and step.callee in self.activations)
        ]
        graphs = self.graphs if not self.frames else ()
        nodes = [node for graph in graphs for node in graph.nodes.values()]
        inner += [step for node in nodes for body in node.bodies for step in body.steps]
        return {*self.steps, *self.program.steps_run_by(inner)}

    @cached_property
    def objects(self) -> set[Value]:
        """What the failing calls were made on and with: agents, models, clients, their settings and tools."""
        calls: list[Value] = [step for step in self.steps if isinstance(step, Call)]
        calls += [graph.builder for graph in self.graphs]
        parts = list(ingredients(Items(calls), lambda call: True, most=5000))
        return {*parts, *(each.definition for each in parts if isinstance(each, Function))}

    def is_in_node(self, name: str) -> bool:
        owners = (each for activation in self.activations for each in self.program.bodies.get(activation, ()))
        return name == self.task or (self.task is None and any(each.node.name == name for each in owners))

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


def _locate(frames: list[Frame], runs: dict[ast.AST, list[Activation]]) -> dict[Frame, list[Spot]]:
    """Find each frame by its function, code and path. The root, file name and lines may differ."""
    by_name: dict[str, list[tuple[Module, ast.AST]]] = defaultdict(list)
    for function, activations in runs.items():
        first = activations[0]
        by_name[first.name if first.definition else "<module>"].append((first.module, function))
    candidates = {frame: list(_candidates(frame, by_name)) for frame in frames}
    # Frames of one file vote together, which tells a script from a near copy beside it.
    votes: dict[tuple[str, Module], int] = defaultdict(int)
    for frame, spots in candidates.items():
        for module in {spot.module for spot in spots}:
            votes[frame.file, module] += max(spot.score for spot in spots if spot.module is module)
    located = {}
    for frame, spots in candidates.items():
        ranks = [(votes[frame.file, spot.module], spot.score) for spot in spots]
        located[frame] = [spot for spot, rank in zip(spots, ranks, strict=True) if rank == max(ranks)]
    # A line as common as `main()` is no sign that this is the project that crashed.
    is_telling = any(
        spot.score > _CODE + _LINE or len(frame.code) > 24 for frame in frames for spot in located[frame]
    )
    return located if is_telling or sum(map(bool, located.values())) > 1 else {}


_CODE, _LINE, _FOLDER = 4, 1, 6


def _candidates(frame: Frame, by_name: dict[str, list[tuple[Module, ast.AST]]]) -> Iterator[Spot]:
    is_top = frame.function.startswith(("<module", "<cell")) or (
        not frame.function and bool(_CELL.search(frame.file))
    )
    # Before Python 3.12 a comprehension has a frame of its own.
    is_anonymous = not is_top and frame.function in ("", "<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>")
    named = by_name.get("<module>" if is_top else frame.function, [])
    code = _squeezed(frame.code)
    parts = frame.owner.path.split("/")
    for module, function in [each for group in by_name.values() for each in group] if is_anonymous else named:
        shared = _shared_suffix(parts, module.path.parts)
        first, last = getattr(function, "lineno", 1), getattr(function, "end_lineno", len(module.lines))
        inside = frame.line is not None and first <= frame.line <= last
        if code and (shared or not is_anonymous):
            lines = [n for n in range(first, last + 1) if _squeezed(module.lines[n - 1]) == code]
            if lines:
                line = min(lines, key=lambda n: abs(n - (frame.line or 0)))
                yield Spot(module, function, line, _CODE + _LINE * (line == frame.line) + _FOLDER * shared)
                continue
        if shared and inside and not code:
            yield Spot(module, function, frame.line, _FOLDER * shared)
        elif shared and not is_top and not is_anonymous:
            yield Spot(module, function, None, _FOLDER * shared - _CODE)


def _squeezed(code: str) -> str:
    """A line as it stays under a formatter."""
    return "".join(code.partition("  #")[0].split()).replace("'", '"')


def _shared_suffix(first: list[str], second: tuple[str, ...]) -> int:
    pairs = zip(reversed(first), reversed(second), strict=False)
    return next(
        (count for count, (ours, theirs) in enumerate(pairs) if ours != theirs), min(len(first), len(second))
    )
