"""A message word by word, each kept as the error's own or dropped as a quotation."""

from __future__ import annotations

import re
from collections.abc import Callable

from .. import WITHHELD
from .texts import LONG_RUN, Run, Texts
from .words import UNSPACED, phrase_of, spans_of_words

SHORT_RUN = 3
_LONGEST_COUNT = 5
_CUT = re.compile(r"\.\.\.|…")
# What can stand between two words of one quotation's pieces. An apostrophe does not part them.
_PARTING = re.compile(r"""["`\n=(){}\[\]]|&\Z|: |\.\.\.|…|'.|.'""", re.DOTALL)
_IN_A_QUERY = re.compile(r"[?&][\w.-]+=\Z")
_SPACE = re.compile(r"[,.:;!?]? ")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_INDENTED = re.compile(r"^[ \t]+\S.*", re.MULTILINE)
_OPENING = re.compile(r"""(?:['"`]|: |\.\.\.|…)\Z""")
_CLOSING = re.compile(r"""(?:[.!?]|[^\w\x00-\x7f])+(?=['"\n]|$)""")


class Draft:
    def __init__(self, message: str, texts: Texts, names: set[str], *, is_about_data: bool) -> None:
        self.message = message
        self._is_about_data = is_about_data
        self._texts = texts
        self._names = set(names)
        self._spans = spans_of_words(message)
        self._words = [word for word, _, _ in self._spans]
        self._phrase = f" {' '.join(self._words)} "
        self._kept: set[int] = set()
        self._dropped: set[int] = set()

    def keep(self, wording: str) -> None:
        phrase = phrase_of(wording)
        if " " not in phrase:
            self._names.add(phrase)
        elif f" {phrase} " in self._phrase:
            words = phrase.split()
            for first in range(len(self._words)):
                if self._words[first : first + len(words)] == words:
                    self._kept.update(range(first, first + len(words)))

    def drop_values(self, start: int, end: int) -> None:
        """Of a repr, all but its names and its counts."""
        inside = self._between(start, end)
        fields = {at for at in inside if self.message.startswith(("(", "="), self._spans[at][2])}
        for piece in self._pieces([at for at in inside if at not in fields]):
            self._dropped.update(self._trimmed(piece))

    def drop_quotations(self, start: int, end: int, *, are_values: bool) -> None:
        """`are_values` if all here but the error's own wording was filled in, so that one word is telling."""
        inside = self._between(start, end)
        free = [at for at in inside if at not in self._kept]
        if not self._trimmed(free):
            return
        self._drop_long_runs(inside)
        # A parser shows the line at which it gave up.
        for line in _INDENTED.finditer(self.message, start, end):
            shown = self._between(*line.span())
            if self._trimmed(shown) and self._texts.has_a_reply_with(self._phrase_at(shown)):
                self._dropped.update(set(shown) - self._kept)
        for piece in self._pieces(free):
            if not (core := self._trimmed(piece)):
                continue
            is_set_off = len(core) >= SHORT_RUN and _OPENING.search(self._before(piece[0]))
            if self._is_quoted(core) if are_values or is_set_off else self._is_a_short_value(piece):
                self._dropped.update(core)
            self._dropped.update(filter(self._is_a_slug, core))
            runs = (piece[first : first + size] for size in range(1, LONG_RUN) for first in range(len(piece)))
            for run in runs:
                if self._texts.has_whole(self._phrase_at(run)):
                    self._dropped.update(self._trimmed(run))

    def drop_prose(self, start: int, end: int, least_words: int, wording: Callable[[], str]) -> None:
        """Each stretch of so many words that is neither in `wording` nor in a server's error."""
        free = [at for at in self._between(start, end) if at not in self._kept and at not in self._dropped]
        stretches = [each for each in _stretches(free) if self._is_prose(each, least_words)]
        known = wording() if stretches else ""
        for stretch in stretches:
            unknown = set(stretch)
            for first in range(len(stretch) - SHORT_RUN + 1):
                run = stretch[first : first + SHORT_RUN]
                words = tuple(self._words[at] for at in run)
                if f" {' '.join(words)} " in known or self._texts.is_in_an_error(words):
                    unknown.difference_update(run)
            for rest in _stretches(sorted(unknown)):
                if self._is_prose(rest, least_words):
                    self._dropped.update(rest)

    def result(self) -> str:
        spans: list[list[int]] = []
        for at in sorted(self._dropped):
            _, start, end = self._spans[at]
            follows = at - 1 in self._dropped and not re.search(r"""['"]\s*[:,]|=""", self._before(at))
            if follows:
                spans[-1][1] = end
            else:
                spans.append([start, end])
        message = self.message
        for start, end in reversed(spans):
            closing = _CLOSING.match(self.message, end)
            message = message[:start] + WITHHELD + message[closing.end() if closing else end :]
        return message

    def _drop_long_runs(self, inside: list[int]) -> None:
        runs = {first: tuple(self._words[first : first + LONG_RUN]) for first in inside[: 1 - LONG_RUN]}
        quoted = self._texts.runs_among(set(runs.values()))
        of_errors = set(filter(self._texts.is_in_an_error, runs.values())) if quoted else set()

        def covered(by: set[Run]) -> set[int]:
            return {at for first, run in runs.items() if run in by for at in range(first, first + LONG_RUN)}

        # A server's error that was handed to a model has a library's words around it by then.
        found = covered(quoted & of_errors) | (covered(quoted) - covered(of_errors))
        for stretch in _stretches(sorted(found)):
            # A text that was cut to a length ends, or starts, in the middle of a word.
            before, after = stretch[0] - 1, stretch[-1] + 1
            if before in inside and self._texts.has(self._phrase_at([before, *stretch[:3]]), cut_before=True):
                found.add(before)
            if after in inside and self._texts.has(self._phrase_at([*stretch[-3:], after]), cut_after=True):
                found.add(after)
        for stretch in _stretches(sorted(found - self._kept)):
            if self._trimmed(stretch):
                self._dropped.update(stretch)

    def _is_prose(self, stretch: list[int], least_words: int) -> bool:
        """Unlike a path, a list of names or a row of numbers."""
        spaced = (
            at
            for at in stretch[1:]
            if self._words[at].isalpha()
            and (_SPACE.fullmatch(self._before(at)) or _UNSPACED.match(self._words[at]))
        )
        return len(list(spaced)) >= least_words - 1 and bool(self._trimmed(stretch))

    def _is_a_short_value(self, piece: list[int]) -> bool:
        """A word or two in a library's message. Most are names, which a text may have by chance."""
        phrase, opening = self._phrase_at(piece), self.message[: self._spans[piece[0]][1]][-50:]
        if _IN_A_QUERY.search(opening):
            return self._texts.has(phrase)
        if not _OPENING.search(opening) or self._texts.is_in_an_error((phrase,)):
            return False
        is_data = self._is_about_data or phrase in self._texts.handed_over
        return is_data and self._texts.has_a_reply_with(phrase)

    def _is_a_slug(self, at: int) -> bool:
        """As a file is named after a question."""
        words = self._words[at].replace("_", " ").split()
        is_long = len(words) > SHORT_RUN and not self._is_plain(self._words[at])
        return is_long and self._texts.has(" ".join(words), cut_before=True, cut_after=True)

    def _is_quoted(self, piece: list[int]) -> bool:
        is_long = len(piece) > 1
        return self._texts.has(
            self._phrase_at(piece),
            cut_before=is_long or bool(_CUT.search(self._before(piece[0]))),
            cut_after=is_long or bool(_CUT.search(self._before(piece[-1] + 1))),
        )

    def _between(self, start: int, end: int) -> list[int]:
        return [at for at, (_, first, last) in enumerate(self._spans) if start <= first and last <= end]

    def _pieces(self, positions: list[int]) -> list[list[int]]:
        pieces: list[list[int]] = []
        for at in positions:
            if pieces and pieces[-1][-1] == at - 1 and not _PARTING.search(self._before(at)):
                pieces[-1].append(at)
            else:
                pieces.append([at])
        return pieces

    def _trimmed(self, positions: list[int]) -> list[int]:
        """Without the names and counts at its ends."""
        telling = [index for index, at in enumerate(positions) if not self._is_plain(self._words[at])]
        return positions[telling[0] : telling[-1] + 1] if telling else []

    def _is_plain(self, word: str) -> bool:
        return word in self._names or (word.isdecimal() and len(word) <= _LONGEST_COUNT)

    def _phrase_at(self, positions: list[int]) -> str:
        return " ".join(self._words[at] for at in positions)

    def _before(self, at: int) -> str:
        """What stands between a word, or the end, and the word before."""
        start = self._spans[at - 1][2] if at else 0
        return self.message[start : self._spans[at][1] if at < len(self._spans) else None]


def _stretches(positions: list[int]) -> list[list[int]]:
    stretches: list[list[int]] = []
    for at in positions:
        if stretches and stretches[-1][-1] == at - 1:
            stretches[-1].append(at)
        else:
            stretches.append([at])
    return stretches
