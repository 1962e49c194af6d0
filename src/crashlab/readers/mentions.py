"""Errors that are named without a traceback: on a line of their own, in a log record or in a sentence."""

import re
from typing import Literal, NamedTuple

from . import syntax

Setting = Literal["alone", "logged", "quoted", "title", "frames", "doubtful"]
"""`doubtful` is an error that a log only warns of, or a line that merely says that something failed.

A `title` that names no exception, and `frames` with no error, count only for want of anything better.
"""

_TYPED = re.compile(
    r"(?<![\w./\\-])(?P<type>(?:[A-Za-z_]\w{0,80}\.){0,12}_?[A-Z]\w{2,80})"
    r"(?:(?:\*\*|`)?:(?:\*\*)? +(?=\S)|\((?P<quote>\\?['\"]))"
)
# A line that starts with a class's full name is an error line, whatever the class is called.
_QUALIFIED = re.compile(r"(?:[a-z_][a-z\d_]{1,80}\.){1,12}[A-Z]+[a-z]+[A-Z]\w{0,80}: [^\s\d]")
_TYPELESS = re.compile(
    r"(?<![\w./-])(?:(?P<status>Error code: \d{3} - )"
    r"|(?:An? (?:unexpected )?(?:error|exception) occurred|Unexpected (?:error|exception)|Error"
    r"|Exception(?= (?:while|during|raised))|Failure(?= (?:in|while|during) ))"
    r"(?P<where> (?!code\b|[Mm]essage|[Ll]ogs?\b|[Oo]utput|[Dd]etails|[Hh]andling:|[Rr]ate|[Cc]ount|[Tt]ype)"
    r"[a-z][^:]{1,80})?: +(?=\S))"
)
# LangGraph's server logs `f"{type(error)}({error})"`, and structlog adds its fields to each line.
_CLASS_AND_TEXT = re.compile(r"<class '([\w.]{1,200})'>\(")
_LOG_FIELDS = re.compile(r" \[[\w.]{1,80}\] \w+=")
_FAILED = re.compile(r"(?i)\b(?:(?:fail(?:ed|s|ure)|crash(?:ed|es))\b[^:]{0,80}|error|exception): +(?=\S)")
_SOURCE = re.compile(
    r"(?:^|[`>+-])\s*(?:except|class|def|case)\b[\w\s.,(*>)-]*$|:raises? $|= \{$"
    r"|(?:print|raises\w*|[Ee]xception|Error|\.(?:error|warning|info|debug|append|write))"
    r"\(\s*[rf]?['\"][^'\"]*$"
    r"|(?:match|\w )= ?[rf]?['\"]$|\w\([rf]?['\"]\d{3} $"
)
_EXPRESSION = re.compile(
    r"(?:[(\[,]|(?<!error)(?<!exception)(?<!exc)(?<!err)=| =|^\s"
    r"|\b(?:raise|return|yield|else|or|lambda:))\s*$"
)
_PLACEHOLDER = re.compile(r"\{\w*(?:![rs])?\}|%[sr]\b|(?:pass|continue|break|\.\.\.)$|#|If |type\[")
_QUIET = re.compile(
    r"\b(?:(TRACE|DEBUG|INFO|WARN|WARNING|debug|info|warn|warning)|ERROR|CRITICAL|FATAL|error)\b"
)
_ROUTINE = re.compile(r"Process completed with exit code|(?:None|null|none|false|0|N/A)\W*$")
_SENTENCE_END = re.compile(
    r"(?<=[a-z'\")\]])[.!?](?= +(?:I|We|It|Any|This|The|Is|How|What|Can|Has|Does|My|Our)\b|$)"
)
_ISSUE_NUMBER = re.compile(r" (?:· Issue )?#\d+(?: ·.*)?$")
_CLOSERS = {"`": "`", '"': '"', "'": "'", "“": "”", "*": "*", "(": ")"}
_SEARCHED = 2000
_LONGEST_LEAD = 400


class Mention(NamedTuple):
    type: str
    message: str
    setting: Setting


def may_mention(text: str) -> bool:
    if "rror" in text or "xce" in text or "ail" in text or "ExtraData" in text or "Timeout" in text:
        return True
    return bool(_QUALIFIED.match(text))


def mention_in(line: str) -> Mention | None:
    """The error that a line of text reports. Source code that raises or catches one reports nothing."""
    if not may_mention(line):
        return None
    logged = syntax.is_log_record(line.lstrip())
    if logged:
        line = _LOG_FIELDS.split(line, maxsplit=1)[0]
    if found := _CLASS_AND_TEXT.search(line, 0, _SEARCHED):
        message = line[found.end() :].rstrip().removesuffix(")")
        return Mention(found[1], message, _setting(line[: found.start()], logged))
    for found in _TYPED.finditer(line, 0, _SEARCHED):
        if not (syntax.names_an_error(found["type"]) or (found.start() == 0 and _QUALIFIED.match(line))):
            continue
        lead, rest = line[: found.start()][-_LONGEST_LEAD:], line[found.end() :]
        if (not logged and _SOURCE.search(lead)) or (
            found["quote"] and not logged and _EXPRESSION.search(lead)
        ):
            return None
        # In "Unhandled Exception: KeyError: 'x'" the first name is only a word.
        if found["type"] == "Exception" and (lead[-2:-1].isalpha() or _TYPED.match(rest)):
            continue
        if found["quote"]:
            message = re.split(rf"(?<!\\){re.escape(found['quote'])}(?:\)|, )", rest, maxsplit=1)[0]
            message = repr(message) if found["type"] == "KeyError" else message.replace("\\n", "\n")
        else:
            message = _message(lead, rest, logged)
        if _PLACEHOLDER.match(message):
            return None
        return Mention(found["type"], message, _setting(lead, logged))
    return _typeless(line, logged)


def _typeless(line: str, logged: bool) -> Mention | None:
    found = _TYPELESS.search(line, 0, _SEARCHED)
    vague = not found or (logged and not (found["where"] or found["status"]))
    found = found or _FAILED.search(line, 0, _SEARCHED)
    if not found:
        return None
    lead = line[: found.start()][-_LONGEST_LEAD:]
    status = found.groupdict().get("status") or ""
    rest = line[found.end() :]
    message = _message(lead, status + rest, logged)
    if _SOURCE.search(lead) or _PLACEHOLDER.match(message) or _ROUTINE.match(message) or " " not in message:
        return None
    return Mention("", message, "doubtful" if vague else _setting(lead, logged))


def _setting(lead: str, logged: bool) -> Setting:
    if not logged:
        return "quoted" if lead.strip() else "alone"
    level = _QUIET.search(lead)
    return "doubtful" if level and level[1] else "logged"


def _message(lead: str, rest: str, logged: bool) -> str:
    """The message ends with the quotation that holds it, or else with the sentence."""
    opener = "`" if lead.count("`") % 2 and not rest.startswith("`") else lead[-1:]
    if opener == "(" and rest.count(")") > rest.count("("):
        return rest[: rest.rindex(")")]
    if opener in _CLOSERS and opener != "(":
        closer = re.escape(_CLOSERS[opener])
        ends = [end.start() for end in re.finditer(rf"(?<!\\){closer}+(?!\w)", rest[:_SEARCHED])]
        # Quotes of the same kind inside the message come in pairs.
        end = next((end for end in ends if rest.count(_CLOSERS[opener], 0, end) % 2 == 0), None)
        if end:
            return rest[:end].strip()
    if rest[:1] == "`" and (end := rest.find("`", 1)) > 0 and lead.strip():
        return rest[1:end]
    rest = _ISSUE_NUMBER.sub("", rest.strip())
    if logged or not lead.strip():
        return rest
    if key := re.match(r"'[^']{1,100}'(?= (?:when|while|after|in|on|from|and|but|every|if)\b|[.,]|$)", rest):
        return key[0]
    return _SENTENCE_END.split(rest, maxsplit=1)[0]
