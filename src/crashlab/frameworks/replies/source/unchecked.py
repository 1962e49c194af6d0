"""The origin engine's question, asked forwards: where does a reply go, and what would it break there?

Each request is followed onwards by names. Only where that finds a hazard which nothing checks or catches is
the exact, slow search backwards run, to confirm that the value there is this reply.
"""

import ast
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from crashlab.code.flow.catching import Catching, duty_of
from crashlab.code.flow.expressions import evaluate
from crashlab.code.flow.flow import Flow, Passages
from crashlab.code.flow.mentions import Mentions, Spot
from crashlab.code.flow.onward import PARSERS, Stop, stops_after
from crashlab.code.flow.outline import last_name
from crashlab.code.flow.paths import path_of, place_of
from crashlab.code.flow.ways import Hop, Source, Way
from crashlab.code.program import Program
from crashlab.frameworks.agents.source.syntax import surroundings
from crashlab.frameworks.discovery import instances
from crashlab.frameworks.finding import At, Sighting, finder, no_crash
from crashlab.model import ValueOrigin, listed

from .. import facts
from . import hazards
from .hazards import Hazard
from .requests import HTTP, requests_in, source_of

_ANSWERS = ("choices", "candidates", "message", "response")
"""The keys of a body under which a model's answer comes, where it is asked over plain HTTP."""
_SHOWERS = ("print", "pprint", "debug", "info")
_MOST_JUMPS = 2
_CHAIN_PARSER = re.compile(r"(?:Json|Pydantic)OutputParser\.a?invoke$")


class _Fault(NamedTuple):
    hazard: Hazard
    hops: tuple[Hop, ...]


@finder(facts.REPLY_USED_UNCHECKED, no_crash)
def reply_used_unchecked(program: Program) -> Iterator[Sighting]:
    search = _Search(program)
    for request in requests_in(search.mentions):
        try:
            faults = list(_Reply(search, request).faults())
        except RecursionError:
            continue
        if faults:
            yield _sighting(faults)


class _Search:
    def __init__(self, program: Program) -> None:
        self.mentions = Mentions(program)
        self.passages = instances("source", Passages)
        self._catching: dict[Hazard, Catching] = {}

    def escapes(self, hazard: Hazard, stop: Stop) -> bool:
        if hazard not in self._catching:
            self._catching[hazard] = Catching(self.mentions, self.passages, hazard.errors)
        return self._catching[hazard].escapes(stop.spot, stop.calls)

    def is_route(self, spot: Spot) -> bool:
        parent = self.mentions.parents[spot.node]
        if isinstance(parent, ast.keyword):
            return parent.arg == "goto"
        is_returned = isinstance(parent, (ast.Return, ast.Lambda))
        if not is_returned or (function := self.mentions.function_of(spot.node)) is None:
            return False
        duty = duty_of(self.mentions, self.passages, Spot(spot.module, function))
        return duty is not None and duty.is_router


class _Reply:
    """What becomes of the result of one call."""

    def __init__(self, search: _Search, request: Spot) -> None:
        self._search, self._mentions, self._request = search, search.mentions, request
        self._is_http = last_name(getattr(request.node, "func", None)) in HTTP
        self._stops = stops_after(search.mentions, request, 0 if self._is_http else _MOST_JUMPS)

    def faults(self) -> Iterator[_Fault]:
        """The first use of each kind."""
        found = set()
        for stop in self._stops:
            hazard = self._hazard_at(stop)
            if hazard is None or hazard in found:
                continue
            if hazard.needs and not re.search(hazard.needs, ast.unparse(self._request.node)):
                continue
            if self._is_checked(hazard, stop) or not self._search.escapes(hazard, stop):
                continue
            if way := self._way_to(stop, hazard):
                found.add(hazard)
                if self._can_be_unfit(hazard, way):
                    yield _Fault(
                        hazard, (*way.hops, Hop(stop.spot.module, getattr(stop.spot.node, "lineno", 1)))
                    )

    def _hazard_at(self, stop: Stop) -> Hazard | None:
        if self._is_http and stop.reads == ("json",):
            is_read = isinstance(stop.spot.node, ast.Call) and not self._is_only_shown(stop.spot.node)
            return hazards.BODY_READ if is_read else None
        if self._is_http and "".join(stop.reads[1:2]) not in _ANSWERS:
            return None
        if stop.before is None:
            return hazards.TEXT_PARSED if self._chain_parses else None
        if self._chain_parses and not hazards.is_parsed(stop):
            stop = stop._replace(reads=("loads", *stop.reads))
        return hazards.hazard_at(stop, self._mentions.parents, is_route=self._search.is_route(stop.spot))

    def _is_only_shown(self, body: ast.Call) -> bool:
        """Whether a body is only printed or logged as a whole, which suits that of an error too."""
        around = surroundings(
            self._mentions.program, self._mentions.function_of(body) or list(self._mentions.above(body))[-1]
        )
        parent = around.parents[body]
        parent = around.parents[parent] if isinstance(parent, ast.Await) else parent
        uses: list[ast.AST] = [body]
        if isinstance(parent, ast.Assign) and isinstance(target := parent.targets[0], ast.Name):
            uses = [each for each in around.names(target.id) if isinstance(each.ctx, ast.Load)]

        def is_shown(node: ast.AST) -> bool:
            for outer in around.above(node):
                name = last_name(outer.func) if isinstance(outer, ast.Call) else ""
                if name != "dumps" and not isinstance(outer, ast.Await | ast.FormattedValue | ast.JoinedStr):
                    return name in _SHOWERS
            return False

        return bool(uses) and all(map(is_shown, uses))

    @cached_property
    def _chain_parses(self) -> bool:
        """Whether the request is the run of a chain that parses the reply itself."""
        module, call = self._request
        if "JsonOutputParser" not in module.text and "PydanticOutputParser" not in module.text:
            return False
        assert isinstance(call, ast.Call)
        ways = self._flow.of(call, self._flow.around(call, module))
        return bool(ways) and all(_CHAIN_PARSER.search(way.name) for way in ways)

    def _is_checked(self, hazard: Hazard, stop: Stop) -> bool:
        """Whether a function on its way looks at the reply, itself or in a helper."""
        function_of = self._mentions.function_of
        passed = {function_of(each.spot.node) for each in stop.trail()}
        for other, treatment in self._treatments:
            if not re.search(hazard.checked_by, treatment):
                continue
            if hazard is hazards.BODY_READ:
                return True
            # A look at the text says nothing of the keys of its data.
            is_data = self._chain_parses or not {*PARSERS, "input", "args"}.isdisjoint(other.reads)
            if hazard is hazards.KEY_READ and not is_data and "_reason" not in treatment:
                continue
            if any(function_of(each.node) in passed for each in (other.spot, *other.calls)):
                return True
        return False

    @cached_property
    def _treatments(self) -> list[tuple[Stop, str]]:
        return [(stop, self._treatment(stop.spot.node)) for stop in self._stops]

    def _treatment(self, node: ast.AST) -> str:
        """What is done with an expression, in the terms of `Hazard.checked_by`."""
        parent = self._mentions.parents[node]
        inner = node
        for outer in self._mentions.above(node):
            if inner in (
                getattr(outer, "test", None),
                getattr(outer, "subject", None),
                *getattr(outer, "ifs", ()),
            ):
                return f"if {ast.unparse(inner)}" + (" == " if isinstance(outer, ast.Match) else "")
            if isinstance(outer, ast.stmt):
                break
            inner = outer
        match parent:
            case ast.Attribute(attr=name):
                return f".{name}"
            case ast.Call(func=callee) if callee is not node:
                return last_name(callee)
            case ast.Compare() | ast.BoolOp(op=ast.And()):
                return f"if {ast.unparse(parent)}"
            case ast.Dict(keys=keys) if None in keys:
                return "**"
            case ast.keyword(arg=None) | ast.BinOp(op=ast.BitOr()):
                return "**"
        return ""

    @cached_property
    def _flow(self) -> Flow:
        modules = [
            *self._mentions.importing(self._request.module),
            *(each.spot.module for each in self._stops),
        ]
        return Flow(self._mentions.program, list(dict.fromkeys(modules)), self._search.passages, evaluate)

    def _way_to(self, stop: Stop, hazard: Hazard) -> Way | None:
        """The way of the reply to a stop, if it gets there untested."""
        module, node = stop.spot
        assert isinstance(node, ast.expr)
        for way in self._flow.of(node, self._flow.around(node, module)):
            if hazard is hazards.MATCH_READ:
                if way.how != "no-match":
                    continue
                replies = [each.via(*way.hops) for each in way.because]
            else:
                replies = [way] if way.form == "outside" and not _is_tested(way, hazard) else []
            for reply in replies:
                is_model = reply.source == "model" or reply.how == "endpoint"
                if (
                    reply.node is self._request.node
                    and reply.is_sure
                    and (is_model or hazard is hazards.BODY_READ)
                ):
                    return reply
        return None

    def _can_be_unfit(self, hazard: Hazard, way: Way) -> bool:
        if hazard is hazards.CONTENT_READ and way.name.startswith("langchain"):
            return False
        if hazard is hazards.KEY_READ and "Pydantic" in way.name:
            return False
        return not (hazard.promised_by and re.search(hazard.promised_by, self._request_source))

    @cached_property
    def _request_source(self) -> str:
        return source_of(self._request, self._flow, self._mentions)


def _is_tested(way: Way, hazard: Hazard) -> bool:
    if hazard is hazards.NAME_LOOKED_UP:
        return "member" in way.marks
    if hazard is hazards.PARSED_READ and "".join(way.reads[-1:]) not in hazards.PARSED:
        return True
    if hazard in (hazards.CALL_TAKEN, hazards.PARSED_READ, hazards.CONTENT_READ):
        return "not:NoneType" in way.marks
    return hazard is hazards.PIECE_TAKEN and way.type == "list" and "filled" in way.marks


def _sighting(faults: list[_Fault]) -> Sighting:
    """The path is that of the longest way, which passes the earlier uses."""
    giver: Source = "service" if faults[0].hazard is hazards.BODY_READ else "model"
    hazard, hops = faults[-1]
    path = path_of(hops, f"the {giver} answers", f"the reply {hazard.use}, with no check")
    uses = [each.hazard.use for each in faults]
    text = ". ".join(
        f"It {each.hazard.use} at {place_of(each.hops[-1])}. {each.hazard.why}" for each in faults
    )
    remedy = " ".join(dict.fromkeys((faults[0].hazard.remedy, hazard.remedy)))
    details = {"giver": giver, "use": listed(uses), "remedy": remedy}
    origin = ValueOrigin(giver, path[0].file, path[0].line, path)
    return Sighting(At(hops[0].module, hops[0].line), text, details, origin=origin)
