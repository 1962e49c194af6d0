"""The facts that this folder finds."""

from crashlab.model import FactType

RECORDED_STALL = FactType(
    "recording.stall",
    "recording",
    "A run made no progress. `on` is what the end of its chain of waits shows.",
    subject=str,
    on=("model", "network", "lock", "queue", "event", "sleep", "process", "future", "library", "unknown"),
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
RECORDED_BAD_REPLY_USED = FactType(
    "recording.bad-reply-used",
    "recording",
    "A run's result holds a reply that was cut off, refused or empty.",
    subject=str,
    flaw=("cut", "refused", "empty"),
    stop_reason=str,
    max_tokens=int,
)
