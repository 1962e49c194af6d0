"""The kinds of line that a CPython traceback is made of. Other layouts are rewritten into these."""

import re
from functools import lru_cache

from crashlab.model import Frame

HEADER = "Traceback (most recent call last):"
CAUSE = "The above exception was the direct cause of the following exception:"
CONTEXT = "During handling of the above exception, another exception occurred:"
GAP = "..."
UNKNOWN_FILE = "<unknown>"
IMPORT_ERRORS = {"ImportError", "ModuleNotFoundError"}
RAISE = re.compile(r"(?:.*: )?raise\b")
END = "\x1e"
"""A line of our own: the text above is known to stop here, as at the end of a JSON string."""

_FRAME = re.compile(
    r"(?:[>*•-] +|`+|\d+\. )?File [\"“']?(?P<file>[^\"“”]{0,1000}?)[\"”']?"
    r", line (?P<line>-?\d{1,9}|None|unknown|\?+|\.\.\.)"
    r"(?:,? in(?: (?P<function><[^>]{1,80}>|[^\s(]+))?(?P<code>.*)|,?(?: i)?)"
)
_EMPHASISED_INIT = re.compile(r"(-packages[\\/].{1,300}[\\/])init\.py$")
# Markdown takes the backslash of `\__init__.py` for an escape.
_ESCAPED_INIT = re.compile(r"(?<=[^\W_])_(init|main)_\.py$")
_LINELESS_FRAME = re.compile(
    r"File \"(?P<file>[^\"]{1,1000}(?=\")|[^\"]{1,1000}\.py$)\"?"
    r"(?:,? in (?P<function>\S+)|, l(?:i(?:ne?)?)?)?,?"
)
# On one line with `<module>` gone, the source stands where the function's name should.
_STATEMENT = re.compile(
    r"(?:from|import|await|raise|with|for|if|assert) |\w+(?:, \w+)* = |[a-z_]\w*\.[\w.]+\("
)
_IMPORTING = re.compile(
    r"_gcd_import|_(?:find_and_)?load(?:_unlocked)?|exec_module|_call_with_frames_removed|_handle_fromlist"
)
_RAISED_CLASS = re.compile(r"raise (?:\w+\.)*(_?[A-Z]\w*[a-z]\w*)(?:\(|$| from )")
_GAP = re.compile(
    r"[\[(<#]? ?(?!\.\.\.<\d+ lines?>)(?:\.{2,}|…+|⋮|(?:\. ){2,}\.)(?![./\\]).{0,80}"
    r"|[\[(<].{0,60}\b(?i:snip(?:ped)?|truncated|omitted|skipp\w+|hidden|removed|frames)\b.{0,60}[\])>]"
)
_NAME = r"(?:(?:[A-Za-z_]\w{0,80}|<locals>)\.){0,12}"
_ERROR_LINE = re.compile(rf"(?P<type>{_NAME}[A-Za-z_]\w{{0,80}})(?::(?: (?P<message>.*)|(?P<tight>\S.*))?)?")
ERROR_SUFFIX = (
    r"(?:Error|Exception|ExceptionGroup|Interrupt|Exceeded|Timeout|NotFound|DoesNotExist|Violation"
    r"|TripwireTriggered)"
)
_ERROR_NAME = re.compile(
    rf"_?(?:[A-Z]\w*)?{ERROR_SUFFIX}|Stop(?:Async)?Iteration|(?:Generator|System)Exit|Broken\w+Pool"
    r"|UnexpectedModelBehavior|ExtraData|WouldBlock|ParentCommand|_?RemoteTraceback"
)
_ERROR_MODULE = re.compile(r"(?:^|\.)_?(?:exceptions?|errors?|exc)\.[A-Z]\w*$")
_LEVELS = r"(?:TRACE|DEBUG|INFO|NOTICE|SUCCESS|WARN|WARNING|ERROR|CRITICAL|FATAL|LOG)"
_LOG_RECORD = re.compile(
    rf"\W{{0,2}}(?:\d{{4}}[-/]\d\d[-/]\d\d|\d\d?[-/]\w{{2,3}}[-/]\d{{2,4}}[ :]|\d\d:\d\d:\d\d|{_LEVELS}\b"
    r"|[A-Z][a-z]{2} [ \d]\d \d\d:|[IWEF]\d{4} \d\d:|\d+\.\d+\.\d+\.\d+[ :]|(?:time|ts|level|timestamp)=)"
    rf"|\S{{1,60}}[ :|\[-]{{1,5}}{_LEVELS}\b|\[(?:info|debug|warn|warning|error) *\]|[\w.-]{{1,60}}-\d+ +\| "
)
_WARNING = re.compile(r"(?:^|:\d+: )((?:[A-Z]\w{0,60})Warning): (.+)")
# With no logging set up, a library's warning is printed bare, and only its wording marks it as one.
GAVE_UP = r"(?:Could not|Failed to|Unable to|Blocked|Ignoring|Skipping|Dropping|error connecting in) "
_LOGGED_WARNING = re.compile(rf"(?:^|^.{{0,80}}?\b(?i:warn|warning)\b.{{1,120}}?)({GAVE_UP}.{{1,400}})")
_IN_GROUP = re.compile(r" +(?:\+-|\|)")
NOTE = re.compile(r"(?:During|Before) task with name '")


def is_header(text: str) -> bool:
    """A logger often writes its own words before the header, so only the end of the line counts."""
    if text.endswith((HEADER, HEADER[:-1], "Traceback (innermost last):")):
        return True
    return text.endswith("last):") and HEADER.endswith(text)


@lru_cache(maxsize=4096)
def frame_of(text: str) -> Frame | None:
    """The frame that a stripped line names."""
    if "File " not in text[:10]:
        return None
    if found := _FRAME.fullmatch(text):
        line = int(found["line"]) if found["line"].isdigit() else None
        # A web page swallows <module> as a tag, and reads the underscores of __init__ as emphasis.
        function = found["function"] or ("<module>" if found["code"] is not None else "")
        code = found["code"] or ""
        if found["function"] and _STATEMENT.match(function + code):
            function, code = "<module>", f" {function}{code}"
        file = _ESCAPED_INIT.sub(r"\\__\1__.py", _EMPHASISED_INIT.sub(r"\1__init__.py", found["file"]))
        code = code.strip() if code[:1] == " " else ""
        return Frame(file or _swallowed_file(function), line, bare_name(function.rstrip(",.:;`")), code)
    if found := _LINELESS_FRAME.fullmatch(text):
        return Frame(found["file"], None, bare_name(found["function"] or ""))
    return None


def _swallowed_file(function: str) -> str:
    """A name such as `<frozen runpy>` is swallowed as a tag too, and must not pass for the user's file."""
    if function in ("_run_module_as_main", "_run_code", "run_module", "run_path"):
        return "<frozen runpy>"
    return "<frozen importlib._bootstrap>" if _IMPORTING.fullmatch(function) else UNKNOWN_FILE


def frame_lines(frame: Frame) -> list[str]:
    """A frame as CPython prints it."""
    function = f", in {frame.function}" if frame.function else ""
    place = f'  File "{frame.file}", line {frame.line}{function}'
    return [place, f"    {frame.code}"] if frame.code else [place]


def member_lines(number: int, lines: list[str]) -> list[str]:
    """A member of an exception group as CPython prints it."""
    mark = f"{'  +-+' if number == 1 else '    +'}---------------- {number} ----------------"
    return [mark, *(f"  {line}" if _IN_GROUP.match(line) else f"    | {line}" for line in lines)]


def bare_name(function: str) -> str:
    if function.startswith("<cell line"):
        return "<module>"
    return function.rpartition(".")[2] or function


def class_raised_by(code: str) -> str:
    """The class that a line of source raises by name, if it does."""
    found = _RAISED_CLASS.match(code)
    return found[1] if found else ""


def is_gap(text: str) -> bool:
    return bool(_GAP.fullmatch(text))


def error_of(text: str) -> tuple[str, str] | None:
    """Split a stripped line that has the shape `module.Name: message`. Much else has that shape too."""
    found = _ERROR_LINE.fullmatch(text)
    if not found or (found["tight"] and not names_an_error(found["type"])):
        return None
    return found["type"], found["message"] or found["tight"] or ""


@lru_cache(maxsize=1024)
def names_an_error(name: str) -> bool:
    """Whether a name is an exception's by its look alone, with no traceback above it to say so."""
    if name in ("Error", "Timeout", "Interrupt", "NotFound", "Violation", "Exceeded"):
        return False
    return bool(_ERROR_NAME.fullmatch(name.rpartition(".")[2]) or _ERROR_MODULE.search(name))


def is_log_record(text: str) -> bool:
    return bool(_LOG_RECORD.match(text))


def warning_of(text: str) -> str | None:
    """A printed warning, as `Category: message`."""
    found = _WARNING.search(text) if "Warning: " in text else None
    return f"{found[1]}: {found[2]}" if found else None


def logged_warning_of(text: str) -> str | None:
    """The message of a log record in which a library says that it gave something up and went on."""
    found = _LOGGED_WARNING.match(text)
    return found[1] if found else None
