"""Taking the credentials out of what goes in a capsule."""

from __future__ import annotations

import base64
import codecs
import json
import os
import re
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any

from ..redaction import MARK, is_secret_name, redact, redact_value, remember
from ..redaction.fields import looks_random
from ..redaction.variables import dotenv_variables

_LONGEST_SETTING = 4000
_SHORTEST_SECRET = 8
# These belong to the machine or to crashlab, or make a program run code. A replay has its own, or none.
_NOT_SETTINGS = re.compile(
    r"(?i)(?:PYTHON(?!HASHSEED$|UTF8$|OPTIMIZE$)|PYTEST_|LD_|DYLD_|XDG_|SSH_|GIT_|BASH|NODE_|NPM_|PERL|RUBY"
    r"|JAVA|CONDA|PYENV|UV_|PIP_|CRASHLAB_|DBUS_|TERM|LESS|OPENSSL_|GCONV_|_).*"
    r"|.*(?:_PROXY|_CA_BUNDLE)|SSL_CERT_.*|SSLKEYLOGFILE|PATH|HOME|(?:OLD)?PWD|TMPDIR|TE?MP|SHELL|SHLVL|ENV_FILE"
    r"|USER|LOGNAME|HOSTNAME|MAIL|DISPLAY|EDITOR|VISUAL|(?:MAN)?PAGER|BROWSER|LS_COLORS|VIRTUAL_ENV.*|PS\d"
)
_NAMES_A_THING = re.compile(r"(?i).*(?:MODEL|DEPLOYMENT|VERSION|ENGINE|REGION|(?:THREAD|USER|PROJECT)_ID).*")
_DELTA = re.compile(r'("(?:content|text|delta|arguments|partial_json)": ?")((?:[^"\\]|\\.)*)')

_sent_secrets: deque[str] = deque(maxlen=200)


def is_setting(name: str) -> bool:
    return bool(re.fullmatch(r"[\w.-]+", name)) and not _NOT_SETTINGS.fullmatch(name)


def settings(variables: Mapping[str, str], folder: str) -> dict[str, str]:
    """The variables that may have steered a program, with those that it may load from `.env`."""
    variables = {**dotenv_variables(os.path.join(folder, ".env")), **variables}
    remember(variables)

    def public(name: str, value: str) -> str:
        # Whatever its name, one random word is more likely a key than a setting.
        opaque = re.fullmatch(r"[\w+/=-]{20,}", value) and looks_random(value) and value[0] != "/"
        if opaque and not _NAMES_A_THING.fullmatch(name):
            return MARK
        return redact_value(value, name)  # type: ignore[no-any-return]

    return {
        name: public(name, value)
        for name, value in sorted(variables.items())
        if is_setting(name) and len(value) <= _LONGEST_SETTING
    }


def learn_from(headers: Iterable[tuple[str, str]]) -> None:
    """A key that is in no variable is known by the header that carries it, in case a reply repeats it."""
    for name, value in headers:
        secret = value.rpartition(" ")[2]
        if is_secret_name(name) and len(secret) >= _SHORTEST_SECRET and secret not in _sent_secrets:
            _sent_secrets.append(secret)


def encode(document: object, indent: int | None = None) -> bytes:
    """As JSON. Each part of the document has been redacted in the way that fits it."""
    text = json.dumps(document, indent=indent, ensure_ascii=False)
    for secret in _sent_secrets.copy():
        if not secret.isalpha():
            text = text.replace(json.dumps(secret)[1:-1], MARK)
    return text.encode(errors="replace")


def request_body(body: bytes | None) -> Any:
    """A JSON body as its value, and any other as text: it is compared, never sent."""
    if not body:
        return None
    try:
        return redact_value(json.loads(body))
    except (ValueError, RecursionError):
        return redact(body.decode(errors="replace"))


def body(pieces: list[bytes]) -> dict[str, Any]:
    """A body in its own bytes and pieces, unless it holds a secret."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        texts = [text for piece in pieces if (text := decoder.decode(piece))]
        decoder.decode(b"", final=True)
    except UnicodeDecodeError:
        return {"body": [base64.b64encode(redact_value(b"".join(pieces))).decode()], "base64": True}
    whole = "".join(texts)
    clean = _clean_text(whole)
    return {"body": texts if clean == whole else re.split(r"(?<=\n\n)(?=.)", clean)}


def _clean_text(text: str) -> str:
    try:
        value = json.loads(text)
        clean = redact_value(value)
    except (ValueError, RecursionError):
        return redact(_without_scattered_secrets(text))
    return text if clean == value else json.dumps(clean)


def _without_scattered_secrets(stream: str) -> str:
    """A model that streams a key does so a few characters at a time."""
    said = "".join(delta for _, delta in _DELTA.findall(stream))
    clean = redact(said)
    if clean == said:
        return stream
    # All of the text moves to the first delta that has any.
    rest = [clean]
    return _DELTA.sub(lambda found: found[1] + (rest.pop() if rest and found[2] else ""), stream)
