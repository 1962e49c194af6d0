"""The object that a run carries to its tools: whether it is given, and has what they read."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from crashlab.code.call_trace import Call
from crashlab.code.definitions import Class, Instance
from crashlab.code.program import Program, asked_once
from crashlab.code.values import MISSING, Mapping, Symbol, Value
from crashlab.frameworks.finding import Sighting, finder

from .. import facts
from .syntax import surroundings
from .team import Run, Team, at_crash, qualified, teams_of
from .tool import Tool

_PLAIN_BASES = ("pydantic.BaseModel", "typing.NamedTuple")
_OPEN_CLASS = re.compile(r"__getattr|__getitem__|setattr\(|__dict__|\ballow\b")


class _Read(NamedTuple):
    reader: Tool
    place: str
    attribute: str | None
    """None for an item."""


def _reads_in(program: Program, team: Team, reader: Tool) -> list[_Read]:
    """Where a function looks into the run's object. Empty if it also tests it, or may."""
    definition, parameters = reader.definition, reader.parameters
    if not definition or not parameters or not {"is_enabled", "prepare"}.isdisjoint(reader.settings):
        return []
    if f".{team.context_name}" not in definition.module.segment(definition.node):
        return []
    if parameters[0].annotation and not team.is_context(reader.declared(parameters[0])):
        return []
    around = surroundings(program, definition.node)
    uses: list[ast.AST] = []
    for name in around.names(parameters[0].arg):
        carried = around.parents[name]
        if isinstance(carried, ast.Attribute) and carried.attr == team.context_name:
            found = around.uses(carried) if isinstance(carried.ctx, ast.Load) else None
            if found is None:
                return []
            uses += found
    reads = []
    for use in uses:
        parent = around.parents[use]
        if not isinstance(parent, ast.Attribute | ast.Subscript) or parent.value is not use:
            return []
        is_expected = any(
            isinstance(node, ast.ExceptHandler) and "AttributeError" in ast.unparse(node.type or node)
            for block in around.above(parent)
            for node in getattr(block, "handlers", ())
        )
        if not is_expected:
            line = definition.module.location(parent.lineno).line
            reads.append(_Read(reader, f"{definition.module.name}:{line}", getattr(parent, "attr", None)))
    return reads


@asked_once
def _runs_with_reads(program: Program) -> list[tuple[Team, Run, list[_Read]]]:
    found = []
    for team in (each for each in teams_of(program) if each.context_name):
        known: dict[Tool, list[_Read]] = {}
        for run in team.runs.values():
            agents = [run.agent, *run.agent.reachable()] if run.agent else []
            readers = [reader for agent in agents for reader in agent.hooks + agent.tools]
            known |= {each: _reads_in(program, team, each) for each in readers if each not in known}
            if reads := [read for reader in readers for read in known[reader]]:
                found.append((team, run, reads))
    return found


@finder(facts.RUN_WITHOUT_CONTEXT, at_crash)
def run_without_context(program: Program) -> Iterator[Sighting]:
    for team, run, (read, *_) in _runs_with_reads(program):
        if run.context is MISSING:
            name = team.context_name
            text = f"This run is given no `{name}`, and {read.reader.label}() looks into it at {read.place}"
            yield Sighting(run.call, text, {"function": read.reader.label}, step=run.call)


@finder(facts.RUN_CONTEXT_LACKS_ATTRIBUTE, at_crash)
def run_context_lacks_attribute(program: Program) -> Iterator[Sighting]:
    for team, run, reads in _runs_with_reads(program):
        for read in reads:
            if read.attribute and (kind := _lacks(program, run.call, run.context, read.attribute)):
                text = (
                    f"This run's `{team.context_name}` is {kind}, which has no `{read.attribute}`. "
                    f"{read.reader.label}() reads that at {read.place}"
                )
                details = {"function": read.reader.label, "name": read.attribute}
                yield Sighting(run.call, text, details, step=run.call)
                break


def _lacks(program: Program, run: Call, value: Value, name: str) -> str | None:
    """What a value is, if it surely has no such attribute."""
    if isinstance(value, Mapping | str):
        kind = str if isinstance(value, str) else dict
        return None if hasattr(kind, name) else f"a {kind.__name__}"
    cls = value.cls if isinstance(value, Instance) else value
    if not isinstance(cls, Class) or name.startswith(("_", "model_", "dict", "json", "copy")):
        return None
    if not all(isinstance(base, Symbol) and qualified(base) in _PLAIN_BASES for base in cls.foreign_bases()):
        return None
    sources = [each.scope.module.segment(each.node) for each in cls.lineage()]
    if any(name in each.members for each in cls.lineage()) or any(map(_OPEN_CLASS.search, sources)):
        return None
    if isinstance(value, Instance) and any(re.search(rf"\b{name}\b", source) for source in sources):
        return None
    assigned = re.compile(rf"""\.{name}\s*(?::[^=\n]+)?=(?!=)|setattr\(.*["']{name}["']""")
    if any(module.has(name, assigned.pattern) for module in program.loaded_with(run.module)):
        return None
    return f"a {cls.node.name}" if isinstance(value, Instance) else f"the class {cls.node.name} itself"
