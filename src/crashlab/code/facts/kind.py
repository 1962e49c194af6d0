"""How a source fact is declared: how to find it, which crashes it bears on, and when it is ruled out."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, TypeAlias

from ..call_trace import Step
from ..graph import Graph
from ..modules import Module
from ..program import Program
from ..scene import Scene
from ..values import Value


class Place(Protocol):
    @property
    def module(self) -> Module | None: ...

    @property
    def line(self) -> int: ...


class At(NamedTuple):
    module: Module
    line: int


@dataclass(frozen=True, eq=False)
class Sighting:
    """One instance of a fact. The fields after `sure` tie it to crashes."""

    place: Place
    text: str
    details: dict[str, str] = field(default_factory=dict)
    sure: bool = True
    """False if it is often harmless, so that it is reported only beside a crash that it explains."""
    graph: Graph | None = None
    keys: Collection[str] = ()
    step: Step | None = None
    subjects: Collection[Value] = ()


Finder: TypeAlias = Callable[[Program], Iterator[Sighting]]
Bearing: TypeAlias = Callable[[Sighting, Scene], bool]


@dataclass(frozen=True)
class FactKind:
    name: str
    find: Finder
    bears: Bearing
    settled: Callable[[Scene], bool]


KINDS: list[FactKind] = []


def never(scene: Scene) -> bool:
    return False


def fact(name: str, bears: Bearing, settled: Callable[[Scene], bool] = never) -> Callable[[Finder], Finder]:
    """Declare a finder. `settled` says whether a crash with no sighting surely has none."""

    def declare(find: Finder) -> Finder:
        KINDS.append(FactKind(f"source.{name}", find, bears, settled))
        return find

    return declare


def in_graph(sighting: Sighting, scene: Scene) -> bool:
    return sighting.graph in scene.graphs


def in_or_after_graph(sighting: Sighting, scene: Scene) -> bool:
    """For damage that shows after the run, in the code that looks at what it did."""
    compiles = sighting.graph.compiles if sighting.graph else []
    return in_graph(sighting, scene) or (not scene.graphs and any(map(scene.came_before, compiles)))


def on_key(sighting: Sighting, scene: Scene) -> bool:
    """In the graph that ran, and about the key that the error names, if it names one."""
    return in_graph(sighting, scene) and (scene.key is None or scene.key in sighting.keys)


def on_stack(sighting: Sighting, scene: Scene) -> bool:
    return sighting.step in scene.steps


def in_crashed_function(sighting: Sighting, scene: Scene) -> bool:
    return sighting.step is not None and sighting.step.activation in scene.activations


def reached(sighting: Sighting, scene: Scene) -> bool:
    return sighting.step in scene.reached


def involved(sighting: Sighting, scene: Scene) -> bool:
    """About an object that the failing call was made on or with."""
    return not scene.objects.isdisjoint(sighting.subjects)


def came_before(sighting: Sighting, scene: Scene) -> bool:
    return sighting.step is not None and scene.came_before(sighting.step)


def graphs_resolved(scene: Scene) -> bool:
    if not scene.graphs:
        frames = (frame for raised in scene.crash.exceptions for frame in raised.frames)
        has_graph = any(graph.builder.module in scene.modules for graph in scene.program.graphs.all)
        return not has_graph and all(frame.owner.package != "langgraph" for frame in frames)
    return not any(graph.gaps for graph in scene.graphs)


def stack_resolved(scene: Scene) -> bool:
    """Whether it is known what each call on the stack was made on."""
    return bool(scene.steps) and not scene.has_unknown_callee


def writers_known(scene: Scene) -> bool:
    # A prebuilt agent's tools and middleware write in ways that are not followed.
    return graphs_resolved(scene) and all(graph.state for graph in scene.graphs)
