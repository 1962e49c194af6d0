"""Facts from a project's source. It is parsed and interpreted, and never imported or run."""

from .python_files import matches
from .source import Source, read_source

__all__ = ["Source", "matches", "read_source"]
