"""Taking a reply's text out of the messages that quote it."""

from __future__ import annotations

import re
from typing import Any

MARK = "[withheld]"
_RUN = 3
_WORD = re.compile(r"\\[nrt]|(\w+)")
# Pydantic shortens what it quotes, in the middle of words.
_INPUT = re.compile(r"(?<=input_value=)[^\n]{8,200}(?=, input_type=)")


def withhold(value: Any, texts: list[str]) -> None:
    """In each `message` of an event, replace every run of words that one of the texts has too."""
    runs: set[tuple[str, ...]] = set()
    for text in texts:
        words = [word for word in _WORD.findall(text) if word]
        runs.update(zip(*(words[start:] for start in range(_RUN)), strict=False))
    pending = [value] if runs else []
    for each in pending:
        if isinstance(each, dict):
            if isinstance(each.get("message"), str):
                each["message"] = _without(_INPUT.sub(MARK, each["message"]), runs)
            if isinstance(each.get("notes"), list):
                each["notes"] = [_without(note, runs) for note in each["notes"]]
            pending += each.values()
        elif isinstance(each, list):
            pending += each


def _without(message: str, runs: set[tuple[str, ...]]) -> str:
    words = [found for found in _WORD.finditer(message) if found[1]]
    spans: list[list[int]] = []
    for run in zip(*(words[start:] for start in range(_RUN)), strict=False):
        if tuple(word[1] for word in run) in runs:
            if spans and run[0].start() < spans[-1][1]:
                spans[-1][1] = run[-1].end()
            else:
                spans.append([run[0].start(), run[-1].end()])
    for start, end in reversed(spans):
        message = message[:start] + MARK + message[end:]
    return message
