"""After a recursion limit: would the loop have ended?

A state that keeps changing proves nothing, as a counter or a message list does so in every endless loop. The
loop is called finite only if its own router, fed the trend of the last laps, lets it out.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from crashlab.runtime.events import Event

from .graph_shape import END, Shape, function_in, reachable
from .router_probe import Probe
from .runs import STEPS_KEPT, Step
from .samples import ABSENT, UNKNOWN, Sample

_LEAST_LAPS = 3
_LAPS_AHEAD = 20_000
# Floats, with which a router's `2 ** n` or `" " * n` fails at once instead of filling the memory.
_FAR_LAPS = (1e5, 1e6, 1e9, 1e15)
_UNRELATED_TEXT = "\x00"

State = dict[str, Sample]


def judge(steps: list[Step], shape: Shape, step_count: int) -> Event:
    runs = _positions(steps)
    cycle = [node for node, positions in runs.items() if _still_looping(positions, len(steps))]
    verdict: Event = {"cycle": cycle}
    if not cycle:
        once = all(len(positions) == 1 for positions in runs.values())
        cyclic = any(node in reachable(shape.edges, node) for node in shape.nodes)
        return {**verdict, "acyclic": once and bool(shape.fixed) and not (cyclic or shape.open_ended)}
    anchor = max(cycle, key=lambda node: len(runs[node]))
    laps = _states(steps, runs[anchor])
    verdict.update(laps=len(runs[anchor]), unconditional=[n for n in cycle if n in reachable(shape.fixed, n)])
    if len(laps) < _LEAST_LAPS:
        return verdict
    written = {key for step in steps for task in step.tasks if task.node in cycle for key in task.wrote}
    choosers = [
        _Router(node, name, function_in(way.path), way.ends, shape, cycle)
        for node, name, way in shape.routers
    ]
    # A node that answers with Command(goto) is its own router.
    for node in dict.fromkeys(task.node for step in steps for task in step.tasks if task.gotos):
        choosers.append(_Router(node, node, shape.function_of(node), None, shape, cycle, lag=1))
    routers = [
        found
        for router in choosers
        if router.node in cycle and (found := router.judge(steps, runs[router.node], written, step_count))
    ]
    return {
        **verdict,
        "routers": routers,
        "repeats": _repeats(laps),
        "changing": [key for key in laps[-1] if len({(lap[key].digest, lap[key].size) for lap in laps}) > 1],
        "shrinking": {
            key: (laps[0][key].size, laps[-1][key].size) for key in laps[-1] if _shrinks(laps, key)
        },
    }


def _positions(steps: list[Step]) -> dict[str, list[int]]:
    runs: dict[str, list[int]] = {}
    for position, step in enumerate(steps):
        for node in dict.fromkeys(task.node for task in step.tasks):
            runs.setdefault(node, []).append(position)
    return runs


def _still_looping(positions: list[int], count: int) -> bool:
    """Not so for the nodes of an outer loop, once an inner one holds the run."""
    return len(positions) > 1 and count - 1 - positions[-1] < max(b - a for a, b in pairwise(positions))


def _states(steps: list[Step], positions: list[int]) -> list[State]:
    return [state for position in positions if (state := steps[position].state)]


def _repeats(laps: list[State]) -> bool:
    """Whether the whole state came round again and again, with nothing new in the later laps."""
    seen = [tuple(sample.digest for sample in lap.values()) for lap in laps]
    earlier, later = seen[: len(seen) // 2], seen[len(seen) // 2 :]
    return all(None not in lap for lap in later) and set(later) <= set(earlier) and seen.count(seen[-1]) >= 3


def _shrinks(laps: list[State], key: str) -> bool:
    sizes: list[Any] = [lap[key].size for lap in laps]
    return None not in sizes and all(later < earlier for earlier, later in pairwise(sizes))


class _Router:
    def __init__(
        self, node: str, name: str, function: Any, ends: Any, shape: Shape, cycle: list[str], lag: int = 0
    ) -> None:
        self.node = node
        self._name = name
        self._function = function
        self._probe = Probe(function)
        self._ends = ends
        self._lag = lag
        """A router sees the state after its node's step, and the node itself that of the step before."""
        self._shape = shape
        self._cycle = set(cycle)

    def judge(
        self, steps: list[Step], positions: list[int], written: set[str], step_count: int
    ) -> Event | None:
        probe, laps = self._probe, _states(steps, [at - self._lag for at in positions if at >= self._lag])
        if len(laps) < _LEAST_LAPS:
            return None
        taken = {
            end
            for at in positions
            for task in steps[at].tasks
            if task.node == self.node
            for end in task.routes
        }
        answers = [self._destinations(lap) for lap in laps]
        # The copy is trusted only if it agrees with what the router really did.
        faithful = all(answer is not None and set(answer) <= taken for answer in answers)
        reads = sorted(
            key
            for key in laps[-1]
            if key in probe.reads or (not faithful and key in (*probe.constants, *probe.names))
        )
        code = getattr(self._function, "__code__", None)
        found: Event = {
            "node": self.node,
            "name": self._name,
            "at": code and (code.co_filename, code.co_firstlineno, code.co_name),
            "taken": sorted(taken),
            "reads": reads,
            "constant": [key for key in reads if _is_constant(laps, key)],
        }
        if not faithful:
            return {**found, "verdict": "opaque"}
        if miss := next(self._near_misses(laps, reads), None):
            return {**found, "verdict": "near-miss", **miss}
        if forecast := self._forecast(laps, reads):
            if "laps_left" in forecast:
                per_lap = (positions[-1] - positions[0]) / (len(positions) - 1)
                done = step_count - (len(steps) - 1 - positions[-1])
                forecast["steps_needed"] = round(done + forecast["laps_left"] * per_lap)
            return {**found, **forecast}
        if found["constant"] == reads and (key := self._idle_counter(laps[-1], reads, written)):
            return {**found, "verdict": "never-updated", "key": key}
        return found

    def _destinations(self, state: State) -> list[str] | None:
        answers = self._probe.ask(state)
        if answers is None or (self._ends and not all(answer in self._ends for answer in answers)):
            return None
        return [self._ends[answer] for answer in answers] if self._ends else answers

    def _leaves(self, state: State) -> bool | None:
        destinations = self._destinations(state)
        if destinations is None:
            return None
        return all(end == END or self._never_returns(end) for end in destinations)

    def _never_returns(self, node: str) -> bool:
        onward = {node, *reachable(self._shape.edges, node)}
        return node in self._shape.nodes and onward.isdisjoint(self._cycle | self._shape.open_ended)

    def _near_misses(self, laps: list[State], reads: list[str]) -> Iterator[Event]:
        """Laps in which a text meant one of the router's constants, with which it would have left."""
        for lap in reversed(laps):
            for key in reads:
                sample = lap[key]
                text = sample.last_message[0] if sample.last_message else sample.scalar
                if not isinstance(text, str):
                    continue
                for constant in self._probe.constants:
                    difference = _difference(text, constant)
                    # A router that leaves on any other text was not waiting for this one.
                    if difference and all(
                        self._leaves({**lap, key: _saying(sample, other)}) is leaves
                        for other, leaves in ((constant, True), (_UNRELATED_TEXT, False))
                    ):
                        yield {"key": key, "expected": repr(constant), "difference": difference}

    def _forecast(self, laps: list[State], reads: list[str]) -> Event | None:
        paces = {key: _pace(laps, key) for key in laps[-1]}
        moving = [key for key in reads if paces[key]]
        if not moving:
            return None

        def ahead(count: float) -> State:
            return {key: _advanced(laps[-1][key], pace, count) for key, pace in paces.items()}

        for count in range(1, _LAPS_AHEAD):
            leaves = self._leaves(ahead(count))
            if leaves is None:
                return None
            if leaves:
                return {"verdict": "exits", "key": moving[0], "laps_left": count}
        counters_only = all(paces[key] and laps[-1][key].size is None for key in self._probe.reads)
        same = self._destinations(laps[-1])
        if counters_only and all(self._destinations(ahead(count)) == same for count in _FAR_LAPS):
            # A counter may still be on its way to a distant number that it has to equal.
            targets = [number for number in self._probe.constants if type(number) in (int, float)]
            if all(abs(number) < _LAPS_AHEAD / 2 for number in targets):
                return {"verdict": "overshoots", "key": moving[0]}
        return None

    def _idle_counter(self, state: State, reads: list[str], written: set[str]) -> str | None:
        """A counter that no node of the loop writes, and which would have ended the loop had it counted."""

        def is_count(key: str) -> bool:
            if state[key].scalar is not ABSENT:
                return type(state[key].scalar) is int
            # A flag that is set only at the very end leaves on any number.
            return not all(self._leaves({**state, key: Sample(None, count)}) for count in (-1, 1))

        # Beside a flag or a verdict, it may be a count of errors that is rightly still at zero.
        for key in reads if all(map(is_count, reads)) else ():
            start = 0 if state[key].scalar is ABSENT else state[key].scalar
            moves = (STEPS_KEPT, -STEPS_KEPT) if len(reads) == 1 else (STEPS_KEPT,) * (start <= 1)
            if key not in written and any(
                self._leaves({**state, key: Sample(None, start + by)}) for by in moves
            ):
                return key
        return None


def _saying(sample: Sample, text: Any) -> Sample:
    if sample.last_message:
        return sample._replace(last_message=(text, sample.last_message[1]))
    return sample._replace(scalar=text)


def _is_constant(laps: list[State], key: str) -> bool:
    return laps[-1][key].digest is not None and len({lap[key].digest for lap in laps}) == 1


def _pace(laps: list[State], key: str) -> float | None:
    """How much a number or a size moves in a lap: 0 if it stays, None if it follows no trend."""
    if _is_constant(laps, key):
        return 0
    numbers: list[Any] = [lap[key].scalar if lap[key].size is None else lap[key].size for lap in laps]
    if not all(type(number) in (int, float) for number in numbers):
        return None
    moves = [later - earlier for earlier, later in pairwise(numbers)]
    if max(moves) - min(moves) < 1e-9:
        return moves[-1]  # type: ignore[no-any-return]
    return sum(moves) / len(moves) if _shrinks(laps, key) else None


def _advanced(sample: Sample, pace: float | None, laps: float) -> Sample:
    if pace is None:
        return Sample(None)
    if sample.size is not None:
        return Sample(None, UNKNOWN, max(round(sample.size + pace * laps), 0))
    return Sample(None, sample.scalar + pace * laps) if pace else sample


def _difference(text: str, constant: object) -> str | None:
    """How a text falls short of a constant that it plainly means."""
    words, wanted = (re.findall(r"[^\W_]+", str(each).casefold()) for each in (text, constant))
    if not wanted or constant is None or text == constant:
        return None
    if words == wanted:
        return "case, spacing or punctuation" if isinstance(constant, str) else "being text"
    # "Approved. Well done" means it; "Approved changes are missing" does not.
    opening = re.split(r"[.!:\n]", text.strip(), maxsplit=1)[0]
    if isinstance(constant, str) and re.findall(r"[^\W_]+", opening.casefold()) == wanted:
        return "the words that follow"
    return None
