"""What a web framework passes to a handler from the project's own functions."""

import ast

from crashlab.code.flow.flow import Flow, Passages
from crashlab.code.flow.functions import result_of
from crashlab.code.flow.items import members
from crashlab.code.flow.standard import awaited
from crashlab.code.flow.variables import default_of
from crashlab.code.flow.ways import Context, Given, Ways


def _parameter(flow: Flow, context: Context, declared: ast.arg) -> Ways | None:
    found: Ways = []
    for default in default_of(flow, context, declared):
        if default.name.endswith(".Depends") and default.given:
            call = Given(default.given.node, default.given.context, spread=[[default].copy])
            providers = (way for way in default.given.get(0) if way.form == "function")
            for way in awaited([result for each in providers for result in result_of(flow, each, call)]):
                found += members(flow, [way], call.hop()) if way.type.endswith("generator") else [way]
    return found or None


PASSAGES = Passages(parameter=_parameter)
