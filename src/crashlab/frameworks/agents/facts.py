"""The facts that this folder finds."""

from crashlab.model import FactType

RECORDED_STALL = FactType(
    "recording.stall",
    "recording",
    "A run made no progress. `on` is what the end of its chain of waits shows.",
    subject=str,
    on=("model", "network", "lock", "queue", "event", "sleep", "process", "future", "library", "unknown"),
    span=("ended", "open"),
    library=str,
    blocks_loop=("yes", "no"),
)
RECORDED_REPEATS = FactType(
    "recording.same-call-repeated",
    "recording",
    "A tool or a node gave the same result again and again, with nothing new in between.",
    subject=str,
    sign=("forced", "same-request", "empty-result", "same-state", "none"),
)
RECORDED_TOOL_KEEPS_FAILING = FactType(
    "recording.tool-keeps-failing",
    "recording",
    "A tool failed in every one of its last turns or runs, and the run went on. `error` is the type.",
    subject=str,
    error=str,
    raised_in=("app", "elsewhere"),
)
RECORDED_PAUSE_LOST = FactType(
    "recording.pause-lost",
    "recording",
    "A tool's pause never reached a person: a broad `except` caught it, or nothing read the run's approvals.",
    subject=str,
    how=("swallowed", "unread"),
)
RECORDED_BAD_REPLY_USED = FactType(
    "recording.bad-reply-used",
    "recording",
    "A run's result holds a reply that was cut off, refused or empty.",
    subject=str,
    flaw=("cut", "refused", "empty"),
    stop_reason=str,
    max_tokens=int,
)
TOOLS_SHARE_NAME = FactType(
    "source.tools-share-name",
    "source",
    "Two tools or handoffs of one agent or MCP server get the same name.",
    tool=str,
)
TOOL_NAME_INVALID = FactType(
    "source.tool-name-invalid",
    "source",
    "The name of a tool or a handoff has a character or a length that no provider takes.",
    field=str,
)
TOOL_DECORATOR_ON_METHOD = FactType(
    "source.tool-decorator-on-method",
    "source",
    "A tool decorator is on a method that takes `self`.",
    tool=str,
)
TOOL_OBJECT_CALLED = FactType(
    "source.tool-object-called",
    "source",
    "A function that the Agents SDK or CrewAI has made a tool object is called by its name.",
    tool=str,
)
TOOL_CONTEXT_MISDECLARED = FactType(
    "source.tool-context-misdeclared",
    "source",
    "A tool's context parameter is not first, or does not fit the way in which the tool is registered.",
    tool=str,
)
TYPE_WITHOUT_SCHEMA = FactType(
    "source.type-without-schema",
    "source",
    "A tool's parameter or an output type is a plain class, a data frame, a connection or an HTTP client.",
    kind=str,
)
DECORATOR_NOT_CALLED = FactType(
    "source.decorator-not-called",
    "source",
    "A decorator of an MCP server or a CrewAI flow that needs parentheses has none.",
    decorator=str,
)
RUN_WITHOUT_CONTEXT = FactType(
    "source.run-without-context",
    "source",
    "A run is given no `deps` or `context`, and a tool or hook of its agents looks into that with no test.",
    function=str,
)
RUN_CONTEXT_LACKS_ATTRIBUTE = FactType(
    "source.run-context-lacks-attribute",
    "source",
    "A run's `deps` or `context` lacks an attribute that a tool or hook of its agents reads.",
    function=str,
    name=str,
)
COROUTINE_NOT_AWAITED = FactType(
    "source.coroutine-not-awaited",
    "source",
    "The coroutine of an agent's run, an MCP call or the project's own function is dropped, or used like "
    "its result. `use` is `server` if it would start a server.",
    call=str,
    use=("read", "dropped", "server"),
)
PLAIN_RESULT_AWAITED = FactType(
    "source.plain-result-awaited",
    "source",
    "A synchronous or streaming run of an agent, a crew or a server is awaited.",
)
BLOCKING_RUN_IN_EVENT_LOOP = FactType(
    "source.blocking-run-in-event-loop",
    "source",
    "`asyncio.run()`, `run_sync()` or an MCP server's `run()` is reached from a coroutine, a notebook's "
    "cell or a plain tool, with no thread, no test for a loop and no nest_asyncio. `package` is that of a "
    "tool which only older releases call on the loop.",
    function=str,
    at=str,
    package=("any", "fastmcp", "openai-agents"),
)
BLOCKING_CALL_IN_TOOL = FactType(
    "source.blocking-call-in-tool",
    "source",
    "An async tool of an agent or MCP server, or a plain tool of an mcp 1 server on HTTP, reaches a call "
    "that blocks, or itself uses a file. Or an async web handler reaches a crew's `kickoff()`.",
    call=str,
    node=str,
    role=("tool", "handler"),
)
