"""Runs that fail without raising. docs/silent-failures.md defines each kind.

`ledger`, `replies` and `failures` only reason, so the monitor uses them on spans too. The rest watches
live runs, for which each framework's integration opens a `Run` and its `Work`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .failures import SilentFailure

STALL_AFTER = 300.0


class Settings:
    deliver: Callable[[SilentFailure], None] | None = None
    """None while nobody listens, and then no run is watched."""
    stall_after: float | None = STALL_AFTER
