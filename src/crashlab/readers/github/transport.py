"""Requests to one API host, sent by GitHub's rules on redirects, rate limits and retries."""

import logging
import re
import time
from collections.abc import Callable
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

import httpx

from crashlab.model import InputError, cleaned
from crashlab.version import __version__

_log = logging.getLogger("crashlab.github")

_ATTEMPTS = 4
_MOST_REDIRECTS = 5
_SECONDS_BETWEEN_WRITES = 1
_SECONDARY_LIMIT_SECONDS = 60
# A comment must not follow an issue into a repository where nobody asked for comments.
_REDIRECTS = {"GET": (301, 302, 303, 307, 308), "PATCH": (301, 302, 307, 308), "POST": ()}
# Older Enterprise Servers say "abuse detection". A 422 for creating content says "submitted too quickly".
_SECONDARY_LIMIT = re.compile("rate limit|abuse detection|submitted too quickly", re.IGNORECASE)
_TRY_LATER = "Try again later."
_CHECK_ADDRESS = "Check GITHUB_API_URL: for GitHub Enterprise Server it is https://HOST/api/v3."
_NEXT_STEPS = {
    401: "Set GITHUB_TOKEN to a token that is valid for this host.",
    403: "Check what GITHUB_TOKEN is allowed to do there.",
    404: "Check the name. A private repository needs a GITHUB_TOKEN that can read it.",
    410: "The issue was deleted, or the repository has issues turned off. If neither, upgrade crashlab.",
    422: "GitHub will not take this request, or has had too many like it. Try again later.",
    451: "GitHub has blocked the repository for legal reasons.",
}


class GitHubError(InputError):
    """A request that failed. `status` is None when no reply came."""

    def __init__(self, reason: str, next_step: str, status: int | None = None) -> None:
        super().__init__(reason, next_step)
        self.status = status

    @property
    def is_gone(self) -> bool:
        return self.status in (404, 410, 451)

    @property
    def is_outage(self) -> bool:
        return self.status is None or self.status >= 500


class RateLimited(GitHubError):
    """GitHub asks for a longer pause than the caller will wait."""

    def __init__(self, seconds: float) -> None:
        super().__init__(
            f"GitHub's rate limit is reached, for another {seconds:.0f} s.",
            "Try again then. Requests with a GITHUB_TOKEN have a higher limit.",
            429,
        )


class Clock(NamedTuple):
    now: Callable[[], float] = time.time
    sleep: Callable[[float], object] = time.sleep


class Transport:
    """Sends one request at a time, and only to the host of `api_url`."""

    def __init__(self, api_url: str, token: str | None, patience: float, clock: Clock) -> None:
        try:
            self._base = httpx.URL(api_url.rstrip("/") + "/")
        except httpx.InvalidURL:
            self._base = httpx.URL()
        if self._base.scheme not in ("http", "https") or not self._base.host:
            raise InputError(f"{cleaned(api_url)} is not the address of an API.", _CHECK_ADDRESS)
        if token and not (token.isascii() and token.isprintable()):
            raise InputError("GITHUB_TOKEN holds characters that no token has.", "Copy the token again.")
        headers = {
            "Accept": "application/vnd.github+json",
            "User-Agent": f"crashlab/{__version__}",
            "X-GitHub-Api-Version": "2022-11-28",
        }
        if token:
            headers["Authorization"] = f"Bearer {token}"
        self._http = httpx.Client(headers=headers, timeout=30)
        self._patience = patience
        self._clock = clock
        self._next_write = 0.0
        self.paused_until = 0.0
        """When GitHub will take requests again, in seconds since the epoch."""

    def close(self) -> None:
        self._http.close()

    def url(self, path: str, **query: str | int) -> httpx.URL:
        return httpx.URL(f"{self._base}{path}", params=query or None)

    def reaches(self, url: httpx.URL) -> bool:
        return (url.scheme, url.host, url.port) == (self._base.scheme, self._base.host, self._base.port)

    def send(self, method: str, url: httpx.URL, *, etag: str = "", body: Any = None) -> httpx.Response:
        """The reply with status 2xx or 304, from wherever on this host the resource has moved to."""
        for _ in range(_MOST_REDIRECTS):
            response = self._persist(method, url, {"If-None-Match": etag} if etag else {}, body)
            if response.is_success or response.status_code == 304:
                return response
            if response.status_code not in _REDIRECTS[method]:
                raise _refusal(response)
            url = url.join(response.headers.get("location", ""))
            if not self.reaches(url):
                reason = f"{self._base.host} redirects to another address, {url.scheme}://{url.host}."
                raise GitHubError(reason, _CHECK_ADDRESS, response.status_code)
        raise GitHubError(f"{self._base.host} redirects in a circle.", _CHECK_ADDRESS, 310)

    def _persist(self, method: str, url: httpx.URL, headers: dict[str, str], body: Any) -> httpx.Response:
        attempt = 0
        while True:
            attempt += 1
            # A POST that failed may still have been carried out, so only its caller can repeat it safely.
            last = attempt >= _ATTEMPTS or method == "POST"
            try:
                response = self._send_in_turn(method, url, headers, body)
            except httpx.RequestError as error:
                if last:
                    raise GitHubError(
                        f"Cannot reach {self._base.host}: {str(error) or type(error).__name__}.",
                        "Check the network and GITHUB_API_URL.",
                    ) from error
            else:
                pause = self._pause_asked(response, attempt)
                self.paused_until = self._clock.now() + pause if pause is not None else 0.0
                if pause is not None and (response.status_code == 403 or _is_limited(response)):
                    if attempt >= _ATTEMPTS:
                        raise RateLimited(pause)
                    continue
                if response.status_code < 500 or last:
                    return response
            self._clock.sleep(2 ** (attempt - 1))

    def _send_in_turn(
        self, method: str, url: httpx.URL, headers: dict[str, str], body: Any
    ) -> httpx.Response:
        if (pause := self.paused_until - self._clock.now()) > 0:
            if pause > self._patience:
                raise RateLimited(pause)
            _log.warning("Waiting %.0f s, as GitHub asks.", pause)
            self._clock.sleep(pause)
        if method == "GET":
            return self._http.get(url, headers=headers)
        self._clock.sleep(max(0, self._next_write - self._clock.now()))
        try:
            return self._http.request(method, url, json=body)
        finally:
            self._next_write = self._clock.now() + _SECONDS_BETWEEN_WRITES

    def _pause_asked(self, response: httpx.Response, attempt: int) -> float | None:
        """The seconds for which no request may follow this reply."""
        headers = response.headers
        if (after := headers.get("retry-after", "")).isdecimal():
            return float(after)
        # Times are compared on GitHub's clock, since ours may be off.
        now = _epoch(headers.get("date", "")) or self._clock.now()
        if until := _epoch(after):
            return max(until - now, 0)
        reset = headers.get("x-ratelimit-reset", "")
        if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
            return max(int(reset) - now, 0) + 1
        if _is_limited(response):
            return float(_SECONDARY_LIMIT_SECONDS * 2 ** (attempt - 1))
        return None


def _is_limited(response: httpx.Response) -> bool:
    status = response.status_code
    return status == 429 or (status in (403, 422) and bool(_SECONDARY_LIMIT.search(_message(response))))


def _epoch(http_date: str) -> float | None:
    try:
        return parsedate_to_datetime(http_date).timestamp()
    except ValueError:
        return None


def _message(response: httpx.Response) -> str:
    """A 422 says only "Validation Failed", and gives its reasons in a list."""
    try:
        reply = response.json()
        parts = [reply["message"]]
        for error in reply.get("errors") or ():
            parts.append(error.get("message", error.get("code")) if isinstance(error, dict) else error)
    except (ValueError, KeyError, TypeError):
        return response.reason_phrase
    return cleaned(": ".join(map(str, parts)))[:200]


def _refusal(response: httpx.Response) -> GitHubError:
    status = response.status_code
    reason = f"GitHub answered {status} for {response.url.path}: {_message(response).rstrip('.')}."
    next_step = _NEXT_STEPS.get(status, _TRY_LATER if status >= 500 else _CHECK_ADDRESS)
    return GitHubError(reason, next_step, status)
