"""What an agent's settings, output type and tools put into each request."""

from collections.abc import Iterator

from crashlab.code.annotations import annotation, type_name
from crashlab.code.call_trace import Call, path_of
from crashlab.code.definitions import Definition
from crashlab.code.program import Program
from crashlab.code.scene import Scene
from crashlab.code.values import Value, options
from crashlab.frameworks.finding import At, Sighting, finder, involved
from crashlab.frameworks.providers.facts import DICT_IN_STRICT_SCHEMA
from crashlab.frameworks.providers.source.strict_schemas import dict_fields, dicts_sent_by, holds_dict

from .. import facts


def _agents_known(scene: Scene) -> bool:
    agents = [each for each in scene.objects if isinstance(each, Call) and each.name == "Agent"]
    given = [agent.kwargs.get(key) for agent in agents for key in ("model_settings", "**")]
    return bool(agents) and all(map(_has_known_choice, given))


def _has_known_choice(settings: Value) -> bool:
    if not isinstance(settings, Call):
        return settings is None
    return "**" not in settings.kwargs and isinstance(settings.kwargs.get("tool_choice"), str | None)


@finder(facts.TOOL_CHOICE_FORCED, involved, _agents_known)
def tool_choice_forced(program: Program) -> Iterator[Sighting]:
    for call in program.trace.calls_to("agents.ModelSettings"):
        for choice in options(call.kwargs.get("tool_choice")):
            if isinstance(choice, str) and choice not in ("auto", "none"):
                yield Sighting(call, f"The model settings force tool_choice='{choice}'", subjects=[call])


@finder(DICT_IN_STRICT_SCHEMA, involved)
def dict_in_output_type(program: Program) -> Iterator[Sighting]:
    for call in program.trace.calls_to("agents.Agent", "agents.AgentOutputSchema"):
        yield from dicts_sent_by(call, call.argument(None if call.name == "Agent" else 0, "output_type"))


@finder(DICT_IN_STRICT_SCHEMA, involved)
def dict_in_tool_signature(program: Program) -> Iterator[Sighting]:
    for definition in program.interpreter.definitions:
        marks = [each for each in definition.decorators if path_of(each) == "agents.function_tool"]
        if not marks or getattr(marks[0], "kwargs", {}).get("strict_mode") is False:
            continue
        for place, name in _dict_parameters(definition):
            text = f"{name} is a dict, in the signature of the tool {definition.name}()"
            yield Sighting(place, text, {"field": name}, subjects=[definition, *marks])


def _dict_parameters(tool: Definition) -> Iterator[tuple[At, str]]:
    for parameter in tool.node.args.args:
        declared = annotation(parameter.annotation, tool.scope)
        # The run's context is passed by the SDK, and is no part of the schema.
        if "Context" in type_name(declared):
            continue
        if holds_dict(declared):
            yield At(tool.module, parameter.lineno), parameter.arg
        yield from dict_fields(declared, set())
