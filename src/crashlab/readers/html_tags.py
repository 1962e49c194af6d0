"""Taking off the tags that a page put round a traceback, and keeping those that the program printed."""

import re

from . import syntax

_ATTRIBUTES = r"(?: [\w-]+=[^<>\n]{0,2000})?"
_INLINE = r"(?:a|b|i|u|code|pre|span|strong|em|font|samp|tt)"
_BLOCK = r"(?:div|p|li|tr|td|h[1-6]|blockquote)"
_TAG = re.compile(rf"</?(?:{_INLINE}|{_BLOCK}|ul|ol|table|tbody|body|html){_ATTRIBUTES}>")
_BREAK = re.compile(rf"(?:<br ?/?>|</{_BLOCK}>)\n?")
_ENTITIES = ("File &quot;", "File &#34;", "File&nbsp;", "&nbsp;File ", "&lt;module&gt;")
# No program prints a tag inside a frame, or between the lines of a traceback.
_MARKED_UP = re.compile(
    rf"(?:<br ?/?>|<(?:span|div|p|li|td|font){_ATTRIBUTES}>)\s*File |File \"?<(?:span|a|b|font)[ >]"
    r"|(?:call last\):|, line \d+, in [\w<>]+)(?:<br|</(?:span|div|p|li|td)>)"
)
_NOTEBOOK_LINK = re.compile(r"<a href=['\"](?:file|vscode)[^<>\n]{0,2000}>([^<>\n]{0,1000})</a>")
_PRINTED = re.compile(rf"File \\*\"[^\"]{{1,1000}}\", line \d|-> +\d|\w{syntax.ERROR_SUFFIX}: ")
_WRAPPER = re.compile(rf"<(/?)(pre|code){_ATTRIBUTES}>")


def without_html(text: str) -> str:
    escaped = "&" in text and any(entity in text for entity in _ENTITIES)
    has_tags = "</" in text or "<br" in text or "<pre" in text
    if escaped or (has_tags and _MARKED_UP.search(text)):
        import html

        # On a page, the program's own tags are escaped.
        return html.unescape(_stripped(text)).replace("\xa0", " ")
    if not has_tags:
        return text
    return "\n".join(_outside_of_output(_NOTEBOOK_LINK.sub(r"\1", text).split("\n")))


def _stripped(text: str) -> str:
    return _TAG.sub("", _BREAK.sub("\n", text))


def _outside_of_output(lines: list[str]) -> list[str]:
    """Output runs from a frame or an error line to the next blank line."""
    result = []
    in_output = False
    opened: list[str] = []
    for line in lines:
        if in_output and line.strip():
            start = 0
        else:
            found = _PRINTED.search(line)
            in_output = found is not None
            start = found.start() if found else len(line)
        around, output = line[:start], line[start:]
        for closes, name in _WRAPPER.findall(around):
            opened = opened[:-1] if closes else [*opened, name]
        if _TAG.search(_WRAPPER.sub("", around)):
            # An error set in bold, or in a paragraph.
            around, output = line, ""
        while opened and output.count(f"</{opened[-1]}>") > output.count(f"<{opened[-1]}>"):
            before, _, after = output.rpartition(f"</{opened.pop()}>")
            output = f"{before}\n\n{after}" if after.strip() and not _WRAPPER.match(after) else before + after
        result.append(_stripped(around) + output)
    return result
