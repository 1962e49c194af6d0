"""Taking what a message quotes out of it, and leaving the error's own words.

Those words reach the texts as well, whenever an error is handed to a model. They are known by the code that
raised it.
"""

from __future__ import annotations

import ast
import builtins
import re
from collections.abc import Iterable, Iterator
from functools import partial
from types import CodeType, FunctionType

from .. import WITHHELD
from ..exceptions import Message
from ..redaction import redact
from ..shapes.statements import statements_at, tree_of
from ..shapes.values import as_data, walk
from ..stacks import is_plumbing, is_users
from .draft import SHORT_RUN, Draft
from .texts import Texts
from .words import phrase_of, without_encoded_prose

_USUAL_NAMES = (
    *vars(builtins),
    *("agent", "input", "lambda", "messages", "model", "module", "output", "role", "tools"),
    *("redacted", "withheld"),
)
_SENTENCE = 5
_LIBRARY_FRAMES = 3
_APP_FRAMES = 2
_PLACEHOLDER = re.compile(r"%(?:\(\w+\))?[-\d.]*[a-z]|\{[^{}]*\}")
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
        draft = Draft(text, self._texts, self._names, is_about_data=bool(raised and _is_about_data(raised)))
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
        doubted = [(*found.span(1), SHORT_RUN) for found in _CONTENT.finditer(draft.message)]
        if raised and zones and raised.kind.__module__ == "builtins" and not issubclass(raised.kind, OSError):
            doubted += [(*zone, SHORT_RUN) for zone in zones]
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
