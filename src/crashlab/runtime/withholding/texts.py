"""The prompts, replies and tool results that the process has seen lately, to look phrases up in."""

from __future__ import annotations

import linecache
import os
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from ..events import STARTED
from ..model_replies import documents_in
from ..replies import Log
from ..shapes import vocabulary
from ..shapes.contents import Contents, reports_error
from ..shapes.values import as_data, fields_of, is_code, json_in, walk
from ..stacks import Failure, is_users, module_of
from .words import is_prose, phrase_of

LONG_RUN = 7
"""So many words in a row are not the same in two texts by chance. Five are: "can only be used in"."""
Run = tuple[str, ...]

# Under these keys even a single word is what someone said. Under others it is a setting or an id.
_SAID = frozenset({"content", "text", "input", "prompt", "system", "instructions", "output", "arguments"})
_GIVEN_TO_LIBRARIES = ("input", "messages", "prompt", "prompts", "user_prompt", "template")
_MOST_VARIABLES = 300
_LAST_FRAMES = 3
_LONGEST_VALUE = 100


class Texts:
    """Read only when something is looked up: many messages hold only names and the error's own words."""

    def __init__(self, failure: Failure | None) -> None:
        self.failure = failure

    def has(self, phrase: str, *, cut_before: bool = False, cut_after: bool = False) -> bool:
        """Where it was cut, a phrase may start or end in the middle of a word."""
        sought = f"{'' if cut_before else ' '}{phrase}{'' if cut_after else ' '}"
        return self._read.has(sought)

    def has_a_reply_with(self, phrase: str) -> bool:
        return any(f" {phrase} " in reply for reply in self._read.replies) and self.has(phrase)

    def is_generated(self, file: str) -> bool:
        """Whether code may be a model's: it has no source, or its file is new and all in a reply."""
        if file.startswith("<"):
            return is_users(file) and not linecache.getlines(file)
        try:
            is_new = is_users(file) and os.path.getmtime(file) >= STARTED - 1
        except OSError:  # A temporary file.
            is_new = True
        phrase = phrase_of("".join(linecache.getlines(file))) if is_new else ""
        return bool(phrase) and self.has_a_reply_with(phrase)

    def has_whole(self, phrase: str) -> bool:
        """Whether it is all of a short message, argument or result."""
        return phrase in self._read.short and self.has(phrase)

    def runs_among(self, runs: set[Run]) -> set[Run]:
        """Those that the texts have."""
        found = runs.intersection(self._runs()) if runs else ()
        return {run for run in found if not self._read.is_a_servers(f" {' '.join(run)} ")}

    def is_in_an_error(self, run: Run) -> bool:
        """Whether a server said it of an error, be it in its own words or as an echo."""
        return any(f" {' '.join(run)} " in account for account in self._read.accounts)

    @cached_property
    def names(self) -> frozenset[str]:
        """Those that the app's source spells out."""
        frames = self.failure.frames if self.failure else ()
        return vocabulary.of_the_app([frame.f_code.co_filename for frame in frames])[0]

    @cached_property
    def handed_over(self) -> set[str]:
        """The short texts in the variables of the last frames, which a library's message may repeat."""
        frames = self.failure.frames[-_LAST_FRAMES:] if self.failure else ()
        values = (value for frame in frames for value in list(frame.f_locals.values()))
        return {phrase_of(value) for value in values if type(value) is str and len(value) < _LONGEST_VALUE}

    @property
    def invented_tools(self) -> set[str]:
        return self._read.invented_tools

    def _runs(self) -> Iterator[Run]:
        words = self._read.text.split()
        return zip(*(words[start:] for start in range(LONG_RUN)), strict=False)

    @cached_property
    def _read(self) -> _Reading:
        reading = _Reading()
        for kept in Log.recent.copy():
            reading.exchange(Contents(kept))
        for text in Log.texts.copy():
            reading.replied(text)
        if self.failure is not None:
            reading.failure(self.failure)
        return reading


class _Reading:
    """In the order of time, which tells a server that echoes a prompt from a prompt that quotes a server."""

    def __init__(self) -> None:
        self.short: set[str] = set()
        self.invented_tools: set[str] = set()
        self.replies: list[str] = []
        self._seen: set[str] = set()
        self._phrases: list[str] = []
        self._length = 0
        self.accounts: dict[str, int] = {}
        """What servers said of their errors, each with the length of the text by then."""

    @cached_property
    def text(self) -> str:
        return "".join(self._phrases)

    def has(self, sought: str) -> bool:
        return sought in self.text and not self.is_a_servers(sought)

    def is_a_servers(self, sought: str) -> bool:
        """Whether a server said it first."""
        lengths = (length for account, length in self.accounts.items() if sought in account)
        length = next(lengths, None)
        return length is not None and self.text.find(sought, 0, length) < 0

    def exchange(self, reply: Contents) -> None:
        sent = (reply.exchange.request_body or b"").decode(errors="replace")
        if documents := documents_in(sent)[0]:
            self._document(documents)
        else:
            self._add(sent)
        if reply.model:
            for text in (*(text for _, text in reply.texts), reply.model.refusal):
                self.replied(text)
            names = {call.name for call in reply.model.calls.values()}
            for name in names:
                if f'"{name}"' not in sent:
                    self.invented_tools.add(name)
                    self.said(name)
        failed = (reply.exchange.status or 0) >= 400
        accounts = [each for each in reply.documents if failed or reports_error(each)]
        for path, part in walk(accounts):
            if path[-1:] == ("failed_generation",) and type(part) is str:
                self.said(part)
        if failed or accounts:
            account = repr(accounts) if accounts else reply.body
            self.accounts.setdefault(f" {phrase_of(account)} ", self._length)
        elif reply.model:
            self._rest_of(reply.documents)
        elif reply.is_text:
            self._add(reply.body)

    def _rest_of(self, documents: list[Any]) -> None:
        """A model's thoughts and other choices. A stream has each in pieces, under the same keys."""
        pieces = defaultdict(list)
        for path, part in walk(documents):
            if type(part) is str:
                pieces[path[1:]].append(part)
        self._document(["".join(each) for each in pieces.values()])

    def replied(self, text: str) -> None:
        self.replies.append(f" {phrase_of(text)} ")
        self.said(text)

    def said(self, text: str) -> None:
        """A whole message or result. If it is JSON, so is each text in it."""
        if text not in self._seen:
            for part in (text, *(part for _, part in walk(json_in(text)[1]) if type(part) is str)):
                self._add(part, is_whole=True)

    def failure(self, failure: Failure) -> None:
        """What never crossed the wire, or did too long ago, is still in the variables."""
        values: dict[int, Any] = {}
        for frame in reversed(failure.frames):
            is_the_apps = is_users(frame.f_code.co_filename)
            for name, value in list(frame.f_locals.items()):
                # A constant may be an error's wording. If it is a prompt, it is known from where it was sent.
                is_data = name in _GIVEN_TO_LIBRARIES or (is_the_apps and not str(name).isupper())
                # A template's error quotes what it took for a variable.
                is_data |= name == "self" and module_of(frame).startswith("langchain_core.prompts")
                if is_data and not str(name).startswith("__") and not _is_code_or_error(value):
                    values[id(value)] = value
            for name in frame.f_code.co_names if is_the_apps else ():
                if type(history := frame.f_globals.get(name)) is list:
                    values[id(history)] = history
        errors = failure.errors
        # An error's message is often put together in a variable.
        self._seen.update(text for error in errors for text in error.args if type(text) is str)
        for error in errors:
            if type(text := fields_of(error).get("llm_output")) is str:
                self._seen.discard(text)
                self.said(text)
        self._document([as_data(value) for value in list(values.values())[:_MOST_VARIABLES]])

    def _document(self, data: Any) -> None:
        for path, part in walk(data):
            if type(part) is str and path[-1] in _SAID:
                self.said(part)
            elif type(part) is str and is_prose(part):
                self._add(part)

    def _add(self, text: str, *, is_whole: bool = False) -> None:
        if text in self._seen:
            return
        self._seen.add(text)
        phrase = phrase_of(text)
        # No run of words goes from one text into the next.
        self._phrases.append(f" {phrase} |")
        self._length += len(self._phrases[-1])
        if is_whole and phrase.count(" ") < LONG_RUN - 1:
            self.short.add(phrase)


def _is_code_or_error(value: object) -> bool:
    return is_code(value) or issubclass(type(value), BaseException)
