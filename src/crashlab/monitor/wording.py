"""What alerts and pages call each kind of failure and of alert."""

from crashlab.model import Kind

FAILURES: dict[Kind, str] = {
    "crash": "crash",
    "stall": "stall",
    "loop": "loop",
    "tool-errors": "failing tool",
    "truncated": "unusable reply",
    "wrong-state": "wrong state",
}
_ALERTS = {
    "regression": "Regression",
    "spike": "Spike",
    "proven": "Cause proven",
    "heartbeat": "Missed heartbeat",
}


def alert_name(kind: str, failure: Kind | None = None) -> str:
    return f"New {FAILURES[failure or 'crash']}" if kind == "new" else _ALERTS[kind]
