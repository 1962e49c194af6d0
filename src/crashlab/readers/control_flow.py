"""Exceptions that steer or stop a run. A tracer records each one that passes it as if it were an error."""

from crashlab.runtime.exceptions import CONTROL_FLOW

# The runtime knows these by their base class, which an event does not name.
_NAMES = {*CONTROL_FLOW, "GraphDrained", "NodeInterrupt", "ParentCommand"}


def names_control_flow(kind: str) -> bool:
    return kind.rpartition(".")[2] in _NAMES
