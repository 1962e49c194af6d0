"""Which graphs and nodes were running at a crash, and which sightings that makes matter."""

from crashlab.code.call_trace import Call
from crashlab.code.program import asked_once
from crashlab.code.scene import Scene
from crashlab.frameworks.finding import Sighting, in_running

from ...tracebacks import running_tasks
from .graph import Graph
from .recovery import graphs_of


@asked_once
def running_graphs(scene: Scene) -> set[Graph]:
    """The graphs that were running, or whose result was being read."""
    graphs = graphs_of(scene.program)
    receivers = [step.receiver for step in scene.steps if isinstance(step, Call)]
    receivers += [each.receiver for each in receivers if isinstance(each, Call)]
    if called := [found[0] for found in map(graphs.compiled, receivers) if found]:
        return {inner for graph in called for inner in graph.family()}
    inside = {each.graph for activation in scene.activations for each in graphs.bodies.get(activation, ())}
    inside |= {graph for graph in graphs.all if scene.activations.intersection(graph.routers)}
    if inside:
        return {outer for graph in inside for outer in graph.ancestry()}
    # Under a server of LangGraph's own, the stack may never pass through the project.
    candidates = [graph for graph in graphs.all if not scene.frames or graph.builder.module in scene.modules]
    if tasks := running_tasks(scene.crash):
        candidates = [graph for graph in candidates if tasks[0] in graph.nodes]
    elif scene.key and "InvalidUpdateError" in scene.exception_names:
        candidates = [graph for graph in candidates if graph.plain_field(scene.key)]
    elif scene.frames:
        return set()
    is_alone = scene.is_whole and len({graph.builder.node for graph in candidates}) == 1
    return set(candidates) if is_alone else set()


def is_in_node(scene: Scene, name: str) -> bool:
    if tasks := running_tasks(scene.crash):
        return name == tasks[0]
    bodies = graphs_of(scene.program).bodies
    return any(each.node.name == name for body in scene.activations for each in bodies.get(body, ()))


def graph_of(sighting: Sighting) -> Graph:
    assert isinstance(sighting.owner, Graph)
    return sighting.owner


def in_or_after_graph(sighting: Sighting, scene: Scene) -> bool:
    """For damage that shows after the run, in the code that looks at what it did."""
    if scene.running or sighting.owner is None:
        return in_running(sighting, scene)
    return any(map(scene.came_before, graph_of(sighting).compiles))


def on_key(sighting: Sighting, scene: Scene) -> bool:
    """In the graph that ran, and about the key that the error names, if it names one."""
    return in_running(sighting, scene) and (scene.key is None or scene.key in sighting.keys)


def graphs_resolved(scene: Scene) -> bool:
    if not running_graphs(scene):
        frames = (frame for raised in scene.crash.exceptions for frame in raised.frames)
        builders = (graph.builder for graph in graphs_of(scene.program).all)
        return scene.lacks(builders) and all(frame.owner.package != "langgraph" for frame in frames)
    return not any(graph.gaps for graph in running_graphs(scene))


def writers_known(scene: Scene) -> bool:
    # A prebuilt agent's tools and middleware write in ways that are not followed.
    return graphs_resolved(scene) and all(graph.state for graph in running_graphs(scene))
