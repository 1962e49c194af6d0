"""Facts from the token counts that a provider quotes when it refuses a request."""

import re
from collections.abc import Iterator

from crashlab.model import Evidence, Fact, Raised

_PROMPT_AND_REPLY = (
    re.compile(
        r"(?P<prompt>\d{1,9}) (?:in the messages|of text input).{0,60}?(?P<reply>\d{1,9}) in the (?:comp|out)"
    ),
    re.compile(r"exceed context limit: (?P<prompt>\d{1,9}) \+ (?P<reply>\d{1,9})"),
    re.compile(r"is too large: (?P<reply>\d{1,9})\..{0,120}?request has (?P<prompt>\d{1,9}) input tokens"),
)


def token_facts(raised: Raised) -> Iterator[Fact]:
    """`stack.reply-reserve-exceeds-prompt`: whether max_tokens, more than the prompt, fills the window."""
    for pattern in _PROMPT_AND_REPLY:
        if counts := pattern.search(raised.message):
            prompt, reply = int(counts["prompt"]), int(counts["reply"])
            text = f"The prompt has {prompt:,} tokens, and {reply:,} are reserved for the reply"
            yield Fact("stack.reply-reserve-exceeds-prompt", reply > prompt, Evidence("traceback", text))
