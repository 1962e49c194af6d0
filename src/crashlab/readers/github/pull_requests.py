"""Proposing a change through GitHub's API alone, so that no clone is touched and no push is needed."""

import base64
import hashlib
from collections.abc import Mapping
from typing import Any, TypeVar

from msgspec import Struct

from .client import GitHub, decoded
from .transport import GitHubError

_Resource = TypeVar("_Resource")


class _Object(Struct):
    sha: str


class _Reference(Struct):
    object: _Object


class _Commit(Struct):
    sha: str
    tree: _Object


class Entry(Struct):
    path: str
    mode: str
    sha: str

    def holds(self, content: bytes) -> bool:
        return self.sha == hashlib.sha1(b"blob %d\0%s" % (len(content), content)).hexdigest()


class _Tree(Struct):
    tree: list[Entry]


class _Head(Struct):
    label: str


class _PullRequest(Struct):
    html_url: str
    head: _Head


class Proposer(GitHub):
    def open_pull_request(self, repository: str, branch_prefix: str) -> str | None:
        """The address of one from a branch of the owner's whose name starts so."""
        label = f"{repository.partition('/')[0]}:{branch_prefix}".lower()
        url = self.transport.url(f"repos/{repository}/pulls", state="open", per_page=100)
        found = (each for page in self._pages(url) for each in decoded(page, list[_PullRequest]))
        return next((each.html_url for each in found if each.head.label.lower().startswith(label)), None)

    def tip(self, repository: str, branch: str) -> tuple[_Commit, dict[str, Entry]]:
        """A branch's last commit, and its files by their paths."""
        head = self._call(repository, f"git/ref/heads/{branch}", _Reference).object
        commit = self._call(repository, f"git/commits/{head.sha}", _Commit)
        url = self.transport.url(f"repos/{repository}/git/trees/{commit.tree.sha}", recursive=1)
        return commit, {entry.path: entry for entry in decoded(self.transport.send("GET", url), _Tree).tree}

    def commit(
        self, repository: str, parent: _Commit, files: Mapping[str, tuple[str, bytes | None]], message: str
    ) -> str:
        """`files` has each one's mode and content, which is None to delete it."""
        entries = []
        for path, (mode, content) in files.items():
            sha = None
            if content is not None:
                blob = {"content": base64.b64encode(content).decode(), "encoding": "base64"}
                sha = self._call(repository, "git/blobs", _Object, blob).sha
            entries.append({"path": path, "mode": mode, "type": "blob", "sha": sha})
        tree = self._call(repository, "git/trees", _Object, {"base_tree": parent.tree.sha, "tree": entries})
        body = {"message": message, "tree": tree.sha, "parents": [parent.sha]}
        return self._call(repository, "git/commits", _Object, body).sha

    def propose(self, repository: str, base: str, branch: str, commit: str, title: str, text: str) -> str:
        """Make a new branch, and a draft pull request from it. No branch is ever moved."""
        self._call(repository, "git/refs", _Reference, {"ref": f"refs/heads/{branch}", "sha": commit})
        body = {"title": title, "body": text, "head": branch, "base": base, "draft": True}
        try:
            return self._call(repository, "pulls", _PullRequest, body).html_url
        except GitHubError as error:
            advice = f"The change is on the branch {branch}: open the pull request from there."
            raise GitHubError(error.reason, advice, error.status) from error

    def _call(self, repository: str, path: str, kind: type[_Resource], body: Any = None) -> _Resource:
        url = self.transport.url(f"repos/{repository}/{path}")
        return decoded(self.transport.send("POST" if body else "GET", url, body=body), kind)
