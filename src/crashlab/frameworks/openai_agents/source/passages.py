"""What a run of the Agents SDK returns, and how its context gets to tools, hooks and guardrails."""

import ast

from crashlab.code.flow.flow import Flow, Passages
from crashlab.code.flow.outline import last_name
from crashlab.code.flow.ways import Context, Ways
from crashlab.frameworks.providers.source.passages import carrier, given_to_run


def _parameter(flow: Flow, context: Context, declared: ast.arg) -> Ways | None:
    if last_name(declared.annotation) not in ("RunContextWrapper", "ToolContext"):
        return None
    return [
        carrier(context, declared, context=given_to_run(flow, "context", "run", "run_sync", "run_streamed"))
    ]


PASSAGES = Passages(replies=(("model", r"agents\.(?:run\.)?Runner\.run\w*"),), parameter=_parameter)
