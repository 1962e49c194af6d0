"""The static site of reports on GitHub issues. Needs none of the `server` extra."""

from .index import IssueReport, established
from .publishing import Site

__all__ = ["IssueReport", "Site", "established"]
