"""Which functions are worth running when nothing is seen to call them.

Most of a project is ordinary code in which no fact can start. It is run only if relevant code calls it.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from .modules import Module
from .values import FunctionNode

# Calls at which a fact starts, and whose callers decide it: who passes the graph, how often a loop is made.
_CENTRAL = {
    b"interrupt",
    *(b"StateGraph", b"add_node", b"add_edge", b"add_sequence", b"add_conditional_edges", b"create_agent"),
    *(b"create_react_agent", b"create_deep_agent", b"invoke", b"ainvoke", b"stream", b"astream"),
    *(b"astream_events", b"asyncio.run", b"run_until_complete", b"enter_async_context", b"from_conn_string"),
}
# Calls at which a fact starts that is decided in the same function, or below it.
_LOCAL = {
    *(b"compile", b"Agent", b"run_sync", b"Runner.run", b"override", b"protect", b"setup"),
    *(
        b"get_state",
        b"aget_state",
        b"update_state",
        b"aupdate_state",
        b"batch",
        b"abatch",
    ),
    *(b"submit", b"ThreadPoolExecutor", b"run_in_executor", b"to_thread", b"Thread", b"Timer", b"gather"),
    *(b"create_task", b"as_completed", b"set_event_loop", b"get_event_loop", b"sqlite3.connect", b"FastAPI"),
    *(
        b"SqliteSaver",
        b"AsyncSqliteSaver",
        b"PostgresSaver",
        b"AsyncPostgresSaver",
        b"ToolMessage",
        b"create",
    ),
    *(
        b"ClientSession",
        b"stdio_client",
        b"from_mcp",
        b"MCPServerAdapter",
        b"MCPClient",
        b"session",
        b"parse",
    ),
    *(b"RemoveMessage", b"with_structured_output", b"AsyncClient", b"AsyncOpenAI", b"AsyncAnthropic"),
} | _CENTRAL
_CALLER_LEVELS = 3
_WORDS = bytes(code if code > 127 or chr(code).isalnum() or chr(code) in "_(." else 32 for code in range(256))


class Relevance:
    def __init__(self, modules: Sequence[Module]) -> None:
        self._modules = modules
        self._called: dict[FunctionNode, set[bytes]] = {}

    @cached_property
    def _wanted(self) -> set[bytes]:
        """The library calls, and the names of the project's functions that lead to the central ones."""
        callers: dict[bytes, set[bytes]] = defaultdict(set)
        aliases: list[tuple[bytes, bytes]] = []
        for module in self._modules:
            for name, node in _functions(module.tree.body, None):
                for called in self._names_called(module, node):
                    callers[called].add(name.encode())
            aliases += _aliases(module)
        wanted = set(_LOCAL)
        fresh = set(_CENTRAL)
        for _ in range(_CALLER_LEVELS):
            fresh |= {alias for name, alias in aliases if name in fresh}
            wanted |= fresh
            fresh = {caller for name in fresh for caller in callers[name]} - wanted
        wanted |= fresh
        return wanted | {alias for name, alias in aliases if name in wanted}

    def matters(self, module: Module, node: FunctionNode) -> bool:
        called = self._names_called(module, node)
        is_setter = b"set" in called and any(each.has_context_vars for each in (module, *module.imports))
        return is_setter or not called.isdisjoint(_LOCAL) or not called.isdisjoint(self._wanted)

    def _names_called(self, module: Module, node: FunctionNode) -> set[bytes]:
        """Each call's dotted name and its last part. Splitting text is far faster than walking a tree."""
        if node not in self._called:
            body = node if isinstance(node, ast.Lambda) else node.body[0]
            text = "\n".join(module.lines[body.lineno - 1 : node.end_lineno]).encode(errors="replace")
            words = set(text.translate(_WORDS).replace(b"(", b"( ").split())
            paths = [word[:-1] for word in words if word.endswith(b"(")]
            self._called[node] = {*paths, *[path.rpartition(b".")[2] for path in paths]}
        return self._called[node]


def _functions(body: list[ast.stmt], cls: str | None) -> Iterator[tuple[str, FunctionNode]]:
    for statement in body:
        if isinstance(statement, ast.ClassDef):
            yield from _functions(statement.body, statement.name)
        elif isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef)):
            yield cls if cls and statement.name == "__init__" else statement.name, statement


def _aliases(module: Module) -> Iterator[tuple[bytes, bytes]]:
    for statement in module.tree.body:
        if isinstance(statement, ast.ImportFrom):
            for alias in statement.names:
                local = (alias.asname or alias.name).encode()
                yield from [(alias.name.encode(), local)] if alias.asname else []
                yield from (
                    [(b"asyncio.run", local)] if (statement.module, alias.name) == ("asyncio", "run") else []
                )
        elif isinstance(statement, ast.Import):
            for alias in statement.names:
                for name in ("run", "connect") if alias.asname else ():
                    yield f"{alias.name}.{name}".encode(), f"{alias.asname}.{name}".encode()
