"""A project's source, in a folder or a git repository. It is only ever read."""

from .excerpts import excerpts
from .location import Location
from .snapshots import Snapshot, check, forget_mirrors, snapshot, version_now

__all__ = ["Location", "Snapshot", "check", "excerpts", "forget_mirrors", "snapshot", "version_now"]
