"""Taking off what terminals, notebooks and web pages add to a traceback."""

import re

from .html_tags import without_html

_ESCAPE = r"(?:\x1b|\\x1b|\\u001[bB]|\\033|\\e|#033|\^\[|␛|←|\ufffd)"
_COLOUR = re.compile(
    rf"{_ESCAPE}\[[\d;:?]{{0,40}}[A-Za-z]|\x1b\][^\x07\x1b\n]{{0,2000}}(?:\x07|\x1b\\)|\x1b\(B"
)
# Some clipboards drop the escape character and keep the rest.
_BARE_COLOUR = re.compile(r"\[\d{1,3}(?:;\d{1,3}){0,10}m")
_RESETS = ("[0m", "[39m", "[00m", "[39;49")
_INVISIBLE = re.compile("[\x00\x1e\u200b\ufeff]")
_LINK = re.compile(
    r"\[((?:[^\[\]\n]|\[\d*\]){0,1000})\]\((?:[\w+.-]{1,40}:|[/~]|\.\.?/|(?=[\w/-]{1,200}\.(?:py|ipynb)\b))(?:[^()\n]|\([^()\n]{0,80}\)){1,2000}\)"
)
_WORDS = re.compile(r"[^\d/\\.<]+")
_BOLD_LINE = re.compile(r"^( *)\*\*(.+)\*\* *$", re.MULTILINE)
_BOLD_DUNDER = re.compile(r"\*\*([a-z_]{3,20})\*\*(?=\.py|$)", re.MULTILINE)
_ESCAPED_PUNCTUATION = re.compile(r"\\([_*<>\[\]^~|])")
_TABLE = re.compile(r"^\|.*\n\|[ :]*-[-| :]*\n(?:\|.*\n?)*", re.MULTILINE)
_CELL_BORDER = re.compile(r" ?(?<!\\)\| ?")
_FRAME_IN_COLUMNS = re.compile(r"\|[ `]*([^\s|`]+\.py)[ `]*\| *(\d+) *\|[ `]*([\w.<>]+)[ `]*\|")


def plain_lines(text: str) -> list[str]:
    if "\r" in text:
        text = re.sub(r"\r+\n?", "\n", text)
    text = without_colour(text)
    if "\x00" in text or "\x1e" in text or not text.isascii():
        text = _INVISIBLE.sub("", text).replace("\xa0", " ").replace("\u2028", "\n")
    if "](" in text:
        text = _LINK.sub(_label, text)
    if "-|" in text or "- |" in text or ":|" in text:
        text = _TABLE.sub(_cells_as_lines, text)
    text = without_html(text)
    if "**" in text:
        text = _BOLD_DUNDER.sub(r"__\1__", _BOLD_LINE.sub(r"\1\2", text))
    if "\\<module" in text or "\\_\\_" in text:
        text = _ESCAPED_PUNCTUATION.sub(r"\1", text)
    return text.split("\n")


def _label(link: re.Match[str]) -> str:
    """A notebook links paths and numbers. A link on words in a message was printed by the program."""
    if _WORDS.fullmatch(link[1]):
        line = link.string[max(link.start() - 1000, 0) : link.start()].rpartition("\n")[2]
        if "Error: " in line or "Exception: " in line:
            return link[0]
    return link[1]


def _cells_as_lines(table: re.Match[str]) -> str:
    if ".py" not in table[0]:
        return table[0]
    lines = []
    for row in table[0].splitlines():
        if frame := _FRAME_IN_COLUMNS.search(row):
            lines.append('  File "{}", line {}, in {}'.format(*frame.groups()))
        elif row.strip("|-: "):
            lines += [cell.replace("\\|", "|") for cell in _CELL_BORDER.split(row) if cell.strip()]
    return "\n".join(lines) + "\n"


def without_colour(text: str) -> str:
    if "\x1b" in text or any(reset in text for reset in _RESETS):
        text = _COLOUR.sub("", text)
        if any(reset in text for reset in _RESETS):
            text = _BARE_COLOUR.sub("", text)
    return text
