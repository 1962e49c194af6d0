"""A message that gives the command to run. Anyone can write a message, so the command is only quoted."""

import re

from crashlab.model import Hypothesis

from .error import Error

_TOOLS = (
    r"(?:python3? -m |uv )?pip3? install|python3? (?:-m|manage\.py)|uv (?:add|sync)|poetry (?:add|install)"
    r"|conda install"
    r"|(?:sudo )?(?:apt(?:-get)?|brew|npm|playwright) install|ollama pull|nltk\.download\("
    r"|[a-z-]{2,20} (?:auth )?login(?=`)"
)
_COMMANDS = (
    rf"""(?P<quote>[`'"])(?P<command>(?:{_TOOLS})[^\n`]{{0,200}}?)(?P=quote)(?![\w\[)])""",
    r"""(?i:\b(?:run|running|execute)\b)[^`'"\n.]{0,30}"""
    r"""(?P<quote>[`'"])(?P<command>[\w./-]+ [^\n`]{1,200}?)(?P=quote)""",
    rf"(?m)(?:^|: )[\s║│>$]{{0,40}}(?P<command>(?:{_TOOLS})[^\n║│]{{0,200}})",
    r"(?m)(?i:following command"
    r"|\brun)[^\n]{0,60}:[\s║│$]{0,400}\n[ ║│$]{0,40}(?P<command>[a-z][\w./-]* [^\n║│]{1,200})",
    r"(?i:\bwith|\brun): (?P<command>make [\w-]+)\.?$",
    rf"""(?P<command>(?:{_TOOLS})(?: +-[\w-]+)* +[\w\[\],"'=<>-]+(?:\.\w+)*)""",
)
_CUE = r"(?i)install|\brun|download|execute|pull|login|with: make"
_LACK = (
    r"(?i)(\bnot|n't) (\w+ ){0,2}(install|import|f[io]u?nd|exist|available|initiali[sz]ed|logged|built|load)"
    r"|\b(requires?|required|missing|needs?|no|unapplied|out of date|outdated|first|please install|must)\b"
)
_NAMESPACES = r"(google|azure|llama_index|opentelemetry|langgraph\.checkpoint)\."
_PLAIN = r"""[\w ./,=<>@:+\[\]"'-]+|nltk\.download\(['"]\w+['"]\)"""
_RISKY = r"://|\b(rm|curl|wget|dd|eval|sh|bash|chmod|del|git\+)\b|index-url| -[ice] |\s[<>]"


def read(error: Error) -> Hypothesis | None:
    if error.is_relayed or error.name in ("ValidationError", "SyntaxError"):
        return None
    if model := error.says(r"\[E050\] Can't find model '([a-z]{2,3}_\w+)'"):
        title = f"The spaCy model {model[1]}, which {error.caller} loads, is not installed"
        fix = f"Run `python -m spacy download {model[1]}`."
        return error.answer("command", title, "A model is a package of its own.", fix)
    found = error.says(_CUE) and error.says(*_COMMANDS)
    if not found or error.passes_on(_CUE) or _hides_another_failure(error):
        return None
    command = " ".join(found["command"].split()).rstrip(".")
    author = (error.raised.frames[-1].owner.package if error.raised.frames else None) or error.caller
    title, doubt = f"{author} lacks a step of its setup, and asks for `{command}`", ""
    if not re.fullmatch(_PLAIN, command) or re.search(_RISKY, command):
        title = f"{author} asks for a command to be run"
        doubt = "The command does more than set something up. Find out who wrote the message."
    elif re.search(r"upgrade|\s-U\b|==", command) and not error.says(_LACK):
        doubt = "The message suggests another release. See whether the code was written for that one."
    elif not error.says(_LACK) and not re.search("Import|Module|Lookup|Missing|NotFound", error.name):
        doubt = "The message does not say that anything is missing, so the command may only be a hint."
    elif error.name == "LookupError" and error.passes(r"__init__\.py:<module>"):
        doubt = "Importing a package should need no data. See whether its next release does."
    lines = (line.strip(" *║") for line in error.message.split("\n"))
    complaint = re.split(r"(?<=\w{2})[.!] ", next(filter(None, lines)))[0].rstrip(".")[:200]
    return error.answer(
        "command",
        title,
        f'It says "{complaint}". The command is quoted from that message, and crashlab has not checked it.',
        f"The message says to run `{command}`. Read it first. If you trust it, run it where the app runs.",
        doubt=doubt,
    )


def _hides_another_failure(error: Error) -> bool:
    """Libraries answer every failed import with an install hint, even for a package that is only broken."""
    for raised in error.crash.exceptions:
        if raised is error.raised or not re.search("Import|Module|Attribute", raised.name):
            continue
        if raised.message.partition("\n")[0] in error.message and "No module" not in raised.message:
            continue
        missing = re.match(r"No module named '([\w.]+)'", raised.message)
        if not missing or ("." in missing[1] and not re.match(_NAMESPACES, missing[1])):
            return True
        importers = {each.frames[-1].owner.package for each in (raised, error.raised) if each.frames}
        if len(importers - {None}) > 1:
            return True
    return False
