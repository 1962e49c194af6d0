"""The secrets among this process's variables, in each spelling that a text may give them."""

from __future__ import annotations

import html
import json
import os
import re
import time
from binascii import b2a_base64
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, ClassVar
from urllib.parse import quote, quote_plus, unquote

from .fields import field_spans, is_path, is_plain_name, looks_random
from .formats import Span, format_spans
from .names import is_secret_name, may_be_secret_setting

_MOST_SECRETS = 300
_SHORTEST = 6
_SHORTEST_WORD = 8
_SHORTEST_PIECE = 8
_SHORTEST_UNIQUE = 16
# Stand-ins and defaults of local set-ups. They keep nothing secret, and tracebacks are full of them.
_COMMON = re.compile(
    r"(?i)pass(?:word|phrase)|postgres(?:ql)?|lang(?:chain|graph|smith|fuse)|crashlab|pgvector|rabbitmq|database"
    r"|anthropic|local(?:host|stack)|(?:dis|en)abled|required|optional|anything|whatever|placeholder|undefined"
    r"|development|production|internal|not[_ -]?(?:needed|required|used|set)"
    r"|(?:access|secret)[_-](?:key|token)"
)
_REFERENCE = re.compile(r"\$\{?[A-Z_]+\}?|[A-Z]+(?:_[A-Z]+)+")
_CUT = re.compile(r"\.\.\.|…| \[\.\.\.\]|\*\*\*")
_CUT_ENDINGS = ("...", "…", "[...] ", "***")
_DOTENV = re.compile(r"""(?m)^[ \t]*(?:export )?(\w+)[ \t]*=[ \t]*(?:"([^"]*)"|'([^']*)'|(\S+))""")


class KnownSecrets:
    """Finds the given values in a text."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self.secrets = frozenset(secrets)
        unique = [secret for secret in self.secrets if not _could_be_a_word(secret)]
        self._anywhere = {spelling for secret in unique for spelling in _spellings(secret)}
        self._encoded = {spelling for secret in self.secrets for spelling in _in_base64(secret)}
        self._words = {word for secret in self.secrets if secret not in unique for word in _spellings(secret)}

    def spans(self, text: str) -> Iterator[Span]:
        for secret in [each for each in (*self._anywhere, *self._encoded) if each in text]:
            yield from _occurrences(secret, text)
        for word in [each for each in self._words if each in text]:
            # Not as a part of a longer word, of a path or of a module's name.
            alone = rf"(?:(?<!\w)|(?<=\\[nrt])|(?<=%\w\w)){re.escape(word)}(?![\w/]|\.\w)"
            yield from (found.span() for found in re.finditer(alone, text))
        if self._anywhere and _CUT.search(text):
            for secret in self._anywhere:
                yield from _pieces(secret, text)


class _Memory:
    """Shared by threads without a lock, which could be held across a fork."""

    environment: Mapping[Any, Any] = {}
    last_seen: ClassVar[dict[str, float]] = {}
    known = KnownSecrets()


def known_secrets() -> KnownSecrets:
    """Those of the variables as they are now, and as they were each time that this was asked."""
    # This runs for every text. The mapping's own dict compares in a hundredth of the time that it does.
    current = getattr(os.environ, "_data", os.environ)
    if current != _Memory.environment:
        copy = dict(current)
        _learn({os.fsdecode(name): os.fsdecode(value) for name, value in copy.items()})
        _Memory.environment = copy
    return _Memory.known


def remember(variables: Mapping[str, str]) -> None:
    """From now on, treat these like the process's own variables."""
    known_secrets()
    _learn(variables)


def remember_dotenv(path: str | os.PathLike[str]) -> None:
    """Remember the variables that another process may load from this file, if there is one."""
    remember(dotenv_variables(path))


def dotenv_variables(path: str | os.PathLike[str]) -> dict[str, str]:
    if os.path.isfile(path):
        with suppress(OSError), open(path, encoding="utf-8-sig", errors="replace") as file:
            return {name: "".join(value) for name, *value in _DOTENV.findall(file.read())}
    return {}


def _learn(variables: Mapping[str, str]) -> None:
    found = {name: _secrets_in(name, value) for name, value in variables.items()}
    # A password that is also the name of the user or of the database is no secret that we could keep.
    public = {variables[name] for name, secrets in found.items() if not secrets}
    for secrets in found.values():
        for secret in secrets:
            if not (secret in public and is_plain_name(secret)):
                _Memory.last_seen[secret] = time.monotonic()
    # An app that renews a token every minute must not make this grow for ever.
    by_age = sorted(_Memory.last_seen.copy().items(), key=lambda item: item[1])
    for secret, _ in by_age[:-_MOST_SECRETS]:
        _Memory.last_seen.pop(secret, None)
    # Again, if another thread has learnt more meanwhile.
    while (latest := frozenset(_Memory.last_seen)) != _Memory.known.secrets:
        _Memory.known = KnownSecrets(latest)


@lru_cache(maxsize=1024)
def _secrets_in(name: str, value: str) -> tuple[str, ...]:
    """A variable's whole value if its name says so, and the passwords inside a URL or the like."""
    value = value.strip().strip("'\"")
    inner = [value[start:end] for start, end in (*format_spans(value), *field_spans(value))]
    found = [each for each in inner if not (is_plain_name(each) and value.count(each) > 1)]
    found += map(unquote, list(found))
    if _is_secret_variable(name, value):
        parts = re.split(r"[\s,:]+", value)
        found += [value, *(part for part in parts if looks_random(part))]
        if name.upper().endswith("AUTH"):  # A user and a password.
            found += re.split("[:/]", value, maxsplit=1)[1:]
    return tuple(each for each in dict.fromkeys(found) if _can_be_told_apart(each, name))


def _is_secret_variable(name: str, value: str) -> bool:
    if is_path(name, value):
        return False
    if is_secret_name(name):
        return not (value.startswith("/") and os.path.exists(value))
    if not may_be_secret_setting(name):
        return False
    if name.upper().endswith(("_PASS", "_PW")):
        return True
    return looks_random(value) or (name.upper().endswith(("KEY", "AUTH")) and not is_plain_name(value))


def _can_be_told_apart(secret: str, name: str) -> bool:
    """Whether it can be removed from every text without taking ordinary words and numbers with it."""
    if _COMMON.fullmatch(secret) or secret.lower() in name.lower():
        return False
    if _REFERENCE.fullmatch(secret) and is_secret_name(secret):
        return False
    is_mixed = re.search(r"[A-Za-z]", secret) and re.search(r"[^A-Za-z_ -]", secret)
    return len(secret) >= (_SHORTEST if is_mixed else _SHORTEST_WORD)


def _could_be_a_word(secret: str) -> bool:
    if len(secret) < _SHORTEST_WORD:
        return True
    return len(secret) < _SHORTEST_UNIQUE and bool(re.fullmatch(r"[A-Za-z_ -]+|\d+", secret))


def _spellings(secret: str) -> set[str]:
    data = secret.encode(errors="replace")
    spellings = {secret, repr(data)[2:-1], ascii(secret)[1:-1]}
    # An error's message holds a repr, say, and a JSON log holds that message.
    for _ in range(2):
        for text in list(spellings):
            spellings |= {json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]}
            spellings |= {repr(text)[1:-1], repr(f'"{text}')[2:-1]}
    in_urls = {quote(data), quote(data, safe=""), quote_plus(data), quote(data, safe="!$&'()*+,/:;=?@")}
    in_urls |= {re.sub("%..", lambda escape: escape[0].lower(), text) for text in in_urls}
    return (
        spellings | in_urls | {quote(quote(data, safe="")), secret.replace("/", "\\/"), html.escape(secret)}
    )


def _in_base64(secret: str) -> Iterator[str]:
    """The characters that depend on the secret alone, for each length of what precedes it."""
    data = secret.encode(errors="replace")
    for offset in range(3):
        encoded = b2a_base64(bytes(offset) + data).decode()
        own = encoded[(offset * 4 + 2) // 3 : (offset + len(data)) * 4 // 3]
        if len(own) >= _SHORTEST_PIECE:
            yield from (own, own.replace("+", "-").replace("/", "_"))


def _occurrences(secret: str, text: str) -> Iterator[Span]:
    start = text.find(secret)
    while start >= 0:
        yield start, start + len(secret)
        start = text.find(secret, start + len(secret))


def _pieces(secret: str, text: str) -> Iterator[Span]:
    """What is left of a secret beside an ellipsis, as when pydantic shortens an input."""
    for start, _ in _occurrences(secret[:_SHORTEST_PIECE], text):
        end = start + _shared(secret, text[start : start + len(secret)])
        if _CUT.match(text, end):
            yield start, end
    for _, end in _occurrences(secret[-_SHORTEST_PIECE:], text):
        start = end - _shared(secret[::-1], text[max(end - len(secret), 0) : end][::-1])
        if text.endswith(_CUT_ENDINGS, 0, start):
            yield start, end


def _shared(one: str, other: str) -> int:
    """For how many characters two texts begin alike."""
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071
