"""Deciding whether to comment, and keeping it to one comment whatever was interrupted or lost."""

import os
from collections.abc import Callable
from functools import cached_property

from crashlab.model import counted
from crashlab.readers.github import Comment, GitHub, GitHubError, RateLimited, Repository

from .comment_text import cause_comment, withdrawal_comment
from .outcome import CommentWritten, Outcome
from .polling import Poller
from .state import IssueRecord, WatchState

_ACTIONS_LOGIN = "github-actions[bot]"
_ATTEMPTS = 3
_HOUR = 3600
# GitHub allows an account 500 an hour, and counts what it writes on the website too.
_WRITES_AN_HOUR = 400
_MOST_COMMENTS_ON_AN_ISSUE = 2500


class Commenter:
    """Writes the comments of one pass. It asks GitHub nothing unless a comment is due."""

    def __init__(self, github: GitHub, state: WatchState, outcome: Outcome, *, dry_run: bool) -> None:
        self._github = github
        self._state = state
        self._outcome = outcome
        self._dry_run = dry_run

    def comment_on(self, poller: Poller, link_of: Callable[[IssueRecord], str | None]) -> None:
        due = [
            (record, body)
            for record in poller.current_records().values()
            if (body := _due(record, link_of(record)))
        ]
        if not due or poller.place.repository is None:
            return
        if obstacle := self._obstacle(poller.place.repository):
            self._outcome.notes.append(f"No comments on {poller.place.name}: {obstacle}.")
            return
        for done, (record, body) in enumerate(due):
            if self._allowance_is_spent():
                waiting = counted(len(due) - done, "comment")
                self._outcome.notes.append(
                    f"Put off for GitHub's hourly limit: {waiting} on {poller.place.name}."
                )
                return
            try:
                self._write(poller, record, body)
            except GitHubError as error:
                if error.is_outage or isinstance(error, RateLimited):
                    raise
                self._refused(poller, record, error)

    def _allowance_is_spent(self) -> bool:
        host, now = self._state.host, self._github.clock.now()
        host.written_at = [time for time in host.written_at if time > now - _HOUR]
        return len(host.written_at) >= _WRITES_AN_HOUR

    def _obstacle(self, repository: Repository) -> str | None:
        if not self._github.has_token:
            return "GITHUB_TOKEN is not set"
        if repository.archived:
            return "it is archived"
        rights = repository.permissions
        if rights and (rights.triage or rights.push or rights.maintain or rights.admin):
            return None
        # An app has no role in a repository. Its rights are that the owner installed it there.
        if self._user_login is None and repository.full_name.lower() in self._installed_on:
            return None
        return "the token lacks triage rights there"

    @cached_property
    def _user_login(self) -> str | None:
        user = self._github.user()
        return user.login if user else None

    @cached_property
    def _installed_on(self) -> set[str]:
        return self._github.installed_on()

    def _is_ours(self, comment: Comment, record: IssueRecord) -> bool:
        if comment.user is None or not (comment.is_marked or comment.id == record.comment_id):
            return False
        app_login = os.environ.get("CRASHLAB_GITHUB_LOGIN") or self._state.host.login or _ACTIONS_LOGIN
        return comment.user.login.lower() == (self._user_login or app_login).lower()

    def _write(self, poller: Poller, record: IssueRecord, body: str) -> None:
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                record.comment_body = body if self._settle(poller, record, body) else None
                poller.save(record)
                return
            except GitHubError as error:
                if not error.is_outage or attempt == _ATTEMPTS:
                    raise
                self._github.clock.sleep(2**attempt)

    def _settle(self, poller: Poller, record: IssueRecord, body: str) -> bool:
        """Post or edit as needed. False if the matter stays open, to be looked at in the next pass."""
        name = f"{poller.place.name}#{record.number}"
        # Always look first: an earlier post may have gone through without our hearing of it.
        comments = self._github.comments(poller.full_name, record.number)
        if ours := next((comment for comment in comments if self._is_ours(comment, record)), None):
            record.comment_id = ours.id
            if (ours.body or "").replace("\r\n", "\n").strip() != body:
                if not self._dry_run:
                    self._github.edit_comment(poller.full_name, ours.id, body)
                self._note_written(CommentWritten(name, "edit", body, self._dry_run))
        elif record.comment_id is not None:
            self._outcome.notes.append(f"No comment on {name}: ours was deleted, or is another account's.")
        elif app := self._other_app(comments):
            self._outcome.notes.append(
                f"No comment on {name}: {app} has left one. If that is this token's app, "
                "set CRASHLAB_GITHUB_LOGIN to that name."
            )
            return False
        elif not record.is_open or not cause_comment(record, None):
            # The marker was a stranger's copy.
            record.has_marked_comment = False
            return False
        elif len(comments) >= _MOST_COMMENTS_ON_AN_ISSUE:
            self._outcome.notes.append(f"No comment on {name}: it has as many as GitHub allows.")
        else:
            if not self._dry_run:
                self._remember(self._github.post_comment(poller.full_name, record.number, body), record)
            self._note_written(CommentWritten(name, "post", body, self._dry_run))
        return True

    def _note_written(self, comment: CommentWritten) -> None:
        self._outcome.comments.append(comment)
        if not self._dry_run:
            self._state.host.written_at.append(self._github.clock.now())

    def _other_app(self, comments: list[Comment]) -> str | None:
        """An app that left a marked comment and may be us, since an app's token cannot ask its own name."""
        if self._user_login or os.environ.get("CRASHLAB_GITHUB_LOGIN") or self._state.host.login:
            return None
        authors = (comment.user for comment in comments if comment.is_marked)
        return next((author.login for author in authors if author and author.type == "Bot"), None)

    def _remember(self, comment: Comment, record: IssueRecord) -> None:
        record.comment_id = comment.id
        if comment.user and self._user_login is None:
            self._state.host.login = comment.user.login

    def _refused(self, poller: Poller, record: IssueRecord, error: GitHubError) -> None:
        """The issue may have been locked, moved or deleted since we read it. If not, the refusal stands."""
        poller.read_issue(record.number)
        now = poller.records[record.number]
        # A 404 alone proves nothing: it is also GitHub's answer to a token that lacks a scope.
        if not (now.is_gone or now.locked):
            raise error
        self._outcome.notes.append(f"No comment on {poller.place.name}#{now.number}: it is locked or gone.")


def _due(record: IssueRecord, link: str | None) -> str | None:
    """The text that the issue should carry, if a request may be needed for that."""
    if record.is_gone or record.locked:
        return None
    may_have_ours = record.comment_id is not None or record.has_marked_comment
    body = cause_comment(record, link)
    if not may_have_ours and not (body and record.is_open):
        return None
    body = body or withdrawal_comment(link)
    return body if body != record.comment_body else None
