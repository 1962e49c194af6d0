"""pytest's long and short layouts. Its native one is CPython's already."""

import re

from crashlab.model import Frame

from .. import syntax

_TITLE = re.compile(r"_+ (?!_ )\S.* _+")
_SECTION = re.compile(r"={3,} .* ={3,}|-{3,} .* -{3,}|```.*")
_FILE = r"(?P<file>(?:[A-Za-z]:)?[^\s:][^:]{0,1000}):(?P<line>\d{1,9}):"
_SHORT_ENTRY = re.compile(rf"{_FILE} in (?P<function>\S+)")
_LONG_ENTRY_END = re.compile(rf"{_FILE}(?: (?P<type>[A-Za-z_]\w*))?")
_DEFINITION = re.compile(r"(?:> +)?(?:async )?def (\w+)")
_CUES = re.compile(r"\n *E  |\.py:\d+: in ")


def may_be_in(text: str) -> bool:
    return ("E  " in text or ": in " in text) and bool(_CUES.search("\n" + text))


class _Failure:
    """What has been read of one exception."""

    def __init__(self, top_seen: bool) -> None:
        self.top_seen = top_seen
        self.frames: list[str] = []
        self.error: list[str] = []
        self.unclaimed: list[str] = []
        """In the long layout source comes before its location, and may turn out to be no entry at all."""
        self.wants_source = False

    def add_short_entry(self, entry: re.Match[str]) -> None:
        self._add(Frame(entry["file"], int(entry["line"]), entry["function"]))
        self.wants_source = True

    def add_long_entry(self, end: re.Match[str]) -> None:
        texts = [line.strip() for line in self.unclaimed]
        marked = next((text[1:].strip() for text in reversed(texts) if text.startswith("> ")), "")
        function = next((found[1] for text in texts if (found := _DEFINITION.match(text))), "")
        self._add(Frame(end["file"], int(end["line"]), function, marked))
        if end["type"] and not self.error:
            self.error = [end["type"]]

    def _add(self, frame: Frame) -> None:
        if self.frames and any(line.rstrip() in ("...", "[...]", "…") for line in self.unclaimed):
            self.frames.append(syntax.GAP)
        self.frames += syntax.frame_lines(frame)
        self.unclaimed = []

    def lines(self) -> list[str]:
        if not (self.frames or self.error):
            return self.unclaimed
        margin = min((len(line) - len(line.lstrip()) for line in self.error if line.strip()), default=0)
        error = [line[margin:] for line in self.error]
        if error and error[0].startswith("assert "):
            error[0] = f"AssertionError: {error[0]}"
        header = [syntax.HEADER] if self.top_seen and self.frames else []
        return [*header, *self.frames, *error, *[syntax.END] * bool(error), *self.unclaimed]


def rewrite(lines: list[str]) -> list[str]:
    result: list[str] = []
    failure = _Failure(top_seen=False)
    marked = False
    for line in lines:
        text = line.strip()
        wants_source, failure.wants_source = failure.wants_source, False
        title = text.startswith("_") and bool(_TITLE.fullmatch(text))
        if title or text in (syntax.CAUSE, syntax.CONTEXT):
            result += [*failure.lines(), line]
            failure, marked = _Failure(top_seen=title or failure.top_seen or bool(failure.error)), False
        elif text == "E" or text.startswith("E  "):
            failure.error.append(text[1:])
        elif entry := _SHORT_ENTRY.fullmatch(text):
            if failure.error or not (failure.frames or failure.top_seen):
                result += failure.lines()
                failure = _Failure(top_seen=False)
            failure.add_short_entry(entry)
        elif (marked or failure.error) and (entry := _LONG_ENTRY_END.fullmatch(text)):
            if not (failure.frames or failure.top_seen):
                result += _before_the_source(failure.unclaimed)
            failure.add_long_entry(entry)
            marked = False
        elif _SECTION.fullmatch(text) or syntax.is_header(text):
            result += [*failure.lines(), line]
            failure, marked = _Failure(top_seen=False), False
        elif wants_source and text and not syntax.is_gap(text):
            failure.frames.append(f"    {text}")
        else:
            marked = marked or text.startswith("> ")
            failure.unclaimed.append(line)
    return result + failure.lines()


def _before_the_source(lines: list[str]) -> list[str]:
    """With the title cut off, whatever precedes the first entry is someone else's text."""
    end = len(lines)
    while end and lines[end - 1][:1] in ("", " ", ">"):
        end -= 1
    return lines[:end]
