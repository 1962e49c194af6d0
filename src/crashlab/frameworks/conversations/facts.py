"""The facts that this folder finds."""

from crashlab.model import FactType

HISTORY_CUT_BLINDLY = FactType(
    "source.history-cut-blindly",
    "source",
    "Messages are sliced, removed or trimmed by count, with no look at their kind. Crash only, where no "
    "tools are seen or only the text of replies is kept.",
)
ONLY_ONE_TOOL_CALL_ANSWERED = FactType(
    "source.only-one-tool-call-answered",
    "source",
    "A tool loop keys a reply's blocks by type, or breaks after one. Crash only, for an index or `next()`.",
)
TURNS_SHARE_HISTORY = FactType(
    "source.turns-share-history",
    "source",
    "An async tool loop runs in several tasks or requests, and adds to a module-level history with no lock."
    " Crash only.",
    function=str,
)
TOOL_RETURNS_BASE64_TEXT = FactType(
    "source.tool-returns-base64-text",
    "source",
    "A tool returns a string made from base64. Crash only.",
    tool=str,
)
TEXT_BEFORE_TOOL_RESULT = FactType(
    "source.text-before-tool-result",
    "source",
    "A user message has a text block ahead of its `tool_result` blocks. Crash only.",
)
RECORDED_TOOL_ERROR_SWALLOWED_REPEATEDLY = FactType(
    "recording.tool-error-swallowed-repeatedly",
    "recording",
    "The run's last calls of a tool all failed with one swallowed error. `missing` is the required field "
    "that its validation missed, if any.",
    tool=str,
    swallowed=str,
    missing=str,
)
RECORDED_OPEN_CALL_AFTER_TOOL_ERROR = FactType(
    "recording.open-call-after-tool-error",
    "recording",
    "The call without a result is one whose tool, or whose turn, raised.",
    tool=str,
    swallowed=str,
)
RECORDED_OPEN_CALL_AFTER_CANCEL = FactType(
    "recording.open-call-after-cancel",
    "recording",
    "The call without a result belongs to a run that was cancelled, and nothing in it failed.",
    tool=str,
)
RECORDED_OPEN_CALL_WAS_INVALID = FactType(
    "recording.open-call-was-invalid",
    "recording",
    "The call without a result has arguments that are not JSON.",
    tool=str,
)
RECORDED_MESSAGE_BETWEEN_CALL_AND_RESULT = FactType(
    "recording.message-between-call-and-result",
    "recording",
    "A call has its result, but a user or system message stands between the two.",
    tool=str,
    role=str,
)
RECORDED_TOOL_ERROR_SWALLOWED = FactType(
    "recording.tool-error-swallowed",
    "recording",
    "A tool failed, and the run went on.",
    tool=str,
    swallowed=str,
)
RECORDED_OPEN_CALL_IN_UNFINISHED_STEP = FactType(
    "recording.open-call-in-unfinished-step",
    "recording",
    "The call's tool was started, and its step never ended: the run was cancelled, or is still going.",
    tool=str,
)
RECORDED_OPEN_CALL = FactType(
    "recording.open-call",
    "recording",
    "A call in the history has no result, for another reason.",
    tool=str,
    partly=("yes", "no"),
)
RECORDED_TOOL_RESULT_WITHOUT_CALL = FactType(
    "recording.tool-result-without-call",
    "recording",
    "A result in the history answers no call.",
    position=int,
)
RECORDED_TOOL_RESULT_IS_BASE64 = FactType(
    "recording.tool-result-is-base64",
    "recording",
    "Most of the request is base64 text from a tool.",
    tool=str,
)
RECORDED_TOOL_CHOICE_FORCED = FactType(
    "recording.tool-choice-forced",
    "recording",
    "Each of the run's last requests forced a tool call.",
)
RECORDED_HISTORY = FactType(
    "recording.history",
    "recording",
    "A model was sent a history.",
)
