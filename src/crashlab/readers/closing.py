"""Whether the line under a traceback's frames is its error, or a heading that has the same shape."""

import re

from . import syntax

NOT_AN_ERROR = re.compile(r"[A-Z]+|[a-z_\d]+|[\w.]+\.[a-z_\d]+(?<!error)(?<!timeout)|None|True|False")
HEADING = re.compile(
    r"(?i:Description|Environment|Versions?|Summary|Context|Background|Details|Notes?|Edit|Update|Question"
    r"|Expected|Actual|Reproduction|Repro|Steps|Logs?|Output|Code|Example|Screenshots?|Workaround|Solution|Fix"
    r"|Cause|Impact|Problem|Issue|Platform|System|Setup|Config(?:uration)?|Dependencies|Python|Thanks|Labels"
    r"|Additional (?:context|information)|(?:Expected|Actual) behaviou?r|Steps to reproduce|System Info)"
)
_SEVERAL_WORDS = re.compile(r"[a-z\d][A-Z]|[A-Z]{2}[a-z]")
_VERSION = re.compile(r"v?\d+(?:\.\d+)+\S*(?: \(.*\))?")


def is_class(name: str, message: str, code: str, *, adjacent: bool) -> bool:
    """For a name that does not look like an exception's. `code` is the source line of the last frame."""
    if NOT_AN_ERROR.fullmatch(name):
        return False
    if "." in name or re.match(rf"raise (?:[\w.]+\.)?{name}\b", code):
        return True
    if HEADING.fullmatch(name) or _VERSION.fullmatch(message):
        return False
    if not adjacent and (inner := syntax.error_of(message)) and syntax.names_an_error(inner[0]):
        # A label, as in `Error: KeyError: 'x'`.
        return False
    if not message:
        # A word alone is an exception only if something was raised, and not by another name.
        return adjacent and bool(syntax.RAISE.match(code) or not code) and not syntax.class_raised_by(code)
    return adjacent or name == "Error" or bool(_SEVERAL_WORDS.search(name))
