"""Frames that have lost their start, or that stand in the middle of a sentence."""

import re

from crashlab.model import Frame

from .. import syntax

_PLACE = r"line \d{1,9}(?:, in(?: [\w.<>]*[\w>])?)?"
_CUT_IN_THE_PATH = re.compile(
    rf"(?:(?:i?l)?e )?\"?(?:\.\.\.|…)?(?P<file>[^\"]{{0,1000}})\", (?P<place>{_PLACE}(?:(?<=[\w>]) .*)?)"
)
_CUT_AFTER_THE_PATH = re.compile(r",? ?(?:(?:(?:l?i)?n)?e )?(\d{1,9}, in [\w<>]+)")
_CUT_BEFORE_THE_END = re.compile(r" *File \"[^\"]*")
_IN_A_SENTENCE = re.compile(
    rf"`?(File [\"“][^\"“”]{{1,1000}}[\"”], {_PLACE})`?"
    r"|`((?:File )?[^\s`]{1,500}\.py(?::|, line )\d{1,9},? in [\w.<>]+(?:\([^`]{0,200}\))?)`"
)
_IN_WORDS = re.compile(
    r"(?<= )(?:in|at|from) (?:`?(?P<file>[^\s`]{1,500}\.py)`?(?::|,? line )(?P<line>\d{1,9})"
    r"|line (?P<line_first>\d{1,9}) of `?(?P<file_last>[^\s`]{1,500}\.py))`?,? in "
    r"(?:`(?P<quoted>[\w.<>]+)(?:\(\))?`|(?P<bare>\w+)(?:\(\))?(?=[.,:;]|$))"
)
_IS_WHOLE = re.compile(r"(?:[|>*•-] +|\d+\. )*File ")
_LEADS_TO_A_FRAME = re.compile(r"(?: (?:at|in|from))?[ (]*$")
_CODE = re.compile(r"[=(\[,] ?[rfb]?['\"]+ *$")
_CUES = re.compile(r"\", line \d|\d`?,? in\b|line \d+ of ")
_PACKAGES = "site-packages"
_LONGEST_LINE = 2000


def may_be_in(text: str) -> bool:
    return bool(_CUES.search(text))


def rewrite(lines: list[str]) -> list[str]:
    result: list[str] = []
    for line in lines:
        text = line.strip()
        if len(text) > _LONGEST_LINE or _IS_WHOLE.match(text) or not _CUES.search(text):
            result.append(line)
        elif found := _CUT_IN_THE_PATH.fullmatch(text):
            if result and _CUT_BEFORE_THE_END.fullmatch(result[-1]):
                result[-1] += text
            else:
                result.append(f'  File "{_mended(found["file"])}", {found["place"]}')
        elif found := _CUT_AFTER_THE_PATH.fullmatch(text):
            result.append(f'  File "{syntax.UNKNOWN_FILE}", line {found[1]}')
        else:
            result += _out_of_a_sentence(line) or _from_words(line) or [line]
    return result


def _mended(file: str) -> str:
    """What is left of a path must not make a library's frame look like the user's."""
    first = re.split(r"[\\/]", file, maxsplit=1)[0]
    if len(first) > 1 and first != file and _PACKAGES.endswith(first):
        return _PACKAGES + file[len(first) :]
    return file if first != file or file.endswith(".py") else syntax.UNKNOWN_FILE


def _out_of_a_sentence(line: str) -> list[str]:
    pieces: list[str] = []
    done = 0
    for found in _IN_A_SENTENCE.finditer(line):
        pieces += [_LEADS_TO_A_FRAME.sub("", line[done : found.start()].strip()), f"  {found[1] or found[2]}"]
        done = found.end()
    if not pieces or not _is_prose(pieces[0]):
        return []
    return list(filter(None, [*pieces, line[done:].strip(" ,.:;)")]))


def _from_words(line: str) -> list[str]:
    """As in "It is raised at line 18 of ports.py, in nearest"."""
    found = _IN_WORDS.search(line)
    if not found or line[0] in " \t" or line.count(".py") > 1 or syntax.is_log_record(line):
        return []
    lead = line[: found.start()].strip()
    if not _is_prose(lead):
        return []
    file, number = found["file"] or found["file_last"], found["line"] or found["line_first"]
    frame = Frame(file, int(number), found["quoted"] or found["bare"])
    return [lead, *syntax.frame_lines(frame), syntax.GAP, line[found.end() :].strip(" ,.:;)")]


def _is_prose(lead: str) -> bool:
    """A message or a line of source may name a place of its own."""
    error = syntax.error_of(lead.lstrip("| "))
    return not (_CODE.search(lead) or (error and syntax.names_an_error(error[0])))
