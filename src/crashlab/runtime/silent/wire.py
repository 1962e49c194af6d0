"""What the HTTP of a request to a model shows, and its framework does not."""

from __future__ import annotations

import re

from ..model_replies import documents_in, is_model_endpoint, model_reply
from ..traffic import Exchange
from .replies import Reply

_MAX_TOKENS = re.compile(rb'"max_(?:completion_|output_)?tokens": ?(\d{1,9})\b')


def asks_a_model(exchange: Exchange) -> bool:
    return exchange.method == "POST" and is_model_endpoint(exchange.url)


def reply_in(exchange: Exchange) -> Reply | None:
    if exchange.status != 200 or exchange.overflowed:
        return None
    reply = model_reply(documents_in(exchange.body().decode(errors="replace"))[0])
    if reply is None:
        return None
    # With tokens but no text, a reply holds something that is not read here, such as sound. And a stream
    # that the app left early has no stop reason.
    is_known = reply.text or reply.refusal or (reply.stop_reason and (reply.output_tokens or 0) < 10)
    return Reply(
        reply.text or reply.refusal if is_known else None,
        bool(reply.calls),
        reply.stop_reason,
        reply.is_refused,
        reply.model,
        reply.input_tokens,
        reply.output_tokens,
    )


def max_tokens(request: bytes | None) -> int | None:
    limit = _MAX_TOKENS.search(request or b"")
    return int(limit[1]) if limit else None
