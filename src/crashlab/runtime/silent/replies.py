"""A model's reply, what is wrong with it, and whether a run went on to use it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from ..model_replies import ModelReply
from .failures import SilentFailure, Subject

# A classifier asks for a token or two, and is cut off on purpose.
_DELIBERATE_LIMIT = 3
_LABEL = re.compile(r"[\w./:@-]{1,80}")
_MOST_VALUES = 200
_COMPARED_CHARACTERS = 60
_SHORTEST_PART = 8


class Reply(NamedTuple):
    text: str | None = None
    """None if it is not known, or if the reply holds something else, such as an image."""
    calls_tools: bool = False
    stop_reason: str | None = None
    refused: bool = False
    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    seconds: float = 0.0
    max_tokens: int | None = None

    @property
    def tokens(self) -> int:
        return (self.input_tokens or 0) + (self.output_tokens or 0)

    def flaw(self, subject: Subject) -> SilentFailure | None:
        if self.calls_tools or (variant := self._variant()) is None:
            return None
        details = {
            "stop_reason": _label(self.stop_reason),
            "model": _label(self.model),
            "output_tokens": self.output_tokens,
            "max_tokens": self.max_tokens,
        }
        return SilentFailure("truncated", subject, details, variant)

    def _variant(self) -> str | None:
        ending = _ending(self.stop_reason)
        if self.refused or ending.is_refused:
            return "refused"
        if ending.is_cut:
            return None if 0 < (self.max_tokens or 0) <= _DELIBERATE_LIMIT else "cut"
        return "empty" if self.text is not None and not self.text.strip() else None


@lru_cache(maxsize=64)
def _ending(stop_reason: str | None) -> ModelReply:
    ending = ModelReply()
    ending.stop_reason = stop_reason
    return ending


def is_used(text: str, result: Any) -> bool:
    """Whether a run's result holds a reply: whole, within a longer text, or parsed into fields."""
    text = text.strip()
    texts = [each.strip() for each in _texts_in(result)]
    if not text:
        return "" in texts
    start = text[:_COMPARED_CHARACTERS]
    return any(start in each or (len(each) >= _SHORTEST_PART and each in text) for each in texts)


def _texts_in(result: Any) -> Iterator[str]:
    pending = [result]
    for value in islice(pending, _MOST_VALUES):
        kind = type(value)
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict):
            pending.extend(islice(value.values(), _MOST_VALUES))
        elif isinstance(value, list | tuple):
            # Of a conversation, only its end is the answer.
            pending.extend(value[-1:])
        elif hasattr(kind, "pretty_repr"):
            yield text_of(vars(value).get("content")) or ""
        elif hasattr(kind, "__pydantic_fields_set__") or hasattr(kind, "__dataclass_fields__"):
            pending.append(getattr(value, "__dict__", None))


def text_of(content: Any) -> str | None:
    """What a LangChain message says. None if it has a block that is neither text nor thought."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else None
    blocks = [block if isinstance(block, dict) else {"type": "text", "text": block} for block in content]
    if any(block.get("type") not in ("text", "refusal", "reasoning", "thinking") for block in blocks):
        return None
    return "".join(str(block.get("text") or block.get("refusal") or "") for block in blocks)


def _label(value: str | None) -> str | None:
    return value if value and _LABEL.fullmatch(value) else None
