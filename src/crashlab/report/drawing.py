"""Laying out a graph for the HTML report: top to bottom, by distance from the start."""

from itertools import pairwise
from typing import NamedTuple

from crashlab.model import GraphRun

_WIDTH, _HEIGHT, _ACROSS, _DOWN, _MARGIN = 150, 34, 174, 76, 70
_LONGEST_NAME = 20


class Box(NamedTuple):
    x: int
    y: int
    name: str
    label: str
    state: str


class Arrow(NamedTuple):
    path: str
    conditional: bool
    taken: bool


class Drawing(NamedTuple):
    width: int
    height: int
    boxes: list[Box]
    arrows: list[Arrow]
    box_width: int = _WIDTH
    box_height: int = _HEIGHT


def draw(graph: GraphRun) -> Drawing:
    steps = [("__start__",), *graph.path]
    taken = {(source, target) for before, after in pairwise(steps) for source in before for target in after}
    edges = dict.fromkeys(graph.conditional_edges, True) | dict.fromkeys(graph.edges, False)
    # A router or a Command need not declare its targets: then only the run shows the edge.
    for before, after in pairwise(graph.path):
        if len(before) == 1:
            edges = {(before[0], target): True for target in after} | edges
    visited = {node for step in graph.path for node in step}
    rows = _rows([*graph.nodes, *(node for edge in edges for node in edge)], list(edges))
    widest = max(map(len, rows), default=1)
    boxes = {}
    for depth, row in enumerate(rows):
        for position, name in enumerate(row):
            x = _MARGIN + position * _ACROSS + (widest - len(row)) * _ACROSS // 2
            label = name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"
            state = "failed" if name in graph.failed else "ran" if name in visited else "idle"
            boxes[name] = Box(x, 12 + depth * _DOWN, name, label, state)
    arrows = [
        Arrow(_curve(boxes[source], boxes[target]), conditional, (source, target) in taken)
        for (source, target), conditional in edges.items()
    ]
    width = 2 * _MARGIN + (widest - 1) * _ACROSS + _WIDTH
    return Drawing(width, (len(rows) - 1) * _DOWN + _HEIGHT + 24, list(boxes.values()), arrows)


def _rows(nodes: list[str], edges: list[tuple[str, str]]) -> list[list[str]]:
    waiting = dict.fromkeys(node for node in nodes if node != "__end__")
    rows: list[list[str]] = []
    while waiting:
        reached = [target for source, target in edges if rows and source in rows[-1] and target in waiting]
        row = list(dict.fromkeys(reached)) or ["__start__" if "__start__" in waiting else next(iter(waiting))]
        rows.append(row)
        for node in row:
            del waiting[node]
    return [*rows, ["__end__"]] if "__end__" in nodes else rows


def _curve(source: Box, target: Box) -> str:
    if target.y - source.y == _DOWN:
        x1, y1, x2, y2 = source.x + _WIDTH // 2, source.y + _HEIGHT, target.x + _WIDTH // 2, target.y
        return f"M{x1} {y1} C{x1} {y1 + 20} {x2} {y2 - 20} {x2} {y2}"
    # Edges that skip a row go round the left, and edges that lead back go round the right.
    side, bulge = (0, -55) if target.y > source.y else (_WIDTH, 55)
    x1, y1, x2, y2 = (
        source.x + side,
        source.y + _HEIGHT // 2 + 6,
        target.x + side,
        target.y + _HEIGHT // 2 - 6,
    )
    return f"M{x1} {y1} C{x1 + bulge} {y1} {x2 + bulge} {y2} {x2} {y2}"
