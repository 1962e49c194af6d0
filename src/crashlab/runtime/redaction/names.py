"""Which names say that their value is a secret."""

import re
from functools import lru_cache

_LONGEST = 100
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# These are searched for in a name's words, in lower case and joined by "_".
_SECRET = re.compile(
    r"(?:secret|passw(?:or)?d|pass_?phrase|pwd|token|cookie|credentials?|authorization"
    r"|(?:api|access|secret|private|account|subscription|sentry|signing|encryption|master|license|auth|admin"
    r"|app|application|consumer|functions|role|openai|anthropic)_?key|api_?keys"
    r"|(?:db|database|user|admin|root|smtp|mail|ftp|ssh|proxy|redis|pg|postgres|mysql|mongo)_?pass"
    r"|(?:github|gitlab|gh|devops)_pat|(?:basic|http|proxy|x)_auth|access_signature|secret_key_base)$"
)
# To a model, a token is a piece of text. To a listing, it is a place.
_OTHER_TOKEN = re.compile(
    r"(?:^|_)(?:stop|eos|bos|pad|unk|sep|cls|mask|next|first|last|max|min|num|per|total|input|output|prompt"
    r"|completion|page|continuation)_?token$"
)
_SECRET_IN_SETTINGS = re.compile(r"(?:^|_)(?:keys?|pass|pw|pat|auth|salt|secrets|webhook(?:_url)?)$")
_HARMLESS_KEY = re.compile(r"(?:public|partition|sort|primary|cache|state|input|output|memory|gpg)_keys?$")
_SECRET_WITHIN = re.compile(r"(?:^|_)(?:secret|password|token|(?:api|access|private)_?key)_")
_ABOUT_A_SECRET = re.compile(r"_(?:id|name|file|path|dir|url|uri|endpoint|arn|model|version|header)$")


def is_secret_name(name: str) -> bool:
    """Whether a field, header or parameter of this name holds a secret, in whatever case and spelling."""
    words = _words(name[-_LONGEST:])
    return bool(_SECRET.search(words)) and not _OTHER_TOKEN.search(words)


def is_cookie_jar(name: str) -> bool:
    return name.lower() == "cookies"


def may_be_secret_setting(name: str) -> bool:
    """STRIPE_KEY or TOKEN_FOR_CI. Only the value tells these from ROUTING_KEY or TOKEN_ENCODING."""
    words = _words(name[-_LONGEST:])
    if _SECRET_IN_SETTINGS.search(words):
        return not _HARMLESS_KEY.search(words)
    return bool(_SECRET_WITHIN.search(words)) and not _ABOUT_A_SECRET.search(words)


@lru_cache(maxsize=2048)
def _words(name: str) -> str:
    return "_".join(_WORD.findall(name)).lower()
