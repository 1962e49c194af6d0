"""The calls that crashlab makes to GitHub's REST API."""

import os
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import ip_address
from typing import TypeVar
from urllib.parse import urlsplit

import httpx
import msgspec
from msgspec import Struct

from .resources import Comment, Issue, Repository, User
from .transport import Clock, GitHubError, RateLimited, Transport

_Resource = TypeVar("_Resource")
_Client = TypeVar("_Client", bound="GitHub")
_PUBLIC_API = "https://api.github.com"
_PAGE_SIZE = 100


class IssueList(Struct, frozen=True):
    issues: list[Issue]
    etag: str


class _Installation(Struct):
    repositories: list[Repository]


class GitHub:
    """A client of one API host. It waits up to `patience` seconds when a rate limit is reached."""

    def __init__(
        self, api_url: str, token: str | None, *, patience: float = 90, clock: Clock | None = None
    ) -> None:
        self.api_url = api_url.rstrip("/")
        self.has_token = bool(token)
        self.clock = clock or Clock()
        self.transport = Transport(api_url, token, patience, self.clock)

    @classmethod
    def from_environment(
        cls: type[_Client], web_address: str | None = None, *, patience: float = 90
    ) -> _Client:
        """The client for GITHUB_API_URL, or one without the token if `web_address` is another GitHub."""
        api_url = os.environ.get("GITHUB_API_URL", "").strip() or _PUBLIC_API
        if web_address and not _serves(api_url, web_address):
            return cls(_api_of(web_address), None, patience=patience)
        return cls(api_url, os.environ.get("GITHUB_TOKEN", "").strip(), patience=patience)

    def close(self) -> None:
        self.transport.close()

    def repository(self, name: str, etag: str = "") -> tuple[Repository, str] | None:
        """A repository and its ETag, or None if it is as it was at `etag`."""
        try:
            response = self.transport.send("GET", self.transport.url(f"repos/{name}"), etag=etag)
        except GitHubError as error:
            # A repository that is gone is a 404. A 410 is the answer to a version of the API that is retired.
            if error.status == 410:
                raise GitHubError(
                    error.reason, "Upgrade crashlab: its API version is retired.", 400
                ) from error
            raise
        if response.status_code == 304:
            return None
        return decoded(response, Repository), response.headers.get("etag", "")

    def issues(self, repository: str, since: str | None = None, etag: str = "") -> IssueList | None:
        """The open issues, or all that changed after `since`. None if they are as they were at `etag`."""
        # Newest first: an issue that changes while we read then makes another repeat, never go missing,
        # and any change shows on the first page, whose ETag stands for the whole list.
        which = {"state": "all", "since": since} if since else {"state": "open"}
        url = self.transport.url(
            f"repos/{repository}/issues", **which, sort="updated", direction="desc", per_page=_PAGE_SIZE
        )
        pages = list(self._pages(url, etag))
        if pages[0].status_code == 304:
            return None
        issues = {issue.number: issue for page in reversed(pages) for issue in decoded(page, list[Issue])}
        return IssueList([issues[number] for number in sorted(issues)], pages[0].headers.get("etag", ""))

    def issue(self, repository: str, number: int) -> Issue:
        """An issue, followed to its new repository if it was transferred."""
        url = self.transport.url(f"repos/{repository}/issues/{number}")
        return decoded(self.transport.send("GET", url), Issue)

    def comments(self, repository: str, number: int) -> list[Comment]:
        url = self.transport.url(f"repos/{repository}/issues/{number}/comments", per_page=_PAGE_SIZE)
        return [comment for page in self._pages(url) for comment in decoded(page, list[Comment])]

    def post_comment(self, repository: str, number: int, body: str) -> Comment:
        url = self.transport.url(f"repos/{repository}/issues/{number}/comments")
        return decoded(self.transport.send("POST", url, body={"body": body}), Comment)

    def edit_comment(self, repository: str, comment: int, body: str) -> Comment:
        url = self.transport.url(f"repos/{repository}/issues/comments/{comment}")
        return decoded(self.transport.send("PATCH", url, body={"body": body}), Comment)

    def user(self) -> User | None:
        """Whose token this is. None for an app's token, such as that of GitHub Actions."""
        try:
            return decoded(self.transport.send("GET", self.transport.url("user")), User)
        except GitHubError as error:
            if error.status in (403, 404):
                return None
            raise

    def installed_on(self) -> set[str]:
        """The repositories, in lower case, whose owners let in the app that this token belongs to."""
        url = self.transport.url("installation/repositories", per_page=_PAGE_SIZE)
        try:
            pages = [decoded(page, _Installation) for page in self._pages(url)]
        except GitHubError as error:
            if error.is_outage or isinstance(error, RateLimited):
                raise
            return set()
        return {repository.full_name.lower() for page in pages for repository in page.repositories}

    def _pages(self, url: httpx.URL, etag: str = "") -> Iterator[httpx.Response]:
        seen = set()
        while url not in seen:
            seen.add(url)
            response = self.transport.send("GET", url, etag=etag)
            yield response
            if response.status_code == 304 or "next" not in response.links:
                return
            url, etag = response.url.join(response.links["next"]["url"]), ""
            if not self.transport.reaches(url):
                # Behind a proxy, links name the server's own address. The query alone selects the page.
                url = response.url.copy_with(query=url.query)


def decoded(response: httpx.Response, kind: type[_Resource]) -> _Resource:
    try:
        # Not msgspec's parser: it rejects the lone surrogates that pasted logs can hold.
        return msgspec.convert(response.json(), kind)
    except (ValueError, msgspec.ValidationError) as error:
        raise GitHubError(
            f"The reply from {response.url.host} for {response.url.path} is not one of GitHub's API.",
            "Check GITHUB_API_URL: for GitHub Enterprise Server it is https://HOST/api/v3.",
        ) from error


def _serves(api_url: str, web_address: str) -> bool:
    try:
        api, web = urlsplit(api_url), urlsplit(web_address)
    except ValueError:
        return True  # The client then says what is wrong with the address.
    host = web.netloc.lower().removeprefix("www.")
    if api.netloc.lower() in (host, f"api.{host}"):
        return True
    # An API on loopback is a tunnel or a proxy, whose name does not tell which GitHub is behind it.
    return _is_loopback(api.hostname) and not _is_loopback(web.hostname)


def _is_loopback(host: str | None) -> bool:
    with suppress(ValueError):
        return ip_address(host or "").is_loopback
    return host == "localhost"


def _api_of(web_address: str) -> str:
    host = urlsplit(web_address).netloc.lower().removeprefix("www.")
    if host == "github.com" or host.endswith(".ghe.com"):
        return f"https://api.{host.removeprefix('api.')}"
    return _PUBLIC_API if host == "api.github.com" else f"{web_address}/api/v3"
