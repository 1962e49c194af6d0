"""Watching GitHub issues: reading, publishing and commenting. Needs none of the `server` extra."""

from .outcome import CommentWritten, IssueRead, Outcome
from .watcher import Watcher, WatchSettings
from .webhook import Delivery, read_delivery, verify_signature

__all__ = [
    "CommentWritten",
    "Delivery",
    "IssueRead",
    "Outcome",
    "WatchSettings",
    "Watcher",
    "read_delivery",
    "verify_signature",
]
