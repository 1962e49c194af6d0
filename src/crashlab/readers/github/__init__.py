"""GitHub's REST API, and the crashes in an issue. Not imported with `readers`: httpx is slow to load."""

from .client import GitHub
from .crashes import PostedCrash, crashes_in
from .resources import COMMENT_MARKER, Comment, Issue, Repository
from .transport import Clock, GitHubError, RateLimited

__all__ = [
    "COMMENT_MARKER",
    "Clock",
    "Comment",
    "GitHub",
    "GitHubError",
    "Issue",
    "PostedCrash",
    "RateLimited",
    "Repository",
    "crashes_in",
]
