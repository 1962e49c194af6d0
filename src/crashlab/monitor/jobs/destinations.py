"""Where alerts go. The URLs hold credentials, so they stay in the processes that were given them."""

import hashlib
import logging
import re
from collections.abc import Iterable

from crashlab.model import InputError, cleaned

_MAYBE_SECRET = re.compile(r"[\w-]{12,}")
# apprise waits for 4. A service that takes the alert and answers later would get it again at each retry.
_REPLY_SECONDS = 30


class Destination:
    """One apprise URL."""

    def __init__(self, url: str) -> None:
        import apprise

        # apprise logs what it rejects, credentials included.
        logging.getLogger("apprise").propagate = False
        service = apprise.Apprise.instantiate(url)
        if service is None:
            scheme = url.partition("://")[0] if "://" in url else ""
            raise InputError(
                f"apprise cannot use the alert URL that begins with {scheme[:20] or '(no scheme)'}://.",
                "Write it as slack://TOKEN, mailtos://USER:PASSWORD@HOST or, for a webhook, jsons://HOST/PATH.",
            )
        self._url = url
        self.id = hashlib.sha256(url.encode()).hexdigest()[:16]
        # In most URLs even the part in the host's place is a token.
        is_host = url.lower().startswith(("json", "form", "xml", "mailto"))
        self.label = f"{service.service_name} at {service.host}" if is_host else str(service.service_name)

    def send(self, title: str, body: str) -> str | None:
        """Send plain text, which apprise escapes as each service needs. Returns why it failed, if it did."""
        import apprise

        # A service keeps state while it sends, so each delivery has its own.
        notifier = apprise.Apprise([self._url])
        [service] = notifier
        if "rto=" not in self._url:
            service.socket_read_timeout = _REPLY_SECONDS
        if "overflow=" not in self._url:
            # By default apprise leaves a text that is too long to the service, which refuses it each time.
            service.overflow_mode = apprise.OverflowMode.SPLIT
        result = notifier.notify(
            body, title, apprise.NotifyType.FAILURE, body_format=apprise.NotifyFormat.TEXT
        )
        with result:
            if result:
                return None
            reason = " ".join(entry.message for entry in result.logs())
        for part in _MAYBE_SECRET.findall(self._url):
            reason = reason.replace(part, "[redacted]")
        return cleaned(reason)[:300] or "The service did not take the message."


def parse_destinations(urls: Iterable[str]) -> dict[str, Destination]:
    """As in apprise, one text may list several URLs. Each is a destination, which is retried alone."""
    from apprise.utils.parse import parse_urls

    destinations = [Destination(url) for text in urls for url in parse_urls(text.rstrip(",")) or [text]]
    return {destination.id: destination for destination in destinations}
