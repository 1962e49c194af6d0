"""Facts from the token counts that a provider quotes when it refuses a request."""

import re
from collections.abc import Iterator

from crashlab.model import Fact, Stack

from . import facts

_PROMPT_AND_REPLY = (
    re.compile(
        r"(?P<prompt>\d{1,9}) (?:in the messages|of text input).{0,60}?(?P<reply>\d{1,9}) in the (?:comp|out)"
    ),
    re.compile(r"exceed context limit: (?P<prompt>\d{1,9}) \+ (?P<reply>\d{1,9})"),
    re.compile(r"is too large: (?P<reply>\d{1,9})\..{0,120}?request has (?P<prompt>\d{1,9}) input tokens"),
)


def observe(stack: Stack) -> Iterator[Fact]:
    for pattern in _PROMPT_AND_REPLY:
        if counts := pattern.search(stack.raised.message):
            prompt, reply = int(counts["prompt"]), int(counts["reply"])
            text = f"The prompt has {prompt:,} tokens, and {reply:,} are reserved for the reply"
            fact = facts.REPLY_RESERVE_EXCEEDS_PROMPT
            yield fact.seen(text) if reply > prompt else fact.ruled_out(text)
