"""Nodes that run in the same step."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, product
from typing import NamedTuple

from crashlab.code.call_trace import Call, Exit, awaited, ingredients, steps_under
from crashlab.code.program import Program, asked_once
from crashlab.code.scene import Scene
from crashlab.code.values import Mapping
from crashlab.frameworks.finding import Sighting, finder, in_running
from crashlab.frameworks.reach import tests_around
from crashlab.model import listed

from ... import facts
from ..graphs.graph import END, Edge, Graph, Node, Write, inputs_of, reach_of
from ..graphs.recovery import graphs_of
from ..graphs.running import graph_of, graphs_resolved, is_in_node, on_key, writers_known

_ON_SOME_PATHS = "It does harm only if two runs both take a path on which they write it"


class _Pair(NamedTuple):
    """Two nodes that can run in one step, and the two edges at which their branches part."""

    first: str
    second: str
    fork: tuple[Edge, Edge]
    sure: bool

    @property
    def is_goto_beside_edge(self) -> bool:
        return {edge.kind for edge in self.fork} == {"goto", "static"}


def _taken_together(first: Edge, second: Edge) -> bool:
    if "static" in (first.kind, second.kind) or first.choice is second.choice:
        return True
    # Two routers of one node, or a router and the node's own goto, each give an answer.
    return first.kind != second.kind or (first.kind == "router" and first.decider is not second.decider)


def _pairs(graph: Graph) -> Iterator[_Pair]:
    onward: dict[str, list[Edge]] = defaultdict(list)
    for edge in graph.edges:
        if edge.kind != "join" and edge.target in graph.nodes and not graph.nodes[edge.target].deferred:
            onward[edge.source].append(edge)
    pending: deque[_Pair] = deque()
    for edges in onward.values():
        pending += [_Pair(edge.target, edge.target, (edge, edge), True) for edge in edges if edge.many]
        # A model may call several tools in one turn.
        to_tools = [edge for edge in edges if graph.nodes[edge.target].runs_tools]
        pending += [_Pair(edge.target, edge.target, (edge, edge), False) for edge in to_tools]
        for first, second in combinations(edges, 2):
            is_twice = first.target != second.target or (
                first.send and second.send and first.choice is second.choice
            )
            if is_twice and _taken_together(first, second):
                # Two conditions may be each other's opposites.
                conditions = sum(edge.optional for edge in (first, second))
                is_one_answer = first.choice is second.choice or "static" in (first.kind, second.kind)
                pending.append(
                    _Pair(first.target, second.target, (first, second), conditions < 2 and is_one_answer)
                )
    seen = set()
    while pending:
        pair = pending.popleft()
        if (mark := (frozenset(pair[:2]), pair.is_goto_beside_edge, pair.sure)) not in seen:
            seen.add(mark)
            yield pair
            for first, second in product(
                onward[pair.first], onward[pair.second] if pair.first != pair.second else ()
            ):
                if first.target != second.target:
                    is_fixed = all(edge.kind == "static" and not edge.optional for edge in (first, second))
                    pending.append(_Pair(first.target, second.target, pair.fork, pair.sure and is_fixed))


def _contested(graph: Graph, pair: _Pair) -> list[str]:
    first, second = graph.nodes[pair.first], graph.nodes[pair.second]
    keys = [key for key in first.writes if key in second.writes and graph.plain_field(key)]
    return sorted(keys, key=lambda key: not first.writes[key].explicit or not second.writes[key].explicit)


@asked_once
def _collisions(program: Program) -> list[Sighting]:
    found = []
    for graph in graphs_of(program).all:
        groups: dict[tuple[str, str, bool], dict[str, None]] = defaultdict(dict)
        for pair in _pairs(graph):
            for rank, key in enumerate(() if pair.is_goto_beside_edge else _contested(graph, pair)):
                nodes = [graph.nodes[name] for name in pair[:2]]
                # A key that only passes through is written only if it has a value by then.
                passes_through = not any(node.writes[key].explicit for node in nodes)
                is_set = not passes_through or (rank == 0 and all(node.returns_state for node in nodes))
                is_set &= all(node.writes[key].explicit or node.returns_state for node in nodes)
                groups[key, pair.fork[0].source, pair.sure and is_set].update(dict.fromkeys(pair[:2]))
        for (key, source, sure), names in sorted(groups.items(), key=lambda group: not group[0][2]):
            found.append(_parallel_sighting(graph, key, source, list(names), sure))
    return found


@finder(facts.PARALLEL_WRITES, on_key, writers_known)
def parallel_writes(program: Program) -> Iterator[Sighting]:
    for each in _collisions(program):
        # A key whose reducer is only misplaced is reported as that.
        is_misplaced = graph_of(each).schema.fields[each.details["key"]].has_misplaced_reducer
        yield replace(each, sure=False) if is_misplaced else each


@finder(facts.REDUCER_NOT_LAST, on_key)
def reducer_not_last(program: Program) -> Iterator[Sighting]:
    contested = {(each.owner, each.details["key"]) for each in _collisions(program) if each.sure}
    for graph in graphs_of(program).all:
        for key, declared in graph.schema.fields.items():
            if declared.has_misplaced_reducer:
                sure = (graph, key) in contested
                text = f"The reducer of '{key}' is not the last item of its Annotated"
                if sure:
                    text += ", and the key is written more than once in a step"
                yield Sighting(declared, text, {"key": key}, sure, graph, [key])


def _parallel_sighting(graph: Graph, key: str, source: str, names: list[str], sure: bool) -> Sighting:
    writes = [graph.nodes[name].writes[key] for name in names]
    placed = [f"'{name}' ({_where(write)})" for name, write in zip(names, writes, strict=True)]
    origin = "the start" if source.startswith("__") else f"'{source}'"
    if len(names) == 1 and graph.nodes[names[0]].runs_tools:
        writers = "Parallel tool calls"
        text = f"The tools of {placed[0]} can be called together, and each call writes '{key}'"
    elif len(names) == 1:
        writers = f"Parallel runs of '{names[0]}'"
        text = (
            f"Send starts {placed[0]} several times in the step after {origin}, and each run writes '{key}'"
        )
    else:
        writers = listed([f"'{name}'" for name in names])
        text = f"{listed(placed)} run side by side after {origin}, and each writes '{key}'"
    text += f", which has no reducer in {graph.schema.name}"
    usual = [name for name in names if _usually_writes(graph, graph.nodes[name], key)]
    mitigation = _ON_SOME_PATHS if len(usual) < min(2, len(names)) else ""
    return Sighting(
        writes[0], text, {"key": key, "writers": writers}, sure, graph, [key], mitigation=mitigation
    )


def _usually_writes(graph: Graph, node: Node, key: str) -> bool:
    """Whether the key is in each of a node's updates, or in one that no test or error leads to."""

    def has_key(leaving: Exit) -> bool:
        parts = ingredients(awaited(leaving.value), lambda call: call.name == "Command")
        return any(
            part is graph.state or (isinstance(part, Mapping) and key in part.entries) for part in parts
        )

    exits = [leaving for body in node.bodies for leaving in body.returns]
    lacking = [leaving for leaving in exits if not has_key(leaving)]
    others = [leaving for leaving in exits if leaving not in lacking]
    return not lacking or not others or any(not tests_around(each.block, each.line) for each in others)


def _where(write: Write) -> str:
    return f"{write.module.name}:{write.module.location(write.line).line}"


def _explains(sighting: Sighting, scene: Scene) -> bool:
    return (
        on_key(sighting, scene)
        if "InvalidUpdateError" in scene.exception_names
        else in_running(sighting, scene)
    )


@finder(facts.GOTO_BESIDE_STATIC_EDGE, _explains, graphs_resolved)
def goto_beside_static_edge(program: Program) -> Iterator[Sighting]:
    for graph in graphs_of(program).all:
        jumps = [edge for edge in graph.edges if edge.kind == "goto" and edge.send is None]
        pairs = [pair for pair in _pairs(graph) if pair.is_goto_beside_edge] if jumps else []
        for router in dict.fromkeys(edge.source for edge in jumps):
            fixed = [edge for edge in graph.leaving(router) if edge.kind == "static" and edge.target != END]
            targets = {edge.target: edge for edge in jumps if edge.source == router}
            others = [edge for name, edge in targets.items() if all(name != each.target for each in fixed)]
            if fixed and others:
                keys = {
                    key for pair in pairs if pair.fork[0].source == router for key in _contested(graph, pair)
                }
                goal = "END" if others[0].target == END else f"'{others[0].target}'"
                text = (
                    f"'{router}' can return Command(goto={goal}), and its static edge to "
                    f"'{fixed[0].target}' is followed as well"
                )
                yield Sighting(fixed[0], text, {"router": router}, not fixed[0].optional, graph, keys)


@finder(facts.SUBGRAPHS_WRITE_BACK, on_key, writers_known)
def subgraphs_write_back(program: Program) -> Iterator[Sighting]:
    for graph in graphs_of(program).all:
        nested = {name for name, node in graph.nodes.items() if node.subgraphs and not node.bodies}
        given = {key for key, _ in inputs_of(graph)} if nested else set()
        if not nested:
            continue
        for pair in _pairs(graph):
            if not nested.issuperset(pair[:2]):
                continue
            for key in _contested(graph, pair):
                writes = [graph.nodes[name].writes[key] for name in pair[:2]]
                if not any(write.explicit for write in writes):
                    text = (
                        f"The subgraphs '{pair.first}' and '{pair.second}' run side by side, "
                        f"and the output of each holds '{key}'"
                    )
                    # A Send gives the subgraph an input of its own, which need not hold the key.
                    sure = pair.sure and key in given and not any(edge.send for edge in pair.fork)
                    yield Sighting(writes[0], text, {"key": key}, sure, graph, [key])


def _crashed_in_join(sighting: Sighting, scene: Scene) -> bool:
    return on_key(sighting, scene) and is_in_node(scene, sighting.details["node"])


@finder(facts.JOIN_RUNS_EARLY, _crashed_in_join, writers_known, is_silent=True)
def join_runs_early(program: Program) -> Iterator[Sighting]:
    for graph in graphs_of(program).all:
        arrivals = Counter(edge.target for edge in graph.edges if edge.kind == "static")
        if not any(count > 1 for name, count in arrivals.items() if name != END):
            continue
        reach = reach_of(edge for edge in graph.edges if edge.kind != "join")
        for pair in _pairs(graph):
            for join, late in (pair[:2], (pair.second, pair.first)):
                if arrivals[join] > 1 and join != late and join in reach[late]:
                    branch = [name for name in graph.nodes if name == late or name in reach[late]]
                    pending = [name for name in branch if name != join and join in reach[name]]
                    yield from _early_reads(graph, join, pending, sure=pair.sure)


def _early_reads(graph: Graph, join: str, pending: list[str], *, sure: bool) -> Iterator[Sighting]:
    steps = steps_under(step for body in graph.nodes[join].bodies for step in body.steps)
    reads = [step for step in steps if isinstance(step, Call) and step.receiver is graph.state and step.args]
    others = [node for name, node in graph.nodes.items() if name not in pending]
    settled = {key for node in others for key in node.writes} | {key for key, _ in inputs_of(graph)}
    for read in reads:
        key = str(read.args[0])
        if writer := next((name for name in pending if key in graph.nodes[name].writes), None):
            text = f"'{join}' starts after its shortest branch, before '{writer}' writes '{key}'"
            is_fatal = (
                read.name == "__getitem__" and key not in settled and graph.plain_field(key) is not None
            )
            yield Sighting(read, text, {"key": key, "node": join}, sure and is_fatal, graph, [key])
