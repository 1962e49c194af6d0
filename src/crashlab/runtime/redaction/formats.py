"""Secrets that their own format gives away, or the syntax that they stand in."""

import re
from collections.abc import Iterator

MARK = "[redacted]"
Span = tuple[int, int]

_KEYS = re.compile(
    r"(?:(?<![A-Za-z0-9])(?<!\w-)|(?<=\\[nrt])|(?<=%[23][0-9A-F]))("
    r"sk-[A-Za-z0-9_*-]{16,}"  # OpenAI, Anthropic, OpenRouter, DeepSeek, Langfuse
    r"|lsv2_[a-z]{2}_\w{16,}|ls__\w{16,}"  # LangSmith
    r"|(?:gh[pousr]|github_pat|hf|gsk|r8|fw|pcsk|npm|crashlab)_(?=\w{0,80}\d|\w{0,80}[A-Z])\w{24,}"
    r"|(?:[sr]k_(?:live|test)|whsec|sntry[su])_[\w+/=]{16,}"
    r"|(?:xai|pplx|tvly|nvapi|glpat|pypi)-[\w-]{20,}|xox[abeprs]-[\w-]{10,}"
    r"|AIza[\w-]{30,}|ya29\.[\w.-]{20,}|(?:AKIA|ASIA)[A-Z0-9]{16}"
    r"|eyJ(?:(?![_-]eyJ)[\w-]){8,}\.[\w-]{8,}\.[\w-]*"
    r")"
)
# Each has the secret as its one group, and is tried only on a text that holds its clue in lower case.
_PATTERNS = [
    (clue, re.compile(pattern))
    for clue, pattern in (
        (
            "private key",
            r"(-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----(?:[^-]{0,9}Proc-Type[^-]{0,40}DEK-Info: [\w-]+)?"
            r"[^-]*(?:-----END [A-Z ]{0,30}PRIVATE KEY-----)?)",
        ),
        ("@", r"://[^\s:/@'\"]{0,200}:(?!\d+/)((?:(?!://)[^\s'\"])+)(?=@[\w\[/%])"),
        ("@", r"://[^\s:/@'\"]{1,200}@[^\s:/@'\"]{1,200}:([^\s/'\"]+)(?=@\w)"),  # The user is an address.
        ("@", r"://([\w-]{20,})(?=@)"),
        ("%40", r"%3A%2F%2F[\w.-]{0,200}%3A((?:(?!%2F)[\w.%~-])+)(?=%40)"),
        ("hooks", r"(?:hooks\.slack\.com/services/|discord(?:app)?\.com/api/webhooks/)([\w/-]+)"),
        ("/bot", r"/bot(\d{6,12}:[\w-]{30,})"),  # Telegram
        ("=", r"[?&](?i:key|sig|signature|auth|x-(?:amz|goog)-(?:signature|credential))=([^\s&'\"#\\]+)"),
        ("bearer", r"\bBearer(?: +|%20)(?![a-z]+\b(?![-.=]\w))([\w.~+/=*-]{6,})"),
        ("authorization", r"(?i:authorization)\W{1,8}(?:Basic|[Tt]oken|[Bb]earer) +([\w.~+/=*-]{6,})"),
        ("signedheaders=", r"\bSignature=([0-9a-f]{64})"),  # AWS
        ("auth", r"(?:\bauth=|(?:Basic|Digest)Auth)\([^,()\n]{1,100}, ?b?['\"]([^'\"\n{]{3,200})['\"]\)"),
        ("<cookie ", r"<Cookie [^\s=]{1,100}=(?!\{)(\S+)"),
        ("cookie(", r"Cookie\(version=\d, name='[^']{0,100}', value='([^']+)"),
        ("curl", r"(?<![\w-])(?:-u|--user)['\",\s]{1,4}[\w.@-]{1,100}:(?![$<{])([^\s'\"]{3,})"),
        ("mysql", r"\bmysql(?:dump|admin)?\b[^\n]{0,200}?[ '\"]-p(?![$<{])([^\s'\"]{3,})"),
    )
]


def format_spans(text: str) -> Iterator[Span]:
    lowered = text.lower()
    for pattern in (_KEYS, *(pattern for clue, pattern in _PATTERNS if clue in lowered)):
        for found in pattern.finditer(text):
            yield found.span(1)
