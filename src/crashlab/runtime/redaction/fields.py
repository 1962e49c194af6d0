"""The values of secret-named fields: in reprs, JSON, headers, queries, commands and connection strings.

The same names stand in source lines and in prose, where what follows them is evidence. So a quoted value is
taken for a literal, and a bare one only where it cannot be code or a word of a sentence.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from .formats import Span
from .names import is_cookie_jar, is_secret_name, may_be_secret_setting

_LONGEST_NAME = 80
_SHORTEST_LITERAL = 3
_SHORTEST_BARE = 6
_SHORTEST_RANDOM = 16

_QUOTE = r"\\{0,15}['\"]"
# How a name may end, and what parts it from its value. The whole name is looked at only after this is found.
_FIELD = re.compile(
    r"(?P<ending>(?i:keys?|secret|pass(?:w(?:or)?d|phrase)?|pwd|token|cookies?|credentials?|auth(?:orization)?"
    r"|signature|_pat|_base)(?:[_-]?\d\d?)?)"
    rf"(?:(?P<quote>{_QUOTE})(?:,\s{{0,40}}{_QUOTE}value{_QUOTE})?\]?)?"
    r"(?P<separator>(?:: (?:str|SecretStr))? {0,20}[=:](?!=) {0,20}|(?<=['\"]),\s{0,20}|%3[Dd]| (?=\S)|>)"
)
# Matched against the text before a name's ending, read backwards.
_START_OF_NAME = re.compile(r"(?:(?![nrt]\\|[0-9A-F][23]%)[\w-])*", re.ASCII)
_OPENING = re.compile(rf"(?P<list>\[)?(?:Secret(?:Str|Bytes)?\()?[bru]?(?P<quote>{_QUOTE})")
_NEXT_ITEM = re.compile(rf"{_QUOTE}, ?b?(?P<quote>{_QUOTE})")
_COOKIE_IN_JAR = re.compile(rf"(?:\{{|{_QUOTE}, ?){_QUOTE}[\w.-]{{1,100}}{_QUOTE}: ?(?P<quote>{_QUOTE})")
_CLOSING = re.compile(r"(?<!\\)(\\*)(['\"])(?![A-Za-z0-9])|\n")
# In `print("token: " + name)`, the quote ends a string.
_AFTER_A_STRING = re.compile(r"\s|, |\)+(?![^\s.,:])|\.format\(")
_PLACEHOLDER = re.compile(
    r"\{[A-Za-z_.]{0,80}[}\[(!:]|<[^<>\n]{0,200}>|\{\{|\$[{(]|\$[A-Z_]+\b|%s\b|%\("
    r"|(?:None|null|undefined|[Tt]rue|[Ff]alse)(?![\w-])"
)
_SCHEME = re.compile(r"(?i:bearer|basic|token|digest|negotiate|api-?key|key)(?: +|%20|$)")
_FILE = re.compile(r"(?:~|[A-Z]:)?[\w ./\\-]{1,300}\.(?:json|pem|key|p12|txt|ya?ml)")
_NAME = re.compile(r"[A-Za-z_][A-Za-z_.]*\d?")
_RANDOM_LETTERS = re.compile(r"[a-z]{20}|[A-Z]{20}|(?:[A-Z][a-z]?){3}[a-z][A-Z]{2}|(?:[A-Z][a-z]){4}")
_BARE = re.compile(r"[^\s'\"`,;&()\[\]{}\\]{0,200}")
# To the next space or field, less the punctuation of the text around it.
_WHOLE_BARE = re.compile(r"(?:(?![,;&] ?[\w-]{1,40}=|;\w{1,20} \w{1,20}=)[^\s'\"`\\])*(?<![,;&)\]}.])")
_PARAMETER = re.compile(r"&[\w.-]{1,40}=")
_IN_QUERY = re.compile(r"(?:(?!%26)[^\s&'\"#\\<>])*(?<![,.)])")
_IN_CONNECTION_STRING = re.compile(r"\{(?:[^}\n]|\}\}){0,200}\}|[^;\n'\"\\]{0,200}(?=;)")
_REST_OF_LINE = re.compile(r"(?:\"(?<==\")[^\"\n]{0,4096}\"|[^\r\n'\"\\])*")
_SETTING_FOLLOWS = re.compile(r"[^;\s]{1,200};[A-Za-z][\w ]{0,40}=")
_PROSE = re.compile(
    r"(?:argument|parameter|option|required?|missing|provided|invalid|expired|instead|string)s?"
)


# What a validator says of a field, under that field's name.
_SENTENCE = re.compile(r"[A-Z][a-z]+(?: [a-z',]+){2,40}\.?")


def field_spans(text: str) -> Iterator[Span]:
    position = 0
    while field := _FIELD.search(text, position):
        place = _Field(text, field)
        yield from place.spans()
        position = place.read_to


def value_span(name: str, value: str) -> Span | None:
    """The secret in a field's whole value. A scheme before it and a stray line break are evidence."""
    start = len(value) - len(value.lstrip())
    scheme = _SCHEME.match(value, start)
    if scheme and ("auth" in name.lower() or scheme[0].startswith("Bearer")):
        start = scheme.end()
    secret = value[start:].rstrip()
    if secret.endswith(("\\n", "\\r")):
        secret = secret[:-2].rstrip("\\").removesuffix("\\r").rstrip("\\")
    if len(secret) < _SHORTEST_LITERAL or _PLACEHOLDER.match(secret) or is_path(name, secret):
        return None
    if _PROSE.fullmatch(secret) or (_SENTENCE.fullmatch(secret) and not name.lower().endswith("phrase")):
        return None
    return start, start + len(secret)


def is_secret_pair(name: str, value: str, *, listed: bool) -> bool:
    """Whether two neighbours are a field or an option with its value, and not two keys or two nodes.

    `listed` says that they are a tuple in a list, as a mapping's items are, but also a graph's edges.
    """
    if not is_secret_name(name):
        return False
    if name.startswith("-"):
        return not value.startswith("-")
    if "-" in name or name.lower() in ("authorization", "cookie"):
        return True
    if listed and not name.endswith(("token", "credentials")):
        return True
    if name.isupper() and not value.isupper():  # A variable and its default.
        return True
    return not is_plain_name(value) or (name == "password" and value[-1].isdigit())


def is_plain_name(value: str) -> bool:
    """Whether this could be a word, or a name in a program."""
    return bool(_NAME.fullmatch(value)) and not _RANDOM_LETTERS.search(value)


def looks_random(value: str) -> bool:
    if len(value) < _SHORTEST_RANDOM or " " in value:
        return False
    return bool(_RANDOM_LETTERS.search(value)) or len(re.findall(r"\d[A-Za-z]|[A-Za-z]\d", value)) >= 3


def is_path(name: str, value: str) -> bool:
    """Whether this is the working folder, or the file in which a secret is kept."""
    if name in ("PWD", "OLDPWD"):
        return value.startswith("/") or value[1:2] == ":"
    return bool(_FILE.fullmatch(value))


class _Field:
    """One place where a name that may be a secret's is followed by something."""

    def __init__(self, text: str, found: re.Match[str]) -> None:
        before = text[max(found.start() - _LONGEST_NAME, 0) : found.start()]
        length = _end(_START_OF_NAME, before[::-1], 0)
        self.text = text
        self.name = text[found.start() - length : found.end("ending")]
        self.lead = before[: len(before) - length]
        self.is_quoted = bool(found["quote"])
        self.separator = found["separator"]
        self.start = found.end()
        self.read_to = self.start
        """The search goes on from here. To read a long value twice would make it quadratic."""

    def spans(self) -> Iterator[Span]:
        if self.separator == " " and not self.name.startswith("--"):
            return
        # The name of a pair is a whole string, not the last word of a sentence, and no member of a set.
        if self.separator.startswith(",") and not re.search(r"(?<!\{)['\"]$", self.lead):
            return
        if is_secret_name(self.name):
            yield from self._values()
        elif is_cookie_jar(self.name):
            yield from self._literals(_COOKIE_IN_JAR.match(self.text, self.start), _COOKIE_IN_JAR)
        elif self.name.isupper() and may_be_secret_setting(self.name):
            yield from (span for span in self._values() if looks_random(self.text[span[0] : span[1]]))

    def _values(self) -> Iterator[Span]:
        if self.separator == ">":
            end = self.text.find("</", self.start, self.start + 4096) if self.lead.endswith("<") else -1
            if end > 0 and self.text.startswith(self.name, end + 2):
                yield from self._secret_in(self.start, end)
        elif opening := _OPENING.match(self.text, self.start):
            if self.is_quoted or not _AFTER_A_STRING.match(self.text, opening.end()):
                yield from self._literals(opening, _NEXT_ITEM if opening["list"] else None)
        elif not self.separator.startswith(","):
            yield from self._secret_in(self.start, self._end_of_bare())

    def _secret_in(self, start: int, end: int) -> Iterator[Span]:
        span = value_span(self.name, self.text[start:end])
        if span or end - start > _LONGEST_NAME:
            self.read_to = end
        if span:
            yield start + span[0], start + span[1]

    def _literals(self, opening: re.Match[str] | None, following: re.Pattern[str] | None) -> Iterator[Span]:
        while opening:
            start, end = opening.end(), self._end_of_literal(opening)
            if self.separator.startswith(","):
                listed = self.lead.rstrip("b\\'\"").endswith(("[(", "), ("))
                if not is_secret_pair(self.name, self.text[start:end], listed=listed):
                    return
            yield from self._secret_in(start, end)
            opening = following.match(self.text, end) if following else None

    def _end_of_literal(self, opening: re.Match[str]) -> int:
        """Each layer of JSON or repr around a text doubles its backslashes, and gives its quotes one."""
        depth, quote = len(opening["quote"]) - 1, opening["quote"][-1]
        for found in _CLOSING.finditer(self.text, opening.end()):
            if found[0] == "\n":
                return found.start()
            backslashes = len(found[1])
            if found[2] != quote or backslashes % (2 * depth + 2) != depth:
                continue
            # With more, the value ends in a backslash, or the quote was escaped in a layer further in.
            if backslashes == depth or self.text.startswith((",", "}", ")", "]"), found.end()):
                return found.end() - depth - 1
        return len(self.text)

    def _end_of_bare(self) -> int:
        """Where an unquoted secret ends. If there is none, that is at its start."""
        text, start, name = self.text, self.start, self.name.lower()
        word = text[start : _end(_BARE, text, start)]
        if self.is_quoted:
            return start + len(word) if "pass" in name and word.isdigit() else start
        in_query = self.lead.endswith(("?", "&", "&amp;")) or _PARAMETER.match(text, start + len(word))
        if self.separator.startswith("%") or (self.separator == "=" and in_query):
            return _end(_IN_QUERY, text, start)
        if self.separator == "=" and (self.lead.endswith(";") or _SETTING_FOLLOWS.match(text, start)):
            return max(_end(_IN_CONNECTION_STRING, text, start), _end(_WHOLE_BARE, text, start))
        if name.endswith("cookie") and "=" in word:
            return _end(_REST_OF_LINE, text, start)
        if name.endswith("authorization") and (scheme := _SCHEME.match(text, start)):
            start = scheme.end()
            word = text[start : _end(_BARE, text, start)]
        after = text[start + len(word) : start + len(word) + 1]
        return _end(_WHOLE_BARE, text, start) if self._is_literal(word, after) else self.start

    def _is_literal(self, word: str, after: str) -> bool:
        if not word or _PLACEHOLDER.match(self.text, self.start) or self._is_code(word, after):
            return False
        if self.separator == "=" and self._is_setting(after):
            return True
        if len(word) < _SHORTEST_BARE:
            return False
        if self.separator == " ":
            return word[0] != "-" and (not _is_word(word) or _is_odd_word(word))
        if self.separator == "=":
            return not _is_word(word)
        if "=" in self.separator:  # With spaces around it, as in an INI file, but far more often in code.
            return looks_random(word)
        return self._is_value_after_colon(word, after)

    def _is_code(self, word: str, after: str) -> bool:
        """A call, a subscript, or a variable that is passed on."""
        if word.lower() == self.name.lower():
            return True
        if not word.replace(".", "_").isidentifier() or looks_random(word.replace(".", " ")):
            return False
        is_passed_on = after in (",", ")") or "." in word
        is_variable = is_secret_name(word) or (word.isupper() and "_" in word)
        return after in ("(", "[") or (is_passed_on and is_variable)

    def _is_setting(self, after: str) -> bool:
        """A variable in a shell, an option, or a password for libpq: any value at all is the secret."""
        if self.name.isupper() or self.name.startswith("-"):
            return True
        return self._is_password() and after not in (",", ")") and not self.lead.endswith("(")

    def _is_value_after_colon(self, word: str, after: str) -> bool:
        """After a colon in a sentence comes its next word. In a header or in YAML comes the value."""
        if looks_random(word) or (self.separator == ": " and re.search(r"\d", word)):
            return True
        starts_line = self.lead.rstrip(" ")[-1:] in ("", "\n") or self.lead.endswith("\\n")
        fills_line = starts_line and after in ("", "\r", "\n", "\\")
        is_header = "-" in self.name
        if not _is_word(word):
            return is_header or fills_line
        return fills_line and (is_header or self._is_password()) and _is_odd_word(word)

    def _is_password(self) -> bool:
        return self.name.lower().endswith(("password", "passwd", "passphrase"))


def _is_word(text: str) -> bool:
    return is_plain_name(text.rstrip(".:!?")) and not text[-1].isdigit()


def _is_odd_word(word: str) -> bool:
    """Whether this is a word that would hardly follow an option or a header in a sentence."""
    return len(word) >= 8 and word.isalpha() and word.islower() and not _PROSE.fullmatch(word)


def _end(pattern: re.Pattern[str], text: str, start: int) -> int:
    found = pattern.match(text, start)
    return found.end() if found else start
