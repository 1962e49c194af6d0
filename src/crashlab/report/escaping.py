"""Keeping pasted text from acting on a terminal or a Markdown page."""

import re

# Control characters, and the marks that reverse the direction of text.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SPAN = re.compile(r"`([^`\n]+)`")
# GitHub links these even when they are escaped, but never inside a code span.
_SELF_LINKING = re.compile(r"[^\s`]{0,200}(?:@\w|#\d|://|www\.|\bGH-\d)[^\s`]*", re.IGNORECASE)
_MARKUP = re.compile(
    r"[\\`*\[\]<>|~&$!]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])|:(?=[\w+-]+:)|^[#+=-]|(?<=^\d)[.)]"
)


def printable(text: str) -> str:
    """Show control characters as escapes, so that they cannot move the cursor or retitle a window."""
    return _CONTROL.sub(lambda found: found.group().encode("unicode_escape").decode(), text)


def markdown_code(text: str) -> str:
    """One inline code span that the text cannot close."""
    text = " ".join(printable(text).split())
    fence = _fence(text, 1)
    return f"{fence} {text} {fence}" if "`" in text or not text else f"`{text}`"


def markdown_block(text: str) -> str:
    """A fenced block that the text cannot close."""
    fence = _fence(text, 3)
    return f"{fence}text\n{printable(text)}\n{fence}"


def markdown_text(text: str) -> str:
    """One line of prose. Code spans stay; nothing else can mention, link, or be markup."""
    pieces = []
    for position, piece in enumerate(code_spans(" ".join(printable(text).split()))):
        if position % 2:
            pieces.append(markdown_code(piece))
            continue
        end = 0
        for link in _SELF_LINKING.finditer(piece):
            pieces += [_escaped(piece[end : link.start()]), markdown_code(link.group())]
            end = link.end()
        pieces.append(_escaped(piece[end:]))
    # Two spans that touch would merge their backticks into one longer delimiter.
    joined = ""
    for piece in filter(None, pieces):
        joined += f" {piece}" if joined.endswith("`") and piece.startswith("`") else piece
    return joined


def code_spans(text: str) -> list[str]:
    """Split at backticks: the pieces at odd positions are code."""
    return _SPAN.split(text)


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
