"""What an MCP transport does to the code around it: its timeout, pipe, process and session context."""

import ast
import re
from collections.abc import Iterator

from crashlab.code.call_trace import (
    Activation,
    Call,
    Entered,
    ingredients,
    path_of,
    routes_to,
    steps_under,
)
from crashlab.code.modules import Module
from crashlab.code.program import Program
from crashlab.code.scene import Scene
from crashlab.code.values import MISSING, options
from crashlab.frameworks.finding import At, Sighting, finder, in_use

from .. import facts
from .servers import Servers

_CHILDREN = (
    *(f"subprocess.{name}" for name in ("run", "call", "check_call", "check_output", "Popen")),
    *("asyncio.create_subprocess_exec", "asyncio.create_subprocess_shell", "os.system"),
)
_ADDS = ("append", "extend", "insert", "add", "update", "setdefault")
_STARTS_SESSIONS = re.compile(r"session_manager\.run\b|\.lifespan(?:_context)?\b")
_URL_PATH = re.compile(r"for url 'https?://[^/']+([^']*)'")

_Variable = tuple[Module, str]


@finder(facts.MCP_HTTP_CLIENT_WITHOUT_TIMEOUT, in_use)
def mcp_http_client_without_timeout(program: Program) -> Iterator[Sighting]:
    for transport in program.trace.calls_to("mcp.streamable_http_client"):
        for client in options(transport.argument(None, "http_client")):
            is_plain = isinstance(client, Call) and client.path in ("httpx.AsyncClient", "httpx2.AsyncClient")
            if isinstance(client, Call) and is_plain and client.argument(None, "timeout", "**") is MISSING:
                text = f"This client has no timeout of its own, and MCP uses it at {transport.place}"
                yield Sighting(client, text, sure=False, step=transport, subjects=[transport])


def _tools(program: Program) -> Iterator[tuple[Activation, Call]]:
    """Each tool of an MCP server, with the call that made the server."""
    team = program.assembly(Servers)
    return ((body, server.made) for server in team.agents.values() for body in team.bodies(server.tools))


def _listed_name(program: Program, body: Activation) -> str:
    """The name by which clients and errors know a tool."""
    return next(tool.label for tool in program.assembly(Servers).tools if tool.definition is body.definition)


def _http_starts(program: Program, made: Call) -> list[Call]:
    team = program.assembly(Servers)
    return [call for each in team.agents.values() if each.made is made for call in team.starts(each, "http")]


def serves_crash(sighting: Sighting, scene: Scene) -> bool:
    """The server is often another process, whose script or module the client names."""
    texts = (each for each in scene.objects if isinstance(each, str))
    words = {word for text in texts for word in re.split(r"[\\/. ]", text)}
    servers = (each.module for each in sighting.subjects if isinstance(each, Call))
    return any(module in scene.modules or module.path.stem in words for module in servers)


@finder(facts.MCP_TOOL_CHILD_INHERITS_STDIN, serves_crash)
def mcp_tool_child_inherits_stdin(program: Program) -> Iterator[Sighting]:
    children = {
        call
        for call in program.trace.calls_to(*_CHILDREN)
        if all(call.kwargs.get(name) is None for name in ("stdin", "input")) and "**" not in call.kwargs
    }
    if not children:
        return
    for tool, server in _tools(program):
        for step in steps_under(tool.steps):
            if step in children and not _http_starts(program, server):
                text = f"The MCP tool {tool.name}() starts a process here, and leaves it the server's stdin"
                yield Sighting(
                    step, text, {"tool": _listed_name(program, tool)}, sure=False, subjects=[server]
                )


def _root_name(node: ast.expr) -> str | None:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None


def _local_names(function: ast.AST) -> set[str]:
    nodes = list(ast.walk(function))
    given = {node.arg for node in nodes if isinstance(node, ast.arg)}
    assigned = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    outer = {name for node in nodes if isinstance(node, ast.Global | ast.Nonlocal) for name in node.names}
    return (given | assigned) - outer


def _lasting_variables(tool: Activation) -> tuple[set[_Variable], dict[ast.AST, _Variable]]:
    """Of the variables that outlast a call of a tool: those that it reads, and the places that set one."""
    read: set[_Variable] = set()
    settings: dict[ast.AST, _Variable] = {}
    helpers = [step.callee for step in steps_under(tool.steps) if isinstance(step, Entered)]
    for body in (tool, *helpers):
        local = _local_names(body.code)
        for node in ast.walk(body.code):
            if not isinstance(node, ast.Name | ast.Attribute | ast.Subscript):
                continue
            name = _root_name(node)
            if name is None or name in local:
                continue
            if isinstance(node.ctx, ast.Store) or (isinstance(node, ast.Attribute) and node.attr in _ADDS):
                settings[node] = (body.module, name)
            else:
                read.add((body.module, name))
    return read, settings


@finder(facts.MCP_TOOL_NEEDS_EARLIER_CALL, serves_crash)
def mcp_tool_needs_earlier_call(program: Program) -> Iterator[Sighting]:
    servers = {tool: server for tool, server in _tools(program) if not _http_starts(program, server)}
    uses = {tool: _lasting_variables(tool) for tool in servers}
    for tool, (read, own_settings) in uses.items():
        # What a helper of both tools sets, such as a cache, needs no earlier call.
        needs = [
            (other, variable[1])
            for other, (_, settings) in uses.items()
            for place, variable in settings.items()
            if variable in read and place not in own_settings
        ]
        if needs and tool.definition:
            other, name = needs[0]
            text = f"The MCP tool {tool.name}() reads `{name}`, which {other.name}() sets in memory"
            place = At(tool.module, tool.definition.node.lineno)
            yield Sighting(
                place, text, {"tool": _listed_name(program, tool)}, sure=False, subjects=[servers[tool]]
            )


def _is_http_middleware(body: Activation) -> bool:
    """Whether a function passes its ASGI arguments on, or hands a request to its own last argument."""
    if body.definition is None or not body.definition.is_async:
        return False
    names = [each.arg for each in body.definition.node.args.args]
    for call in (node for node in ast.walk(body.definition.node) if isinstance(node, ast.Call)):
        given = [getattr(each, "id", None) for each in call.args]
        if len(given) == 3 and given == names[-3:]:
            return True
        # FastMCP's own hooks have the same shape, and run with the tool.
        if [*given, getattr(call.func, "id", None)] == names[-2:] and not body.name.startswith(("on_", "__")):
            return True
    return False


@finder(facts.MCP_TOOL_READS_MIDDLEWARE_CONTEXTVAR, serves_crash)
def mcp_tool_reads_middleware_contextvar(program: Program) -> Iterator[Sighting]:
    variables = program.trace.calls_to("contextvars.ContextVar")
    setters = {
        call.receiver: call
        for call in (program.trace.calls("set") if variables else ())
        if isinstance(call.receiver, Call)
        and call.receiver in variables
        and any(_is_http_middleware(route[0].activation) for route in routes_to(call))
    }
    if not setters:
        return
    for tool, server in _tools(program):
        settings = [server, *_http_starts(program, server)]
        if any(call.kwargs.get("stateless_http", False) is not False for call in settings):
            continue
        for read in steps_under(tool.steps):
            variable = read.receiver if isinstance(read, Call) and read.name == "get" else None
            if isinstance(variable, Call) and variable in setters:
                text = (
                    f"The MCP tool {tool.name}() reads a ContextVar "
                    f"that HTTP middleware sets at {setters[variable].place}"
                )
                yield Sighting(
                    read, text, {"tool": _listed_name(program, tool)}, sure=False, subjects=[server]
                )


def _mount_was_asked(sighting: Sighting, scene: Scene) -> bool:
    prefix, is_loaded = sighting.details["prefix"], sighting.place.module in scene.modules
    if url := _URL_PATH.search(scene.crash.exception.message):
        return f"{url[1]}/".startswith(f"{prefix}/") and (is_loaded or bool(prefix))
    return is_loaded


@finder(facts.MCP_APP_MOUNTED_WITHOUT_LIFESPAN, _mount_was_asked)
def mcp_app_mounted_without_lifespan(program: Program) -> Iterator[Sighting]:
    for mount in program.trace.calls("mount", "Mount"):
        prefix, app = mount.argument(0, "path"), mount.argument(1, "app")
        if not (isinstance(prefix, str) and isinstance(app, Call) and app.is_from("mcp", "fastmcp")):
            continue
        has_sessions = (
            app.name in ("streamable_http_app", "http_app") and app.kwargs.get("transport") != "sse"
        )
        loaded = program.loaded_with(mount.module)
        if has_sessions and not any(each.has(pattern=_STARTS_SESSIONS.pattern) for each in loaded):
            is_sure = not any(each.has("session_manager") or each.has("lifespan_context") for each in loaded)
            text = "The MCP app is mounted here, and no code enters its lifespan or its session manager"
            yield Sighting(mount, text, {"prefix": prefix.rstrip("/")}, is_sure)


@finder(facts.MCP_SERVER_USES_BUNDLED_FASTMCP, serves_crash)
def mcp_server_uses_bundled_fastmcp(program: Program) -> Iterator[Sighting]:
    servers = [each for each in program.trace.calls_to("mcp.FastMCP") if not _http_starts(program, each)]
    starts = program.trace.calls("StdioServerParameters") if servers else []
    # A module that also names the new class picks one by the release.
    for server in [each for each in servers if "MCPServer" not in re.findall(r"\w+", each.module.text)]:
        own = [each for each in starts if _names_script(each, server)]
        is_same = bool(own) and all(path_of(each.kwargs.get("command")) == "sys.executable" for each in own)
        text = "The server is built on the FastMCP class of the mcp package"
        yield Sighting(
            server, text, {"interpreter": "same" if is_same else "unknown"}, False, subjects=[server]
        )


def _names_script(start: Call, server: Call) -> bool:
    given = start.argument(None, "args")
    texts = [each for each in ingredients(given, lambda _: True) if isinstance(each, str)]
    is_itself = start.module is server.module and "__file__" in start.module.segment(start.node)
    return is_itself or any(server.module.path.stem in re.split(r"[\\/. ]", text) for text in texts)
