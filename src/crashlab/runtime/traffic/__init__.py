"""One tap on the HTTP that an app sends through httpx, httpx2, requests, aiohttp, urllib3 and urllib.

Each client is hooked below its retries, redirects and decompression, so an exchange is one request on the
wire, seen once. In-process transports, such as a test client's, are not traffic.

    def began(exchange):            # called in the thread and context that sends the request
        exchange.follow(note, keep=100_000)     # only if the outcome, or the reply's body, is wanted

    traffic.listen(began)

A reply that no listener asks about reaches the app without a wrapper.
"""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from types import ModuleType

from ..patching import when_imported
from .exchange import Answer, Exchange, Tap, as_texts

__all__ = ["Answer", "Exchange", "answer_with", "as_texts", "listen"]

_CLIENTS = (
    ("httpcore", "httpcore_pools"),
    ("httpcore2", "httpcore_pools"),
    ("urllib3.connectionpool", "urllib3_pools"),
    ("urllib.request", "urllib_openers"),
    ("aiohttp.client", "aiohttp_connectors"),
)


def listen(began: Callable[[Exchange], None]) -> None:
    """Tell `began` of each request, just before it is sent. Its errors never reach the app."""
    _install()
    Tap.listeners.append(began)


def answer_with(answerer: Callable[[Exchange], Answer | None]) -> None:
    """Let `answerer` reply in place of the network. A request for which it gives None goes out."""
    _install()
    Tap.answerer = answerer


def _install() -> None:
    if Tap.listeners or Tap.answerer:
        return
    for trigger, home in _CLIENTS:

        def hook(module: ModuleType, home: str = home) -> None:
            import_module(f"{__name__}.{home}").hook(module)

        when_imported(trigger, hook)
