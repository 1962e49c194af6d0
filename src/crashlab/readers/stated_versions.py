"""The releases that a text states: in the output of a tool, in a pin or in a sentence."""

import re
from collections.abc import Iterator

from crashlab.model import Basis, Environment, Version, canonical_name

from . import syntax

_RELEASE = r"\d+(?:\.\d+)+(?:(?:a|b|rc|\.post|\.dev)\d+)*(?:\+\w[\w.]*)?"
_NAME = r"[A-Za-z][\w.-]{0,60}"
_EXTRAS = r"(?:\[[\w, -]{1,60}\])?"
# Any word can stand before a number, so a sentence or a lone row is believed only about these.
_FAMILIAR = (
    r"python|lang(?:graph|chain|smith|fuse|mem)(?:[-_](?!version)[a-z]+){0,3}|(?:llama[-_]index|autogen|opentelemetry"
    r"|pydantic|openai|psycopg2?|crewai|google)(?:[-_][a-z]+){1,3}|pydantic|openai|psycopg2?|crewai|anthropic|httpx"
    r"|httpcore|anyio|mcp|fastmcp|fastapi|starlette|uvicorn|aiohttp|aiosqlite|(?:or)?msgpack|litellm|smolagents"
    r"|deepagents|llama[-_]index|autogen|logfire|sqlalchemy|redis|numpy|protobuf|typing[-_]extensions|uvloop|celery"
)
_IS_FAMILIAR = re.compile(_FAMILIAR, re.IGNORECASE)
_LEAD = re.compile(r"\s*(?:\d{4}-\d\d-\d\dT\S+ (?:std\w+ F )?|[\w.-]+-\d+ +\| )?[\s>*•│├└─|#-]*")
_FROZEN = re.compile(rf"(?:\+ )?({_NAME}){_EXTRAS} ?== ?({_RELEASE})(?: *[;#\\].*)?")
_ROW = re.compile(
    rf"({_NAME})(?: +| *\| *|\t+)v?({_RELEASE})(?P<rest>(?: {{2,}}|\t| *\|).*| +\S+_\d+(?: +\S+)?)?"
)
_REPORTED = re.compile(rf"({_NAME})(?: Version)?: +({_RELEASE})(?: [(|].*)?")
_INSTALLED = re.compile(rf"({_NAME})-({_RELEASE})(?= |$)")
_SATISFIED = re.compile(rf"Requirement already satisfied: ({_NAME}).* \(({_RELEASE})\)")
_BANNER = re.compile(
    rf"(?:platform \w+ -- |Using C?)Python ({_RELEASE})\b.*|Python ({_RELEASE}) [(|](?:main|tags|def| pack).*"
)
_HEADING = re.compile(
    r"(Package +Version\b.*)|(Name +Version +Build\b.*)|((?:System|Package) Information|Other Dependencies)"
)
_LISTINGS = ("pip list", "conda list", "System Info")
_PINS = re.compile(r"(?i)requirements\S*\.(?:txt|in)\b|pyproject\.toml|\brequirements\b|dependencies = ")
_SAID = re.compile(
    rf"(?<![\w/.-])(?P<name>{_FAMILIAR}){_EXTRAS}(?: sdk| library| package)?(?:[ _]version)?(?: is)?"
    rf"(?:[ :(@|]{{1,4}}| ?==? ?[\"']?|(?<=python))(?:v\.?|version )?(?P<release>{_RELEASE})"
    r"(?![\w/+-]|\.[\dx*]|, \d| (?:mini|nano|turbo|sonnet|opus|haiku|flash|pro|model)\b"
    r"|\)?,? (?:or|and|to|through|&) (?:v?\d|later|newer|higher|above|up|earlier|older|below))",
    re.IGNORECASE,
)
_FORM_FIELD = re.compile(rf"({_FAMILIAR}) version:?", re.IGNORECASE)
_CLAUSE = re.compile(r"(?i)[.!;](?: |$)|(?<=\?) |\b(?:but|while|whereas|however|although)\b")
_FAILS = re.compile(r"(?i)\b(?:fail|crash|break|broke|rais|throw)|(?:n't|not|no longer|stop\w*) work\w*")
_WORKS = re.compile(
    r"(?i)\b(?:work(?:s|ed|ing)?|fine|ok(?:ay)?|pass(?:es|ed)|succe\w+|fix\w*|resolv\w+|solv\w+|gone"
    r"|(?:goes|went) away|disappear\w*|unaffected|workaround|no (?:such )?(?:error|issue|problem|crash)s?)\b"
    r"|(?:n't|not|never|cannot) (?:\w+ )?(?:happen|occur|reproduc|see|affect|fail|crash)"
)
_AFTER_UPGRADE = re.compile(r"(?i)\b(?:(?:after|since) (?:\w+ )?up(?:grad|dat)\w+|up(?:grad|dat)ed)(?: to)? ")
_ELSEWHERE = re.compile(
    r"(?i)\b(?:(?:up|down)grad\w+|updat\w+|switch\w*|migrat\w+|mov(?:e|ing)|revert\w*|roll\w*|bump\w*|try|tried"
    r"|since|before|until|prior|from|than|least|below|above|requir\w+|needs?|support\w*|should|would|could|might"
    r"|if|unless|introduc\w+|added|removed|deprecated|released|recommend\w*|suggest\w*|previous\w*|not|\w+n't)\b"
)
_LONGEST_LINE = 4000

_Claim = tuple[str, Version]


def stated_in(lines: list[str]) -> tuple[Environment, Environment]:
    """What tools have reported, and what people have declared. Claims that conflict cancel out."""
    claims: dict[tuple[Basis, str], list[Version]] = {}
    for name, version in _claims(lines):
        claims.setdefault((version.basis, canonical_name(name)), []).append(version)
    settled: dict[Basis, dict[str, Version]] = {"observed": {}, "inferred": {}}
    for (basis, name), versions in claims.items():
        fullest = max(versions, key=lambda version: len(version.value))
        agreed = all(f"{fullest.value}.".startswith(f"{version.value}.") for version in versions)
        disputed = basis == "inferred" and ("observed", name) in claims
        if agreed and not disputed and (name != "python" or fullest.value.startswith(("2.7", "3."))):
            settled[basis][name] = fullest
    observed, inferred = (Environment(found.pop("python", None), found) for found in settled.values())
    return observed, inferred


def _claims(lines: list[str]) -> Iterator[_Claim]:
    listing = previous = ""
    pinned = False
    for line in lines:
        lead = _LEAD.match(line)
        text = line[lead.end() if lead else 0 :].replace("`", "").replace("**", "").strip()
        if not text or len(text) > _LONGEST_LINE or syntax.is_log_record(text):
            continue
        if heading := _HEADING.fullmatch(text):
            listing = _LISTINGS[(heading.lastindex or 1) - 1]
        elif found := list(_reported(text, previous, listing, pinned)):
            yield from found
        else:
            # System Info has rows of other kinds; a table ends with its first line that is no row.
            listing = listing if listing == "System Info" and not line.startswith(("#", "```")) else ""
            pinned = bool(_PINS.search(text)) or (pinned and " " not in text)
            if "." in text and not _is_program_output(line, text):
                yield from _said(text, previous)
        previous = text


def _reported(text: str, previous: str, listing: str, pinned: bool) -> Iterator[_Claim]:
    if found := _FROZEN.fullmatch(text):
        basis: Basis = "inferred" if pinned else "observed"
        yield found[1], Version(found[2], basis, "the pins in the text" if pinned else "pip freeze")
    elif (found := _ROW.fullmatch(text)) and (listing or ("  " in text and _IS_FAMILIAR.fullmatch(found[1]))):
        yield found[1], Version(found[2], "observed", listing or "pip list")
    elif found := _REPORTED.fullmatch(text):
        if found[1] == "Version" and previous.startswith("Name: "):
            yield previous.removeprefix("Name: "), Version(found[2], "observed", "pip show")
        elif listing == "System Info" and found[1] != "OS":
            yield found[1], Version(found[2], "observed", listing)
        elif found[1].lower() == "python" and " (" in text:
            yield "python", Version(found[2], "observed", "the interpreter's banner")
        elif "_" in found[1] and _IS_FAMILIAR.fullmatch(found[1]):
            yield found[1], Version(found[2], "observed", "System Info")
    elif text.startswith("Successfully installed "):
        for name, release in _INSTALLED.findall(text):
            yield name, Version(release, "observed", "pip's output")
    elif found := _SATISFIED.fullmatch(text):
        yield found[1], Version(found[2], "observed", "pip's output")
    elif found := _BANNER.fullmatch(text):
        yield "python", Version(found[1] or found[2], "observed", "the interpreter's banner")


def _is_program_output(line: str, text: str) -> bool:
    """Messages and source lines speak of the releases that they need, not of those that are there."""
    error = syntax.error_of(text)
    if (error and syntax.names_an_error(error[0])) or "Warning: " in text or 'File "' in text:
        return True
    return line.startswith("    ") and "==" not in text and not _SAID.match(text)


def _said(text: str, previous: str) -> Iterator[_Claim]:
    if (field := _FORM_FIELD.fullmatch(previous)) and text.lstrip("v")[:1].isdigit():
        text = f"{field[1]} {text}"
    if not _SAID.search(text):
        return
    for sentence in _CLAUSE.split(text):
        if sentence.endswith("?") and not _FAILS.search(sentence):
            continue
        mixed = _FAILS.search(sentence) and _WORKS.search(sentence)
        for clause in re.split(r", | \(| and ", sentence) if mixed else [sentence]:
            about_the_crash = _FAILS.sub("", clause) if re.search(r"(?i)work", clause) else clause
            if _WORKS.search(about_the_crash):
                continue
            for found in _SAID.finditer(clause):
                lead = _AFTER_UPGRADE.sub("", _FAILS.sub("", clause[: found.start()]))
                rest = clause[found.end() :]
                if not _ELSEWHERE.search(lead) and not re.match(
                    r"\)? (?:is |was )?(?:requir|need|introd|add|remov)", rest
                ):
                    yield found["name"], Version(found["release"], "inferred", "the text")
