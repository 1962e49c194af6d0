"""Requests to an index, with the credentials, certificates and proxy that uv would use."""

import netrc
import os
import ssl
import subprocess
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import httpx

from crashlab.model import InputError

from .config_files import read_toml, tables
from .index_settings import Index, IndexSettings
from .urls import host_of

_TIMEOUT_SECONDS = 20
# Some services answer 404 to hide from a stranger what they hold.
_MAY_WANT_LOGIN = (401, 403, 404)

Login = tuple[str, str]


class IndexClient:
    def __init__(self, settings: IndexSettings) -> None:
        self._settings = settings
        self._options = settings.options
        self._stored: dict[tuple[Index, str], Login | None] = {}
        self._clients: dict[str, httpx.Client] = {}

    @contextmanager
    def get(self, url: str, index: Index, headers: Mapping[str, str]) -> Iterator[httpx.Response]:
        """The reply, with its body still to be read. As in uv, a login is looked for once it is wanted."""
        # A file can lie on another host, which must not get the credentials of the index.
        given = index.login if _origin(url) == _origin(index.url) else None
        policy = index.options.get("authenticate")
        if policy == "never":
            given = None
        elif (policy == "always" or given) and not (given and given[1]):
            given = self._stored_login(url, index, given) or given
        client = self._client(url)
        with client.stream("GET", url, headers=headers, auth=given) as response:
            retry = not given and policy != "never" and response.status_code in _MAY_WANT_LOGIN
            stored = self._stored_login(url, index, None) if retry else None
            if stored is None:
                yield response
                return
        with client.stream("GET", url, headers=headers, auth=stored) as response:
            yield response

    def _client(self, url: str) -> httpx.Client:
        """One for each host, so that many small requests share a connection."""
        if _origin(url) not in self._clients:
            client = self._clients[_origin(url)] = self._new_client(url)
            weakref.finalize(self, client.close)
        return self._clients[_origin(url)]

    def _new_client(self, url: str) -> httpx.Client:
        host = urlsplit(url).hostname
        trusted = {
            place.split("://")[-1].rstrip("/") for place in self._options.get("allow-insecure-host", ())
        }
        verify = False if trusted & {"*", host, host_of(url)} else self._certificates
        proxy = self._options.get(f"{urlsplit(url).scheme}-proxy")
        transport = None
        if proxy and not proxy_bypass_environment(host, {"no": ",".join(self._options.get("no-proxy", ()))}):
            address = proxy if "://" in proxy else f"http://{proxy}"
            transport = httpx.HTTPTransport(verify=verify, proxy=httpx.Proxy(address))
        return httpx.Client(
            verify=verify, transport=transport, follow_redirects=True, timeout=_TIMEOUT_SECONDS
        )

    @cached_property
    def _certificates(self) -> ssl.SSLContext:
        """The usual roots, the system's, and the bundle that uv or pip was told to use."""
        variables = {**os.environ, **self._settings.variables}
        context = httpx.create_ssl_context()
        context.load_default_certs()
        if bundle := variables.get("SSL_CERT_FILE"):
            context.load_verify_locations(bundle)
        if own := variables.get("SSL_CLIENT_CERT"):
            context.load_cert_chain(own)
        return context

    def _stored_login(self, url: str, index: Index, given: Login | None) -> Login | None:
        key = (index, _origin(url))
        if key not in self._stored:
            user = given[0] if given else ""
            found = (login for login in self._logins(url, index, user) if login[1] and user in ("", login[0]))
            self._stored[key] = next(found, None)
        return self._stored[key]

    def _logins(self, url: str, index: Index, user: str) -> Iterator[Login]:
        for other in self._settings.indexes:
            if other.login and _origin(other.url) == _origin(url):
                yield other.login
        with suppress(OSError, netrc.NetrcParseError):
            if entry := netrc.netrc(os.environ.get("NETRC")).authenticators(urlsplit(url).hostname or ""):
                yield entry[0], entry[2] or ""
        yield from _from_uv_store(url)
        if self._options.get("keyring-provider") == "subprocess" and _origin(url) == _origin(index.url):
            yield from _from_keyring(index, user)


def _origin(url: str) -> str:
    return f"{urlsplit(url).scheme}://{host_of(url)}"


def _from_uv_store(url: str) -> Iterator[Login]:
    """What `uv auth login` has kept, the most specific service first."""
    data = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share"
    folder = Path(os.environ.get("UV_CREDENTIALS_DIR") or Path(data, "uv", "credentials"))
    entries = []
    with suppress(InputError):
        entries = tables(read_toml(folder / "credentials.toml").get("credential"))
    for entry in sorted(entries, key=lambda entry: -len(str(entry.get("service")))):
        if url.startswith(str(entry.get("service")).rstrip("/") + "/"):
            yield str(entry.get("username", "")), str(entry.get("password", ""))


def _from_keyring(index: Index, user: str) -> Iterator[Login]:
    if not user and index.options.get("authenticate") != "always":
        return
    for service in (index.url, host_of(index.url)):
        command = ["keyring", "get", service, *([user] if user else ["--mode", "creds"])]
        with suppress(OSError, subprocess.SubprocessError):
            answer = subprocess.check_output(
                command,
                stdin=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                text=True,
                timeout=_TIMEOUT_SECONDS,
            )
            lines = [user, *answer.splitlines()] if user else answer.splitlines()
            if len(lines) > 1:
                yield lines[0], lines[1]
