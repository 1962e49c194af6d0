"""Reducers, updates and limits that are written so that they have no effect."""

from collections.abc import Iterator

from crashlab.code.call_trace import Call, awaited, path_of, steps_under
from crashlab.code.program import Program
from crashlab.code.scene import Scene
from crashlab.code.values import MISSING, Items, Mapping, Value, options
from crashlab.frameworks.finding import At, Sighting, finder, in_running, on_stack

from ... import facts
from ...tracebacks import recursion_limits
from ..graphs.graph import Graph, Node, reach_of
from ..graphs.recovery import graphs_of

_LIMIT = "recursion_limit"


def _list_updates(node: Node, key: str) -> Iterator[tuple[Items, At]]:
    for body in node.bodies:
        for leaving in body.returns:
            for update in options(awaited(leaving.value)):
                for value in options(_entry(update, key)):
                    if isinstance(value, Items) and value.exact:
                        yield value, At(body.module, leaving.line)


def _entry(mapping: Value, key: str) -> Value:
    return mapping.entries.get(key, MISSING) if isinstance(mapping, Mapping) else MISSING


def _added_keys_that_routers_read(graph: Graph) -> Iterator[tuple[str, str]]:
    for router, sources in graph.routers.items():
        reads = (step for step in steps_under(router.steps) if isinstance(step, Call))
        for key in dict.fromkeys(str(read.argument(0)) for read in reads if read.receiver is graph.state):
            declared = graph.schema.fields.get(key)
            # An empty list of messages is the usual way to say "nothing new".
            if declared and key != "messages" and path_of(declared.reducer) == "operator.add":
                yield from ((source, key) for source in sorted(sources))


@finder(facts.EMPTY_LIST_SENT_TO_ADDING_REDUCER, in_running)
def empty_list_sent_to_adding_reducer(program: Program) -> Iterator[Sighting]:
    for graph in graphs_of(program).all:
        for source, key in _added_keys_that_routers_read(graph):
            reach = reach_of(graph.edges)
            cycle = [node for name, node in graph.nodes.items() if name in reach[source]]
            cycle = [node for node in cycle if source in reach[node.name]]
            updates = [(node, *update) for node in cycle for update in _list_updates(node, key)]
            if not any(value.items for _, value, _ in updates):
                continue
            for node, value, place in updates:
                if not value.items:
                    text = f"'{node.name}' returns [] for '{key}', which adds nothing and clears nothing"
                    yield Sighting(place, text, {"key": key, "writer": node.name}, False, graph)


def _lower_limit_applied(sighting: Sighting, scene: Scene) -> bool:
    wanted = sighting.details.get("wanted")
    is_lower = any(wanted is None or limit < int(wanted) for limit in recursion_limits(scene.crash))
    return is_lower and on_stack(sighting, scene)


@finder(facts.RECURSION_LIMIT_MISPLACED, _lower_limit_applied)
def recursion_limit_misplaced(program: Program) -> Iterator[Sighting]:
    for graph in graphs_of(program).all:
        for run, _ in graph.runs:
            config = run.argument(1, "config")
            places = {
                "under 'configurable'": _entry(_entry(config, "configurable"), _LIMIT),
                f"as a keyword of {run.name}()": run.argument(None, _LIMIT),
            }
            if _LIMIT not in graph.schema.fields:
                places["in the input"] = _entry(run.argument(0, "input"), _LIMIT)
            if _entry(config, _LIMIT) is not MISSING:
                continue
            for place, limit in places.items():
                if limit is not MISSING:
                    details = {"place": place} | ({"wanted": str(limit)} if type(limit) is int else {})
                    text = f"{_LIMIT} is given {place}, and not at the top level of the config"
                    yield Sighting(run, text, details, False, graph, step=run)
