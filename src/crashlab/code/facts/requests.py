"""A request to a model: where it goes, what holds its connection, and the order of its blocks."""

import ast
import re
import sys
from collections.abc import Iterator

from crashlab.model import distribution_of

from ..call_trace import Call, ingredients, makers, routes_to
from ..program import Program
from ..scene import Scene
from ..values import Items, Mapping, Text, Value, members, options
from .kind import Sighting, fact, involved
from .loops import pydantic_ai_runs

_LOCAL_URL = re.compile(
    r"http://(localhost|127\.|0\.0\.0\.0|\[::1\]|10\.\d|192\.168\.|host\.docker\.internal)"
)
_ASYNC_CLIENTS = ("openai.AsyncOpenAI", "openai.AsyncAzureOpenAI", "anthropic.AsyncAnthropic")
_REORDERING = ("insert", "sort", "reverse")


def _start(text: Value) -> str:
    while isinstance(text, Text) and text.pieces:
        text = text.pieces[0]
    return text if isinstance(text, str) else ""


@fact("base-url-is-local", involved)
def base_url_is_local(program: Program) -> Iterator[Sighting]:
    for client in (call for calls in list(program.trace.by_name.values()) for call in calls if call.kwargs):
        urls = options(client.argument(None, "base_url", "openai_api_base", "api_base"))
        if any(_LOCAL_URL.match(_start(url)) for url in urls):
            text = f"The base URL given to {client.name} is on this machine or its private network"
            yield Sighting(client, text, sure=False, subjects=[client])


@fact("clients-pile-up", involved)
def clients_pile_up(program: Program) -> Iterator[Sighting]:
    closes = program.trace.calls("close", "aclose", "__aexit__")
    closed = {maker for call in closes for each in options(call.receiver) for maker in makers(each)}
    for client in program.trace.calls_to(*_ASYNC_CLIENTS):
        if client.managed or client in closed or "http_client" in client.kwargs:
            continue
        if program.handler_of(client) or any(route[0].blocks("loop") for route in routes_to(client)):
            text = f"A new {client.name} is made for each item or request, and none is closed"
            yield Sighting(client, text, sure=False, subjects=[client])


def _has_text_before_result(content: Value) -> bool:
    kinds = [each.entries.get("type") for each in members(content) if isinstance(each, Mapping)]
    return "text" in kinds and "tool_result" in kinds and kinds.index("text") < kinds.index("tool_result")


def _may_reorder(call: Call) -> bool:
    """The interpreter keeps members in the order in which they were added."""
    nodes = ast.walk(call.module.tree)
    return any(isinstance(node, ast.Attribute) and node.attr in _REORDERING for node in nodes)


@fact("text-before-tool-result", involved)
def text_before_tool_result(program: Program) -> Iterator[Sighting]:
    for call in program.trace.calls("append", "create", "stream"):
        for message in ingredients(call.argument(0, "messages")):
            if not (isinstance(message, Mapping) and message.entries.get("role") == "user"):
                continue
            lists = [each for each in options(message.entries.get("content")) if isinstance(each, Items)]
            if any(map(_has_text_before_result, lists)) and not _may_reorder(call):
                text = "A user message here has a text block ahead of its tool_result blocks"
                yield Sighting(call, text, sure=False, subjects=[message])


@fact("text-agent-with-tools-streamed", involved)
def text_agent_with_tools_streamed(program: Program) -> Iterator[Sighting]:
    for run in pydantic_ai_runs(program, "run_stream", "run_stream_sync"):
        settings = {name: value for call in makers(run) for name, value in call.kwargs.items()}
        has_tools = any(run.receiver in owners for owners in program.tools.values())
        has_tools = has_tools or not settings.keys().isdisjoint(("tools", "toolsets", "mcp_servers"))
        if has_tools and settings.keys().isdisjoint(("output_type", "result_type", "**")):
            text = "This streams an agent that has tools, and takes any text for its output"
            yield Sighting(run, text, sure=False, subjects=[run])


def _was_refused(sighting: Sighting, scene: Scene) -> bool:
    """Whether this very call was refused, and not one that the library made further down."""
    if sighting.step not in scene.steps:
        return False
    refusal = f"unexpected keyword argument '{sighting.details['key']}'"
    return any(
        refusal in raised.message and raised.frames[-1:] == tuple(scene.frames[-1:])
        for raised in scene.crash.exceptions
    )


@fact("refused-keyword-goes-to-package", _was_refused)
def refused_keyword_goes_to_package(program: Program) -> Iterator[Sighting]:
    for call in (call for calls in program.trace.by_name.values() for call in calls if call.kwargs):
        top, dot, _ = call.path.partition(".")
        if top and dot and top not in sys.stdlib_module_names:
            package = distribution_of(call.path)
            for key in call.kwargs:
                text = f"{call.name}() comes from the package {package}"
                yield Sighting(call, text, {"key": key, "provider": package}, sure=False, step=call)
