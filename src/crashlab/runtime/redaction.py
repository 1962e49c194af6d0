"""Removal of credentials from text. It is here so that apps redact before anything leaves them."""

import re

_MARK = "[redacted]"

# Formats that are a credential wherever they stand.
_KEYS = re.compile(
    r"(?<![A-Za-z0-9])(?<!\w-)(?:"
    r"sk-[A-Za-z0-9_*-]{16,}"  # OpenAI, Anthropic, OpenRouter, DeepSeek, Langfuse
    r"|lsv2_[a-z]{2}_\w{16,}|ls__\w{16,}"  # LangSmith
    r"|(?:gh[pousr]|github_pat|hf|gsk|r8|fw|pcsk|npm|crashlab)_(?=\w{0,80}\d|\w{0,80}[A-Z])\w{24,}"
    r"|(?:[sr]k_(?:live|test)|whsec|sntry[su])_[\w+/=]{16,}"
    r"|(?:xai|pplx|tvly|nvapi|glpat|pypi)-[\w-]{20,}|xox[abeprs]-[\w-]{10,}"
    r"|AIza[\w-]{30,}|ya29\.[\w.-]{20,}|(?:AKIA|ASIA)[A-Z0-9]{16}"
    r"|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"
    r")"
)
_ESCAPED_BREAK_BEFORE_KEY = re.compile(r"(\\[nrt])(?=sk-|lsv2_|gh[pousr]_|AIza|AKIA|eyJ)([\w.*-]{16,})")
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----[^-]*(?:-----END [A-Z ]{0,30}PRIVATE KEY-----)?"
)
_URL_PASSWORD = re.compile(r"(://[^\s:/@'\"]{0,200}:)(?!\d+/)[^\s'\"]{1,300}(?=@[\w\[/%])")
_URL_TOKEN = re.compile(r"(://)[\w-]{20,}(?=@)")
_WEBHOOK = re.compile(r"(hooks\.slack\.com/services/|discord(?:app)?\.com/api/webhooks/)[\w/-]+")
_QUERY = re.compile(r"(?i)([?&](?:key|sig|signature|auth|x-amz-signature|x-amz-credential)=)[^\s&'\"#\\]+")
_SCHEME = re.compile(
    r"(\bBearer +(?![a-z]+\b(?![-.=]\w))|(?i:authorization)\W{1,8}(?:Basic|[Tt]oken|[Bb]earer) +)"
    r"[\w.~+/=*-]{6,}"
)
_NAME = (
    r"(?i:(?:api|access|secret|private|account|subscription|sentry)[_-]?key|secret|passw(?:or)?d|pwd"
    r"|(?<!stop_)(?<!eos_)(?<!pad_)(?<!next_)token|cookie)"
)
# A quoted value is a literal. A bare one may be code, as in `api_key=settings.key`, which is evidence.
_QUOTED = re.compile(
    rf"({_NAME}\\?['\"]?\]?\s{{0,3}}(?:[=:]|,(?<=['\"],))\s{{0,3}}(?:SecretStr\()?b?\\?(['\"]))"
    r"(?![{$<]|\[redacted\])(?:(?!\2)[^\\\n]){3,}"
)
_BARE = re.compile(
    rf"({_NAME}(?:=|: ))(?![{{$<\[]|None\b)"
    r"(?=[^\s'\",;&()\[\\]{0,200}\d)[^\s'\",;&()\[\\]{6,}(?![^\s'\",;&)\\])"
)
_SETTING = re.compile(
    r"(\b[A-Z_]{0,40}(?:API_KEY|SECRET|SECRET_KEY|PASSWORD|TOKEN)=|(?<=\s)password=(?![\w.]+[,)(\[]))"
    r"(?![{$<\['\"]|None\b)[^\s'\",;&()\\]{3,}"
)
_PREFIXED = (_URL_PASSWORD, _URL_TOKEN, _WEBHOOK, _QUERY, _SCHEME, _QUOTED, _BARE, _SETTING)


def redact(text: str) -> str:
    """Replace provider keys, tokens and passwords, and keep what stands around them."""
    text = _KEYS.sub(_MARK, _PRIVATE_KEY.sub(_MARK, text))
    for pattern in (_ESCAPED_BREAK_BEFORE_KEY, *_PREFIXED):
        text = pattern.sub(rf"\g<1>{_MARK}", text)
    return text
