"""The facts that this folder finds."""

from crashlab.model import FactType

CONTEXT_ENTERED_IN_CHILD_TASK = FactType(
    "source.context-entered-in-child-task",
    "source",
    "An MCP client or task group is entered in a task that ends without leaving it.",
)
EXCEPT_MISSES_GROUP = FactType(
    "source.except-misses-group",
    "source",
    "A plain `except` stands outside an MCP client or task group, which wraps the error. Crash only, unless"
    " the project raises it there.",
    exception=str,
)
MCP_TOOLS_ESCAPE_WITH_BLOCK = FactType(
    "source.mcp-tools-escape-with-block",
    "source",
    "Tools or a session are used after the `with` block of their connection.",
)
MCP_SERVER_STARTED_WITHOUT_ENV = FactType(
    "source.mcp-server-started-without-env",
    "source",
    "A stdio server gets no `env`, or one without the missing variable. Crash only.",
)
MCP_HTTP_CLIENT_WITHOUT_TIMEOUT = FactType(
    "source.mcp-http-client-without-timeout",
    "source",
    "`streamable_http_client()` is given an `httpx.AsyncClient` with no `timeout`. Crash only.",
)
MCP_TOOL_CHILD_INHERITS_STDIN = FactType(
    "source.mcp-tool-child-inherits-stdin",
    "source",
    "A tool of a server that is not seen to use HTTP starts a process with no `stdin` or `input`. Crash "
    "only.",
    tool=str,
)
MCP_TOOL_READS_MIDDLEWARE_CONTEXTVAR = FactType(
    "source.mcp-tool-reads-middleware-contextvar",
    "source",
    "A tool reads a ContextVar that HTTP middleware sets, and its server is not stateless. Crash only.",
    tool=str,
)
MCP_TOOL_NEEDS_EARLIER_CALL = FactType(
    "source.mcp-tool-needs-earlier-call",
    "source",
    "A tool of a server that is not seen to use HTTP reads a variable that another tool sets. Crash only.",
    tool=str,
)
MCP_APP_MOUNTED_WITHOUT_LIFESPAN = FactType(
    "source.mcp-app-mounted-without-lifespan",
    "source",
    "A streamable HTTP app is mounted, and no code uses its lifespan or `session_manager.run()`.",
    prefix=str,
)
MCP_SERVER_USES_BUNDLED_FASTMCP = FactType(
    "source.mcp-server-uses-bundled-fastmcp",
    "source",
    "A server that is not seen to use HTTP is built on the `FastMCP` of the mcp package. `interpreter` is "
    "`same` if it is started with `sys.executable`. Crash only.",
    interpreter=("same", "unknown"),
)
MCP_SESSION_NEVER_ENTERED = FactType(
    "source.mcp-session-never-entered",
    "source",
    "A `ClientSession` is not entered by `async with`, an exit stack or `__aenter__()`. Crash only, unless "
    "the function that makes it also uses it.",
)
MCP_SESSION_NEVER_INITIALIZED = FactType(
    "source.mcp-session-never-initialized",
    "source",
    "Nothing calls `initialize()`, `discover()` or `adopt()` on a `ClientSession`. Crash only, unless it "
    "is seen to send a request.",
)
MCP_TOOLS_OPEN_SESSION_PER_CALL = FactType(
    "source.mcp-tools-open-session-per-call",
    "source",
    "Tools come from `MultiServerMCPClient.get_tools()`. Crash only.",
)
MCP_RESOURCE_PARAMETERS_DIFFER = FactType(
    "source.mcp-resource-parameters-differ",
    "source",
    "The variables of a resource's URI are not the parameters of its function.",
    function=str,
)
MCP_REGISTRATION_LOST = FactType(
    "source.mcp-registration-lost",
    "source",
    "A function is registered below the server's `run()`, or a low-level handler is registered again.",
    cause=("after-run", "replaced"),
)
MCP_TOOL_PRINTS_TO_STDOUT = FactType(
    "source.mcp-tool-prints-to-stdout",
    "source",
    "A server that is started on stdio reaches `print()`, in a handler or just before it starts. `api` is "
    "`mcp-1` if only that release can run the server.",
    server=str,
    api=("mcp-1", "any"),
)
MCP_SERVER_KEYWORD_UNKNOWN = FactType(
    "source.mcp-server-keyword-unknown",
    "source",
    "The `FastMCP` of the mcp package is given `description` or `version`, or that of fastmcp a setting "
    "which 3.0 dropped.",
    name=str,
    server=str,
    package=("mcp", "fastmcp"),
)
