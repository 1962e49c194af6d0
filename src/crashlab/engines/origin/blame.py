"""Whether a recorded value is the one that an error complains of, and whether its reply is at fault."""

from collections.abc import Sequence
from typing import Literal

from crashlab.model import Reply, Shape, Tie

from .complaint import Complaint

Blame = Literal["reply", "unclear", "app"]
"""`app`: the reply had it right, and the value was spoilt or misread afterwards."""

PARSED = "()"
_JSON_TYPES = ("NoneType", "str", "int", "float", "bool", "list", "dict")
_MOST_FIELDS = 40
_TEXTS = ("content", "text", "output_text", "response")
_CALLS = ("tool_calls", "tool_use", "function_call", "function_calls")
_STRUCTURED = ("parsed", "output_parsed", "parsed_output")


def fits(shape: Shape, complaint: Complaint, *, is_member: bool = False) -> bool | None:
    """None if the shape does not tell."""
    if not shape.type:
        return None
    if is_member:
        return complaint.found in shape.items if complaint.found and shape.items else None
    match complaint.fault:
        case "type" if complaint.found:
            return shape.type == {"byte": "bytes"}.get(complaint.found, complaint.found)
        case "key":
            return shape.lacks
        case "short" if shape.length is not None and complaint.name.lstrip("-").isdecimal():
            return not -shape.length <= int(complaint.name) < shape.length
        case "short" if complaint.operation == "pick" and shape.length is not None:
            return shape.length == 0
        case "text" if complaint.expected == "JSON" and shape.form:
            return shape.form not in ("json", "number")
        case "text" if complaint.name == "float" and shape.form:
            return shape.form != "number"
        case "zero":
            return shape.zero
    return None


def blame(shape: Shape, tie: Tie, reply: Reply, complaint: Complaint) -> Blame:
    if tie.how == "near":
        shows = explains(reply, tie.path, complaint)
        return "unclear" if shows is None else "reply" if shows else "app"
    if tie.how == "changed" and tie.had_key is not False:
        return "app"
    if reply.failed:
        return "reply"
    is_envelope = reply.kind == "model" and tie.path[:1] == ("body",)
    # One event of a sound stream is meant to be partial.
    if reply.streamed and tie.path[:1] == ("body",):
        return "unclear"
    match complaint.fault:
        case "type":
            return _for_type(shape, tie, reply, complaint)
        case "text" if tie.how == "part":
            return _for_part(shape, tie, complaint)
        case "key" if tie.had_key:
            return "app"
        # The app reads a key that it never asked for, or takes another provider's layout for granted.
        case "key" if reply.kind == "model" and (tie.asked_for_key is False or is_envelope):
            return "unclear"
        case "check":
            return "unclear"
    return "reply"


def _for_type(shape: Shape, tie: Tie, reply: Reply, complaint: Complaint) -> Blame:
    found = complaint.found or shape.type
    if found == "NoneType":
        return "reply"
    is_unparsed = len(tie.path) == 1 and found in ("str", "bytes")
    if is_unparsed or found not in _JSON_TYPES or tie.how == "absent":
        return "app" if tie.form == "json" or not is_unparsed else "unclear"
    # That a number is no text is the app's oversight, and a service's layout is seldom its whim.
    is_layout = reply.kind == "service" and (tie.how == "key" or shape.type in ("dict", "list"))
    wants_text = found in ("int", "float") and complaint.operation in ("operator", "join", "argument")
    return "unclear" if is_layout or wants_text or tie.how == "part" else "reply"


def _for_part(shape: Shape, tie: Tie, complaint: Complaint) -> Blame:
    """The app cut or edited the reply's text before it parsed it."""
    if complaint.expected != "JSON":
        return "unclear" if tie.form in ("json", "number") else "reply"
    was_whole = tie.form in ("fenced", "embedded") and shape.form == "cut"
    return "app" if tie.form == "json" or was_whole else "reply"


def explains(reply: Reply, reads: Sequence[str], complaint: Complaint) -> bool | None:
    """Whether a reply has the fault, where `reads` lead from it to the culprit. None if unknown."""
    names = [each for each in reads if each.isidentifier() and each not in ("body", "json")]
    last = names[-1] if names else ""
    is_nothing = complaint.fault == "short" or complaint.found == "NoneType"
    if (reply.status or 0) >= 300 or reply.reports_error:
        return True if complaint.found in ("", *_JSON_TYPES) else None
    if complaint.fault == "text" and complaint.expected == "JSON":
        if reply.kind == "model" and last == "arguments":
            return reply.cut or None
        is_whole_text = last in ("", *_TEXTS) and reply.form
        return (
            (reply.form != "json" or (False if reply.whole else None))
            if is_whole_text
            else reply.failed or None
        )
    if reply.kind == "model" and is_nothing and PARSED not in reads:
        if last in _CALLS:
            return None if reply.tool_calls is None else not reply.tool_calls
        if last in _STRUCTURED:
            return reply.failed or reply.form not in ("json", "") or None
        if last in (*_TEXTS, "choices", "parts", "candidates") and not reply.streamed:
            return (
                reply.failed or None
                if reply.length is None
                else reply.length == 0 or _sound(reply, complaint)
            )
    if not reply.whole:
        return reply.failed or None
    if complaint.fault == "key" and reply.fields and reply.form in ("json", "fenced", "embedded"):
        return "absent" in reply.fields.get(complaint.name, ("absent",)) or None
    is_listed = (
        PARSED in reads[:-1]
        and last not in _TEXTS
        and reply.form == "json"
        and len(reply.fields) < _MOST_FIELDS
    )
    kinds = reply.fields.get(last, ("absent",) if is_listed and complaint.found == "NoneType" else ())
    if kinds and complaint.fault in ("short", "zero"):
        return "empty" in kinds or None
    if kinds and complaint.found in _JSON_TYPES and reads[-1] == last:
        return complaint.found in kinds or (is_nothing and "absent" in kinds)
    return None


def _sound(reply: Reply, complaint: Complaint) -> bool | None:
    """A text that is there is not None, though it may still be too short for what was cut from it."""
    return False if complaint.found == "NoneType" and reply.whole and not reply.failed else None
