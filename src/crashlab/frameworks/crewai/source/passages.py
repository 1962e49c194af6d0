"""How values get from a crew to the program, and from one step of a flow to the next."""

import ast

from crashlab.code.flow.attributes import attribute, inherits, instance_of, lineage
from crashlab.code.flow.calls import instances_of
from crashlab.code.flow.flow import Flow, Passages
from crashlab.code.flow.functions import result_of
from crashlab.code.flow.outline import last_name
from crashlab.code.flow.standard import FUNCTIONS, awaited
from crashlab.code.flow.ways import Context, Given, Way, Ways, born
from crashlab.frameworks.providers.source.passages import tool_argument


def _attribute(flow: Flow, way: Way, name: str) -> Ways | None:
    if name != "state" or way.holder is None or not inherits(flow, way.holder, "Flow"):
        return None
    for cls in lineage(flow, way.holder):
        for base in getattr(cls.node, "bases", ()):
            if last_name(base) == "Flow":
                # The inputs of kickoff() are laid over the state's defaults.
                given = Given(
                    base, cls.context, spread=[lambda: flow.passed_as("inputs", "kickoff", "kickoff_async")]
                )
                if not isinstance(base, ast.Subscript):
                    return FUNCTIONS["dict"](flow, given)
                return [
                    instance_of(each, given)
                    for each in flow.of(base.slice, cls.context)
                    if each.form == "class"
                ] or None
    return None


def _parameter(flow: Flow, context: Context, declared: ast.arg) -> Ways | None:
    function = context.function
    owner = flow.outline(context.module).parents.get(function) if function else None
    if not isinstance(owner, ast.ClassDef) or not isinstance(
        function, ast.FunctionDef | ast.AsyncFunctionDef
    ):
        return None
    cls = born("class", owner, context.outer or context)
    if function.name in ("_run", "_arun") and inherits(flow, cls, "BaseTool"):
        return tool_argument(flow, context, declared)
    for decorator in function.decorator_list:
        if (
            isinstance(decorator, ast.Call)
            and last_name(decorator.func) in ("listen", "router")
            and inherits(flow, cls, "Flow")
        ):
            given = Given(decorator, cls.context)
            names = [
                last_name(node)
                for each in decorator.args
                for node in ast.walk(each)
                if last_name(node) not in ("", "or_", "and_")
            ]
            steps = [
                step
                for each in instances_of(flow, cls)
                for name in names
                for step in attribute(flow, each, name, given)
            ]
            return (
                awaited(
                    [
                        way
                        for step in steps
                        if step.form == "function"
                        for way in result_of(
                            flow,
                            step,
                            Given(
                                step.node,
                                cls.context,
                                spread=[[born("unknown", decorator, cls.context)].copy],
                            ),
                        )
                    ]
                )
                or None
            )
    return None


PASSAGES = Passages(
    replies=(("model", r"crewai\.(?:\w+\.)?(?:(?:Crew|Agent)\.a?kickoff\w*|LLM\.a?call)"),),
    parameter=_parameter,
    attribute=_attribute,
)
