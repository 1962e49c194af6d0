"""The facts that this folder finds."""

from crashlab.model import FactType

CALLED_LIKE_A_NODE = FactType(
    "stack.called-like-a-node",
    "traceback",
    "A function of the user's is the program's entry, or is handed a state or a tool's input.",
)
RUN_CONFIG_READ_IN_THREAD = FactType(
    "source.run-config-read-in-thread",
    "source",
    "`interrupt()`, `get_config()`, `get_stream_writer()`, `get_store()` or `get_runtime()` is reached "
    "through a thread or executor that does not carry the context.",
    function=str,
    node=str,
)
ASYNC_RUN_NEEDS_CONFIG = FactType(
    "source.async-run-needs-config",
    "source",
    "A node or middleware reads the run config in a graph that runs asynchronously, and "
    "`crashlab.protect()` is not called.",
)
NODE_CALLED_OUTSIDE_GRAPH = FactType(
    "source.node-called-outside-graph",
    "source",
    "A node that reads the run config is called as a plain function.",
    function=str,
)
RUN_CONFIG_READ_AFTER_RUN = FactType(
    "source.run-config-read-after-run",
    "source",
    "A generator, coroutine or callback that reads the run config is made in a node or tool, and the stack "
    "shows it run from elsewhere. `function` is the one that was put off. Crash only.",
    function=str,
    maker=str,
    what=("generator", "async generator", "coroutine", "callback"),
)
BLOCKING_CALL_IN_ASYNC_NODE = FactType(
    "source.blocking-call-in-async-node",
    "source",
    "An async node or tool reaches `time.sleep`, a synchronous HTTP or model call, a subprocess or `input`.",
    call=str,
    node=str,
)
INTERRUPT_SWALLOWED = FactType(
    "source.interrupt-swallowed",
    "source",
    "A handler or `suppress` between `interrupt()` and the graph catches it and does not re-raise.",
    catcher=str,
)
SIDE_EFFECT_BEFORE_INTERRUPT = FactType(
    "source.side-effect-before-interrupt",
    "source",
    "A POST or PATCH, an `INSERT`, a mail or message, a command, or an append to a file or global list "
    "comes before `interrupt()`, outside a `@task`.",
    function=str,
    effect=str,
)
INTERRUPT_WITHOUT_CHECKPOINTER = FactType(
    "source.interrupt-without-checkpointer",
    "source",
    "An outermost graph can pause and has no checkpointer. LangGraph's server brings its own.",
)
RESUME_ON_NEW_SAVER = FactType(
    "source.resume-on-new-saver",
    "source",
    "`Command(resume=...)` goes to an in-memory saver on which no run was started.",
    saver=str,
)
PAUSED_TOOL_CALL_NEVER_RESUMED = FactType(
    "source.paused-tool-call-never-resumed",
    "source",
    "A graph can pause between a tool call and its result, and every run of it is given new input. Crash "
    "only.",
)
IN_MEMORY_SAVER_IN_SERVER = FactType(
    "source.in-memory-saver-in-server",
    "source",
    "A web handler or start-up hook uses a graph whose only saver is in memory. If several lead to the "
    "graph, `handler` is the first by name, and may be one that only shares a dispatcher with its user.",
    saver=str,
    handler=str,
)
STREAMED_UPDATE_READ = FactType(
    "source.streamed-update-read",
    "source",
    "The failing line reads a value of an item of the `updates` stream. Crash only.",
)
PARALLEL_WRITES = FactType(
    "source.parallel-writes",
    "source",
    "Nodes of one step write a key with no reducer. Crash only, if they meet only through later routers, "
    "are tool calls, or the reducer is only misplaced.",
    key=str,
    writers=str,
)
SUBGRAPHS_WRITE_BACK = FactType(
    "source.subgraphs-write-back",
    "source",
    "Subgraphs of one step both return a key that neither changes. Crash only, unless the input is seen to "
    "hold it.",
    key=str,
)
SUBGRAPH_REPEATS_ADDED_KEY = FactType(
    "source.subgraph-repeats-added-key",
    "source",
    "A subgraph returns the whole of a key that the parent merges with `operator.add`. Crash only, unless "
    "the input is seen to hold it.",
    key=str,
    node=str,
)
MESSAGES_REMOVED_ONLY_IN_SUBGRAPH = FactType(
    "source.messages-removed-only-in-subgraph",
    "source",
    "A subgraph removes or summarises messages that its parent merges with `add_messages`, and the parent "
    "removes none. Crash only, outside that subgraph.",
    key=str,
    node=str,
)
GOTO_BESIDE_STATIC_EDGE = FactType(
    "source.goto-beside-static-edge",
    "source",
    "A node can `goto` one node while a static edge leads to another.",
    router=str,
)
UNDECLARED_KEY = FactType(
    "source.undeclared-key",
    "source",
    "A node returns a key that no schema of the graph has, or the input holds one that a node reads. Crash "
    "only, if the node's own router names no schema and reads it.",
    key=str,
    writer=str,
)
NODE_RETURNS_COROUTINE = FactType(
    "source.node-returns-coroutine",
    "source",
    "A node that is not `async` returns the call of an `async def`.",
    node=str,
)
KEY_READ_BEFORE_WRITE = FactType(
    "source.key-read-before-write",
    "source",
    "A node indexes a declared key that no earlier node on some path writes. Crash only, unless no path "
    "writes it and every input is seen to lack it.",
    key=str,
    node=str,
)
MESSAGES_KEY_WITHOUT_REDUCER = FactType(
    "source.messages-key-without-reducer",
    "source",
    "A `ToolNode` writes to a key with no reducer.",
    key=str,
)
STATE_ASSIGNMENT_NOT_RETURNED = FactType(
    "source.state-assignment-not-returned",
    "source",
    "A node or router assigns a key of its argument and does not return it. Crash only, if the node goes on"
    " to use the value.",
    key=str,
    function=str,
)
STATE_MUTATED_IN_PLACE = FactType(
    "source.state-mutated-in-place",
    "source",
    "A reducer or node changes a state value in place, in a graph that is given a checkpointer, at "
    "`compile()` or later, or that `langgraph.json` leads to. A Pydantic state's lists, dicts and sets are "
    "copies, as deep as their types go, and do not count. `checkpoint` is `unread` for a node's change if "
    "the saver is in memory and no code goes back to a checkpoint.",
    channel=str,
    checkpoint=("read", "unread"),
    change=("size", "content"),
)
UNSAVED_STATE_MUTATED_IN_PLACE = FactType(
    "source.unsaved-state-mutated-in-place",
    "source",
    "A reducer or node changes a state value in place, in a graph that is not seen to get a checkpointer. "
    "Crash only, for a key with no reducer.",
    channel=str,
    change=("size", "content"),
)
UNSERIALIZABLE_STATE_VALUE = FactType(
    "source.unserializable-state-value",
    "source",
    "A lock, connection, client, function or instance of a plain class is written to a saved state, or is a"
    " tool's artifact.",
    kind=str,
    key=str,
)
SAVER_ESCAPES_WITH_BLOCK = FactType(
    "source.saver-escapes-with-block",
    "source",
    "A graph outlives the `with` block of its saver or connection.",
    saver=str,
)
SAVER_NEVER_ENTERED = FactType(
    "source.saver-never-entered",
    "source",
    "The result of `from_conn_string()` is used as the saver.",
    saver=str,
)
CHECKPOINTS_IN_USE = FactType(
    "source.checkpoints-in-use",
    "source",
    "The code names a checkpointer or imports a saver, or `langgraph.json` serves one of its graphs. "
    "`store` is `memory` if no other saver is seen.",
    store=("memory", "outside"),
)
CHECKPOINTS_HOLD_INPUT = FactType(
    "source.checkpoints-hold-input",
    "source",
    "Checkpoints are in use. `input` is `structured` if they are stored, "
    "and a request can put a dict into a run.",
    input=("structured", "unknown"),
)
SAVER_NEVER_SET_UP = FactType(
    "source.saver-never-set-up",
    "source",
    "No code calls `setup()` for a PostgreSQL saver.",
    saver=str,
)
SYNC_SAVER_IN_ASYNC_RUN = FactType(
    "source.sync-saver-in-async-run",
    "source",
    "An async method is called on a graph with a synchronous saver.",
    saver=str,
)
ASYNC_SAVER_IN_SYNC_CALL = FactType(
    "source.async-saver-in-sync-call",
    "source",
    "A coroutine calls a synchronous method on a graph with an async saver.",
    saver=str,
    method=str,
)
SYNC_CONNECTION_IN_ASYNC_SAVER = FactType(
    "source.sync-connection-in-async-saver",
    "source",
    "An async saver is given a synchronous connection.",
    saver=str,
)
THREAD_ID_MISSING = FactType(
    "source.thread-id-missing",
    "source",
    "A graph with a checkpointer is run with a config that is known to have no `thread_id`.",
)
RUN_CONTEXT_NOT_PASSED = FactType(
    "source.run-context-not-passed",
    "source",
    "A graph is run with no `context`. Crash only, unless it declares one and its nodes read it unguarded.",
)
KEY_OUTSIDE_INPUT_SCHEMA = FactType(
    "source.key-outside-input-schema",
    "source",
    "A node or router indexes a key of the state that its own annotation or `input_schema` lacks. Crash "
    "only.",
    key=str,
    reader=str,
    schema=str,
)
SEND_PAYLOAD_LACKS_KEY = FactType(
    "source.send-payload-lacks-key",
    "source",
    "A node that only `Send` starts indexes a key that a payload lacks. Crash only.",
    key=str,
    node=str,
)
REDUCER_NOT_LAST = FactType(
    "source.reducer-not-last",
    "source",
    "A `Field` or a string follows the reducer in `Annotated`. Crash only, unless nodes of one step write "
    "the key.",
    key=str,
)
INJECTED_STATE_REQUIRES_UNWRITTEN_KEY = FactType(
    "source.injected-state-requires-unwritten-key",
    "source",
    "A tool takes `InjectedState` as a class with a required key that no input or node is seen to write. "
    "Crash only.",
    key=str,
    tool=str,
)
CYCLE_WITHOUT_EXIT = FactType(
    "source.cycle-without-exit",
    "source",
    "A cycle is closed by static edges, has no edge out, or is left only on keys that none of its nodes "
    "writes. One that pauses for a human does not count.",
    cycle=str,
)
HOOKS_USE_UP_STEPS = FactType(
    "source.hooks-use-up-steps",
    "source",
    "Two or more `before_model` or `after_model` hooks leave the recursion limit fewer than ten turns. "
    "Crash only.",
    steps=int,
)
STRUCTURED_RESPONSE_RETRIED = FactType(
    "source.structured-response-retried",
    "source",
    "An agent has a `ToolStrategy` that handles errors, or a bare `response_format` and no tools. Crash "
    "only.",
)
STREAMED_UPDATE_CAN_BE_NONE = FactType(
    "source.streamed-update-can-be-none",
    "source",
    "The failing line reads a node's update in a loop over `stream()`, and a node or hook can return none. "
    "Crash only.",
)
AGENT_IS_PREBUILT = FactType(
    "source.agent-is-prebuilt",
    "source",
    "Every graph that ran was wired by a library, as by `create_agent()`. Not a fault.",
)
JOIN_RUNS_EARLY = FactType(
    "source.join-runs-early",
    "source",
    "Separate edges join branches of unequal length, and the joining node reads a key of the longer one.",
    key=str,
    node=str,
)
EMPTY_LIST_SENT_TO_ADDING_REDUCER = FactType(
    "source.empty-list-sent-to-adding-reducer",
    "source",
    "A node of a cycle returns `[]` for a key that `operator.add` merges, the cycle fills and its router "
    "reads. Crash only.",
    key=str,
    writer=str,
)
RECURSION_LIMIT_MISPLACED = FactType(
    "source.recursion-limit-misplaced",
    "source",
    "`recursion_limit` is under `configurable`, in the input or a keyword of the run, and a lower limit was"
    " reached. Crash only.",
    place=str,
    wanted=int,
)
GRAPH_RUNS_TOOLS = FactType(
    "source.graph-runs-tools",
    "source",
    "A graph is a prebuilt agent, has a `ToolNode`, or has a node that reads `tool_calls`. Not a fault.",
)
PARENT_HANDOFF_WITHOUT_CALL = FactType(
    "source.parent-handoff-without-call",
    "source",
    "`Command(graph=Command.PARENT)` passes on a tool result alone.",
)
HANDOFF_AMONG_OTHER_TOOLS = FactType(
    "source.handoff-among-other-tools",
    "source",
    "An agent or `ToolNode` has a handoff among several tools, and nothing turns parallel tool calls off. "
    "Crash only.",
)
HOOK_ADDS_MESSAGE_BEFORE_TOOLS = FactType(
    "source.hook-adds-message-before-tools",
    "source",
    "An `after_model` hook returns a user or system message, and does not jump. Crash only.",
)
SUPERVISOR_KEEPS_LAST_MESSAGE = FactType(
    "source.supervisor-keeps-last-message",
    "source",
    "`create_supervisor()` keeps only the last message of a worker that has a `return_direct` tool. Crash "
    "only.",
)
SAVED_RUN_CAN_BE_CANCELLED = FactType(
    "source.saved-run-can-be-cancelled",
    "source",
    "A graph with a checkpointer runs under a time limit, or in a task that the app cancels. Crash only.",
)
TRANSCRIPT_RESENT_TO_THREAD = FactType(
    "source.transcript-resent-to-thread",
    "source",
    "A saved thread is given a list to which the app adds the model's replies without ids. Crash only.",
)
UNBOUNDED_SEND = FactType(
    "source.unbounded-send",
    "source",
    "`Send` starts a node that calls a model for each item of a list of unknown size, or of more than 20, "
    "and nothing sets `max_concurrency`.",
    node=str,
)
RECORDED_RUN_CONFIG_LOST_IN_THREAD = FactType(
    "recording.run-config-lost-in-thread",
    "recording",
    "The run config was set at a handoff to a thread, and not beyond it.",
    node=str,
)
RECORDED_RUN_CONFIG_NEVER_SET_IN_ASYNC_NODE = FactType(
    "recording.run-config-never-set-in-async-node",
    "recording",
    "The node was awaited on Python 3.10.",
    node=str,
)
RECORDED_NO_GRAPH_RUN_ACTIVE = FactType(
    "recording.no-graph-run-active",
    "recording",
    "No graph run led to the call that needed the config, and it is in no generator, coroutine or closure "
    "that an earlier run may have made.",
)
RECORDED_PARALLEL_WRITES = FactType(
    "recording.parallel-writes",
    "recording",
    "Several tasks of the failing step wrote the key.",
    key=str,
    writers=str,
)
RECORDED_GOTO_BESIDE_STATIC_EDGE = FactType(
    "recording.goto-beside-static-edge",
    "recording",
    "One writer was reached by a goto, and the others by static edges of the same node.",
    router=str,
    key=str,
    writers=str,
)
RECORDED_WRITE_DROPPED = FactType(
    "recording.write-dropped",
    "recording",
    "A node or the input returned a key that the state does not declare.",
    key=str,
    writer=str,
)
RECORDED_INTERRUPT_SWALLOWED = FactType(
    "recording.interrupt-swallowed",
    "recording",
    "A node went on after `interrupt()` raised, and the missing key is one that has no value yet.",
    catcher=str,
    node=str,
)
RECORDED_RESUMED_WITHOUT_CHECKPOINT = FactType(
    "recording.resumed-without-checkpoint",
    "recording",
    "The failing run was resumed on a saver that held nothing for its thread.",
    saver=str,
)
RECORDED_LOOP_APPROACHES_EXIT = FactType(
    "recording.loop-approaches-exit",
    "recording",
    "The router exits on the present trend, or reads a collection that shrinks in every lap; or the graph "
    "has no cycle.",
    router=str,
    key=str,
    steps=int,
)
RECORDED_LOOP_STUCK = FactType(
    "recording.loop-stuck",
    "recording",
    "The whole state repeats; or static edges close the loop; or the router narrowly misses a wording, "
    "steps over its bound, or waits for a number that nothing writes.",
    router=str,
    key=str,
)
RECORDED_STRUCTURED_RESPONSE_RETRIED = FactType(
    "recording.structured-response-retried",
    "recording",
    "`create_agent()` went from the model straight back to it in every lap, for want of a valid structured "
    "response.",
)
RECORDED_STATE_CHANGED_BEFORE_SAVE = FactType(
    "recording.state-changed-before-save",
    "recording",
    "A wrong checkpoint was stored, and the failing code read it back or the serializer failed on it.",
    channel=str,
    node=str,
    effect=("serializer", "read"),
)
RECORDED_INTERRUPT_CAUGHT = FactType(
    "recording.interrupt-caught",
    "recording",
    "A pause was swallowed, with no tie to this crash.",
    catcher=str,
    node=str,
)
RECORDED_WRONG_CHECKPOINT_STORED = FactType(
    "recording.wrong-checkpoint-stored",
    "recording",
    "A wrong checkpoint was stored, with no tie to this crash.",
    channel=str,
    node=str,
)
RECORDED_WORK_LIST_SHRINKS = FactType(
    "recording.work-list-shrinks",
    "recording",
    "In an undecided loop, a collection shrinks in every lap.",
    key=str,
)
RECORDED_ROUTER_INPUT_CONSTANT = FactType(
    "recording.router-input-constant",
    "recording",
    "In an undecided loop, what the router reads does not change.",
    router=str,
)
RECORDED_HOOKS_USE_UP_STEPS = FactType(
    "recording.hooks-use-up-steps",
    "recording",
    "In an undecided loop, two or more middleware hooks leave the limit fewer than ten turns.",
    steps=int,
)
RECORDED_RUN_CONFIG_LOST_IN_TASK = FactType(
    "recording.run-config-lost-in-task",
    "recording",
    "A task was given a context without the run config.",
    node=str,
)
RECORDED_STEPS = FactType(
    "recording.steps",
    "recording",
    "The run has steps to show.",
)
RECORDED_LOOP = FactType(
    "recording.loop",
    "recording",
    "In an undecided loop, the run went round a cycle.",
)
RECORDED_STATE_VALUE = FactType(
    "recording.state-value",
    "recording",
    "With `values` on, a key of the state had a value.",
    key=str,
)
RECORDED_NODE_NEVER_RAN = FactType(
    "recording.node-never-ran",
    "recording",
    "A node's function has not run in this process, and no checkpoint brought its writes.",
    node=str,
    last_line=int,
)
STATE_MODIFIER_GIVEN = FactType(
    "source.state-modifier-given", "source", "LangGraph's `create_react_agent()` is given `state_modifier`."
)
