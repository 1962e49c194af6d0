"""The parts of GitHub's replies that crashlab uses."""

from typing import Any

from msgspec import Struct

COMMENT_MARKER = "<!-- crashlab:diagnosis v1 -->"


class User(Struct, frozen=True):
    login: str
    type: str = "User"


def author_of(post: "Issue | Comment") -> str | None:
    """None once the account is deleted: GitHub then gives no user, or the one that stands for all such."""
    return post.user.login if post.user and post.user.login != "ghost" else None


class Permissions(Struct, frozen=True):
    admin: bool = False
    maintain: bool = False
    push: bool = False
    triage: bool = False


class Repository(Struct, frozen=True):
    full_name: str
    id: int = 0
    # A repository that does not say is kept off the public site.
    private: bool = True
    archived: bool = False
    default_branch: str = "main"
    open_issues_count: int = 0
    """Pull requests included."""
    permissions: Permissions | None = None


class Issue(Struct, frozen=True):
    """An issue or a pull request."""

    number: int
    title: str
    html_url: str = ""
    repository_url: str = ""
    updated_at: str = ""
    state: str = "open"
    body: str | None = None
    user: User | None = None
    locked: bool = False
    comments: int | None = None
    pull_request: dict[str, Any] | None = None

    @property
    def repository(self) -> str | None:
        """Where the issue is now, which after a transfer is not where we asked for it."""
        return self.repository_url.partition("/repos/")[2] or None


class Comment(Struct, frozen=True):
    id: int
    html_url: str = ""
    body: str | None = None
    user: User | None = None

    @property
    def is_marked(self) -> bool:
        """Whether it claims to be crashlab's. Anyone can copy the marker: only the author proves it."""
        return (self.body or "").lstrip().startswith(COMMENT_MARKER)
