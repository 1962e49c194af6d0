"""What a run of a Pydantic AI agent returns, and how its dependencies get to tools and prompts."""

import ast

from crashlab.code.flow.flow import Flow, Passages
from crashlab.code.flow.functions import decorated_with
from crashlab.code.flow.outline import last_name
from crashlab.code.flow.ways import Context, Ways
from crashlab.frameworks.providers.source.passages import carrier, tool_argument


def _parameter(flow: Flow, context: Context, declared: ast.arg) -> Ways | None:
    if last_name(declared.annotation) == "RunContext":
        return [
            carrier(context, declared, deps=flow.passed_as("deps", "run", "run_sync", "run_stream", "iter"))
        ]
    if context.function and decorated_with(context.function, "output_validator"):
        return tool_argument(flow, context, declared)
    return None


PASSAGES = Passages(replies=(("model", r"pydantic_ai\.(?:agent\.)?Agent\.run\w*"),), parameter=_parameter)
