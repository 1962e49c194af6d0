"""A stand-in for the part of GitHub's API that crashlab uses. openapi.py holds it to GitHub's description."""

import hashlib
import hmac
import json
import re
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from itertools import count
from urllib.parse import parse_qsl, urlencode, urlsplit

from . import github_shapes as shapes
from .github_git import Git
from .web import serving

TOKEN = "stand-in-token"
REPOSITORY = "acme/agent"
DROP = 0
"""As a fault's status: close the connection without a reply."""


@dataclass
class Exchange:
    method: str
    path: str
    query: dict
    headers: dict
    body: object
    status: int = 0
    reply: object = None
    reply_headers: dict = field(default_factory=dict)


@dataclass
class Repository:
    name: str
    id: int
    private: bool = False
    archived: bool = False
    role: str = "triage"
    """The token's: pull, triage or push. For an app's token, any but pull means that it is installed."""
    issues: dict = field(default_factory=dict)
    deleted: set = field(default_factory=set)
    transferred: dict = field(default_factory=dict)
    last_number: int = 0
    git: Git = field(default_factory=Git)


def error(status, message, headers=None):
    return status, {"message": message, "documentation_url": "https://docs.example/rest"}, headers or {}


class GitHub:
    """Starts with the public repository acme/agent. A `login` ending in [bot] makes the token an app's."""

    def __init__(self, prefix=""):
        self.prefix = prefix
        self.url = None
        self.login = "triager"
        self.page_size = 100
        self.retired_versions = set()
        self.exchanges = []
        self.repositories = {}
        self._faults = []
        self._ids = count(1001)
        self._time = 0
        self._lock = threading.RLock()
        self.add_repository(REPOSITORY)

    @property
    def environment(self):
        return {"GITHUB_API_URL": self.url, "GITHUB_TOKEN": TOKEN}

    def add_repository(self, name, **options):
        self.repositories[name] = Repository(name, next(self._ids), **options)

    def rename(self, old, new):
        self.repositories[new] = self.repositories[old]
        self.repositories[new].name = new

    def open_issue(self, body, title="It crashes", user="reporter", repository=REPOSITORY, **more):
        """Returns its number. `more` may set state, locked and pull_request."""
        with self._lock:
            home = self.repositories[repository]
            number = home.last_number = home.last_number + 1
            issue = {"id": next(self._ids), "number": number, "title": title, "body": body, "user": user}
            defaults = {"state": "open", "locked": False, "comments": [], "updated_at": self._now()}
            home.issues[number] = issue | defaults | more
            return number

    def edit_issue(self, number, repository=REPOSITORY, **changes):
        with self._lock:
            self.repositories[repository].issues[number].update({"updated_at": self._now()} | changes)

    def delete_issue(self, number, repository=REPOSITORY):
        self.repositories[repository].deleted.add(number)
        del self.repositories[repository].issues[number]

    def transfer_issue(self, number, to, repository=REPOSITORY):
        issue = self.repositories[repository].issues.pop(number)
        moved = self.open_issue(issue["body"], issue["title"], issue["user"], to, comments=issue["comments"])
        self.repositories[repository].transferred[number] = (self.repositories[to].id, moved)

    def add_comment(self, number, body, user="stranger", repository=REPOSITORY):
        comment = {"id": next(self._ids), "body": body, "user": user}
        self.edit_issue(number, repository, comments=[*self.comments(number, repository), comment])
        return comment

    def comments(self, number, repository=REPOSITORY):
        return self.repositories[repository].issues[number]["comments"]

    def fail(self, method, path, status, headers=None, *, reply=None, times=1, carried_out=False):
        """Answer so to the next requests whose path ends in `path`, with `carried_out` after obeying them.

        `status` may be a function that returns it, called while the client waits.
        """
        self._faults += [(method, path, status, headers or {}, reply, carried_out)] * times

    def requests(self, method=None, path=""):
        return [one for one in self.exchanges if method in (None, one.method) and one.path.endswith(path)]

    def webhook(self, number, secret, *, action="opened", comment=None, repository=REPOSITORY):
        """The body and the headers of a signed delivery about an issue, or about a comment on it."""
        home = self.repositories[repository]
        payload = {
            "action": action,
            "issue": shapes.issue(self, home, home.issues[number]),
            "repository": shapes.repository(self, home),
        }
        if comment:
            payload["comment"] = shapes.comment(self, home, number, comment)
        body = json.dumps(payload).encode()
        return body, {
            "Content-Type": "application/json",
            "X-GitHub-Event": "issue_comment" if comment else "issues",
            "X-GitHub-Delivery": str(next(self._ids)),
            "X-Hub-Signature-256": "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest(),
        }

    def _now(self):
        self._time = max(self._time + 1, int(time.time()))
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self._time))

    def answer(self, request):
        with self._lock:
            self.exchanges.append(request)
            for fault in self._faults:
                method, path, status, headers, reply, carried_out = fault
                if method == request.method and request.path.endswith(path):
                    self._faults.remove(fault)
                    if carried_out:
                        self._route(request)
                    status = status() if callable(status) else status
                    return status, {"message": "Scripted"} if reply is None else reply, headers
            status, reply, headers = self._route(request)
        if request.method == "GET" and status == 200:
            headers["ETag"] = f'W/"{hashlib.sha256(json.dumps(reply).encode()).hexdigest()}"'
            if request.headers.get("if-none-match") == headers["ETag"]:
                return 304, None, headers
        return status, reply, headers

    def _route(self, request):
        credentials = request.headers.get("authorization")
        if credentials != f"Bearer {TOKEN}" and (credentials or request.method != "GET"):
            return error(401, "Bad credentials")
        if request.headers.get("x-github-api-version") in self.retired_versions:
            return error(410, "This API version is no longer supported")
        is_app = self.login.endswith("[bot]")
        if request.path == "/user":
            refusal = error(403, "Resource not accessible by integration")
            return refusal if is_app else (200, shapes.own_user(self, self.login), {})
        if request.path == "/installation/repositories":
            homes = [shapes.repository(self, one) for one in self.repositories.values() if one.role != "pull"]
            listing = (200, {"total_count": len(homes), "repositories": homes}, {})
            return listing if is_app else error(403, "You must authenticate with an installation token")
        route = re.fullmatch(r"/(?:repos/([^/]+/[^/]+)|repositories/(\d+))(.*)", request.path)
        name, identifier, rest = route.groups() if route else ("", None, "")
        by_id = {str(home.id): home for home in self.repositories.values()}
        home = by_id.get(identifier) if identifier else self.repositories.get(name.lower())
        if home is None or (home.private and not credentials):
            return error(404, "Not Found")
        if name and name.lower() != home.name:
            return self._moved(request, f"/repositories/{home.id}{rest}")
        if not rest:
            return 200, shapes.repository(self, home), {}
        if rest.startswith(("/git/", "/pulls")):
            return *home.git.answer(request, rest, f"{self.url}/repos/{home.name}"), {}
        if rest == "/issues":
            return self._list_issues(request, home)
        if edited := re.fullmatch(r"/issues/comments/(\d+)", rest):
            return self._edit_comment(request, home, int(edited[1]))
        number, below = re.fullmatch(r"/issues/(\d+)(/comments|)", rest).groups()
        return self._issue(request, home, int(number), below)

    def _list_issues(self, request, home):
        query = request.query
        issues = [
            shapes.issue(self, home, issue)
            for issue in home.issues.values()
            if query.get("state", "open") in ("all", issue["state"])
            and issue["updated_at"] >= query.get("since", "")
        ]
        key = "updated_at" if query.get("sort") == "updated" else "number"
        issues.sort(key=lambda issue: issue[key], reverse=query.get("direction") != "asc")
        return self._page(request, issues)

    def _issue(self, request, home, number, below):
        if number in home.transferred:
            identifier, moved = home.transferred[number]
            return self._moved(request, f"/repositories/{identifier}/issues/{moved}{below}")
        if number not in home.issues:
            return error(410, "This issue was deleted") if number in home.deleted else error(404, "Not Found")
        issue = home.issues[number]
        if not below:
            return 200, shapes.issue(self, home, issue), {}
        if request.method == "GET":
            return self._page(request, [shapes.comment(self, home, number, one) for one in issue["comments"]])
        if issue["locked"]:
            return error(403, "Unable to create comment because issue is locked.")
        if len(issue["comments"]) >= 2500:
            return error(403, "Commenting is disabled on issues with more than 2500 comments")
        comment = self.add_comment(number, request.body["body"], self.login, home.name)
        return 201, shapes.comment(self, home, number, comment), {}

    def _edit_comment(self, request, home, identifier):
        # As on GitHub, a token with enough rights can edit anyone's comment.
        for number, issue in home.issues.items():
            for comment in issue["comments"]:
                if comment["id"] == identifier:
                    comment["body"] = request.body["body"]
                    self.edit_issue(number, home.name)
                    return 200, shapes.comment(self, home, number, comment), {}
        return error(404, "Not Found")

    def _moved(self, request, path):
        location = f"{self.url}{path}?{urlencode(request.query)}".rstrip("?")
        return error(301 if request.method == "GET" else 307, "Moved Permanently", {"Location": location})

    def _page(self, request, items):
        page, size = int(request.query.get("page", 1)), int(request.query.get("per_page", 30))
        size = min(size, self.page_size)
        following = f"{self.url}{request.path}?{urlencode(request.query | {'page': page + 1})}"
        headers = {"Link": f'<{following}>; rel="next"'} if len(items) > page * size else {}
        return 200, items[(page - 1) * size : page * size], headers


@contextmanager
def github_stand_in(prefix=""):
    """A running stand-in. With the prefix /api/v3 it is laid out as GitHub Enterprise Server is."""
    github = GitHub(prefix)

    class Handler(BaseHTTPRequestHandler):
        def serve(self):
            url = urlsplit(self.path)
            content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            request = Exchange(
                self.command,
                url.path.removeprefix(prefix) if url.path.startswith(prefix) else "/outside-the-api",
                dict(parse_qsl(url.query)),
                {name.lower(): value for name, value in self.headers.items()},
                json.loads(content) if content else None,
            )
            request.status, request.reply, request.reply_headers = github.answer(request)
            if request.status == DROP:
                return
            reply = b"" if request.reply is None else json.dumps(request.reply).encode()
            self.send_response(request.status)
            standard = {"Content-Type": "application/json", "Content-Length": len(reply)}
            for name, value in (standard | request.reply_headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply)

        do_GET = do_POST = do_PATCH = serve

        def log_message(self, *arguments):
            pass

    with serving(Handler) as url:
        github.url = url + prefix
        yield github
