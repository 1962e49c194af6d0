"""Taking what a message quotes out of it, and leaving the error's own words.

Those words reach the texts as well, whenever an error is handed to a model. They are known by the code that
raised it.
"""

from __future__ import annotations

import ast
import builtins
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from types import CodeType, FunctionType

from .. import WITHHELD
from ..exceptions import Message
from ..redaction import redact
from ..shapes.statements import statements_at, tree_of
from ..shapes.values import as_data, walk
from ..stacks import is_plumbing, is_users
from .texts import LONG_RUN, Run, Texts
from .words import UNSPACED, phrase_of, spans_of_words, without_encoded_prose

_USUAL_NAMES = (
    *vars(builtins),
    "agent",
    "input",
    "messages",
    "model",
    "module",
    "lambda",
    "withheld",
    "output",
    "redacted",
    "role",
    "tools",
)
_SHORT_RUN = 3
_LONGEST_COUNT = 5
_SENTENCE = 5
_LIBRARY_FRAMES = 3
_APP_FRAMES = 2
_PLACEHOLDER = re.compile(r"%(?:\(\w+\))?[-\d.]*[a-z]|\{[^{}]*\}")
_CUT = re.compile(r"\.\.\.|…")
# What can stand between two words of one quotation's pieces. An apostrophe does not part them.
_PARTING = re.compile(r"""["`\n=(){}\[\]]|&\Z|: |\.\.\.|…|'.|.'""", re.DOTALL)
_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'?|"(?:[^"\\]|\\.)*"?)"""
# Pydantic shows the value that it refused, and what a validator said.
_INPUT = re.compile(r"(?<=input_value=).*?(?=, input_type=|$)", re.MULTILINE)
_OF_PYDANTIC = re.compile(
    r"(?:(?<=Value error, )|(?<=Assertion failed, )).*|(?<=Input tag )'.*?'"
    # Of the way to a field, the first step is the model's own, unless it is the very fault.
    r"|^\S.*(?=\n  Extra inputs)|(?<=\w\.)\S+(?=\n  [A-Z])",
    re.MULTILINE,
)
# All else that Python quotes in these errors is the name of a type or of an operator.
_NAMED_BY_A_VALUE = re.compile(rf"(?:(?<=keyword argument )|(?<=attribute )){_QUOTED}")
# In the repr of a message or a request.
_CONTENT = re.compile(rf"""\b(?:content|text|prompt|query)['"]?(?:=|: )({_QUOTED})""")
_OF_AN_ERROR = re.compile(r"[a-z](?:Error|Exception)\b|\[Errno |\bError code: ")
_IN_A_QUERY = re.compile(r"[?&][\w.-]+=\Z")
_SPACE = re.compile(r"[,.:;!?]? ")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_INDENTED = re.compile(r"^[ \t]+\S.*", re.MULTILINE)
_OPENING = re.compile(r"""(?:['"`]|: |\.\.\.|…)\Z""")
_CLOSING = re.compile(r"""(?:[.!?]|[^\w\x00-\x7f])+(?=['"\n]|$)""")


class Quotations:
    def __init__(self, texts: Texts, declared: Iterable[str]) -> None:
        self._texts = texts
        frames = texts.failure.frames if texts.failure else ()
        codes = [frame.f_code for frame in frames if is_users(frame.f_code.co_filename)]
        codes = [code for code in codes if not texts.is_generated(code.co_filename)]
        spelt = (name for code in codes for name in (code.co_name, *code.co_names))
        self._names = set(phrase_of(" ".join([*_USUAL_NAMES, *texts.names, *declared, *spelt])).split())
        self._of_python: list[str] = []
        """The wording of the errors that were read so far, where no source has it."""
        self._results: list[str] = []

    def name(self, name: str) -> str:
        """A key or a node, unless it is some reply's word and none of the app's."""
        phrase = phrase_of(name)
        return name if self._names.issuperset(phrase.split()) or not self._texts.has(phrase) else WITHHELD

    def without(self, message: str) -> str:
        # Secrets go first: what is left of one would no longer be recognised.
        text = without_encoded_prose(redact(str(message)))
        raised = message if isinstance(message, Message) else None
        draft = _Draft(text, self._texts, self._names, is_about_data=bool(raised and _is_about_data(raised)))
        for wording in (*_wording(raised), *self._of_python):
            draft.keep(wording)
        for value in _INPUT.finditer(draft.message):
            draft.drop_values(*value.span())
        zones = self._values_in(raised, draft.message) if raised else None
        is_the_apps = raised is not None and raised.is_raised_by_the_app
        if zones is None:
            draft.drop_quotations(0, len(draft.message), are_values=is_the_apps)
        for start, end in zones or ():
            draft.drop_quotations(start, end, are_values=True)
        # A text may be too old to be known. So where one would stand, prose has to prove that it is none.
        doubted = [(*found.span(1), _SHORT_RUN) for found in _CONTENT.finditer(draft.message)]
        if raised and zones and raised.kind.__module__ == "builtins" and not issubclass(raised.kind, OSError):
            doubted += [(*zone, _SHORT_RUN) for zone in zones]
        if is_the_apps:
            error = _OF_AN_ERROR.search(draft.message)
            doubted.append((0, error.start() if error else len(draft.message), _SENTENCE))
        for start, end, least_words in doubted:
            draft.drop_prose(start, end, least_words, partial(self._known_wording, raised))
        result = draft.result()
        self._results.append(result)
        if zones is not None:
            self._of_python += result.split(WITHHELD)
        return result

    def _known_wording(self, raised: Message | None) -> str:
        """What the errors so far said, and the literals and constants of the app's last functions."""
        codes = [code for code in (raised.codes if raised else ()) if is_users(code.co_filename)]
        codes = [code for code in codes[-_APP_FRAMES:] if not self._texts.is_generated(code.co_filename)]
        frames = self._texts.failure.frames if self._texts.failure else ()
        constants = [
            as_data(frame.f_globals.get(name))
            for frame in frames
            if frame.f_code in codes
            for name in frame.f_code.co_names
            if name.isupper() and type(frame.f_globals.get(name)) in (str, dict)
        ]
        wordings = [*self._results, *(literal for code in codes for literal in _literals(code))]
        wordings += [part for _, part in walk(constants) if type(part) is str]
        return f" {phrase_of(' '.join(wordings))} "

    def _values_in(self, raised: Message, message: str) -> list[tuple[int, int]] | None:
        """Where compiled code puts values in its message. None if that is not known of this error."""
        if issubclass(raised.kind, ImportError | NameError) and raised.kind.__module__ == "builtins":
            return self._names_in(raised, message)
        if not raised.is_native:
            return None
        if raised.kind.__module__.startswith("pydantic_core"):
            return [found.span() for found in _OF_PYDANTIC.finditer(message)]
        if raised.kind.__module__ != "builtins":
            return None
        is_about_types = issubclass(raised.kind, TypeError | AttributeError)
        return [
            found.span() for found in re.finditer(_NAMED_BY_A_VALUE if is_about_types else _QUOTED, message)
        ]

    def _names_in(self, raised: Message, message: str) -> list[tuple[int, int]] | None:
        """A name that is missing is the source's own, unless a model wrote the code or chose the module."""
        files = [code.co_filename for code in raised.codes]
        *_, asker = "", *(file for file in files if "importlib" not in file)
        if self._texts.is_generated(asker) or (is_users(asker) and files[-1:] != [asker]):
            return [found.span() for found in re.finditer(_QUOTED, message)]
        return [] if raised.is_native or files[-1:] != [asker] else None


class _Draft:
    """A message, word by word."""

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
            is_set_off = len(core) >= _SHORT_RUN and _OPENING.search(self._before(piece[0]))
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
            for first in range(len(stretch) - _SHORT_RUN + 1):
                run = stretch[first : first + _SHORT_RUN]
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
        is_long = len(words) > _SHORT_RUN and not self._is_plain(self._words[at])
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


def _is_about_data(raised: Message) -> bool:
    """Whether a database refused a query, or Python's own library a value."""
    if any(base.__name__ in ("DatabaseError", "DBAPIError") for base in raised.kind.__mro__):
        return True
    return issubclass(raised.kind, ValueError) and any(
        is_plumbing(code.co_filename) for code in raised.codes[-1:]
    )


def _wording(raised: Message | None) -> Iterator[str]:
    """The texts and names in the code that raised an error, and in its class."""
    if raised is None:
        return
    methods = (each for base in raised.kind.__mro__ for each in vars(base).values())
    codes = [method.__code__ for method in methods if type(method) is FunctionType]
    codes += [code for code in raised.codes[-_LIBRARY_FRAMES:] if not is_users(code.co_filename)]
    literals = [literal for code in codes for literal in _literals(code)]
    if raised.is_raised_by_the_app:
        literals += _literals_of_the_raise(raised.codes[-1].co_filename, raised.line)
    for literal in literals:
        yield from _PLACEHOLDER.split(literal)
    for code in codes:
        yield from code.co_names


def _literals(code: CodeType) -> Iterator[str]:
    for constant in code.co_consts:
        yield from (
            each for each in (constant if type(constant) is tuple else [constant]) if type(each) is str
        )


def _literals_of_the_raise(file: str, line: int) -> list[str]:
    """The app's other literals may be prompts."""
    tree = tree_of(file)
    statements = statements_at(tree, line)[-1:]
    match statements:
        case [ast.Raise(exc=ast.Call(args=[ast.Name(name)]), lineno=first)]:
            match statements_at(tree, first - 1)[-1:]:
                case [ast.Assign(targets=[ast.Name(target)]) as before] if target == name:
                    statements.append(before)
        case [ast.Assert(msg=message)]:
            statements = [message] if message else []
        case [ast.Raise()]:
            pass
        case _:
            statements = []
    nodes = (node for statement in statements for node in ast.walk(statement))
    return [node.value for node in nodes if isinstance(node, ast.Constant) and type(node.value) is str]
