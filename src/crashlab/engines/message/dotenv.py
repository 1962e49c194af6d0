"""The variables in a project's .env files."""

import re
from typing import Literal, NamedTuple

from .files import Files, Line, is_dotenv, is_sample

_ENTRY = (
    r"\s*(?P<comment>#\s*)?(?:export\s+)?(?P<shell>(?i:setx?\s+|\$env:))?"
    r"(?P<name>[\w.-]+)\s*(?P<sign>[=:])(?P<value>.*)"
)


class Entry(NamedTuple):
    line: Line
    name: str
    value: str
    """Never shown. At most the host and port of an address are."""
    state: Literal["set", "empty", "commented", "malformed", "sample"]


def entries(files: Files) -> list[Entry]:
    """Those nearest to the project's root come first."""
    lines = (line for name in files.names if is_dotenv(name) for line in files.lines(name))
    return [_entry(line, found) for line in lines if (found := re.match(_ENTRY, line.text))]


def _entry(line: Line, found: re.Match[str]) -> Entry:
    value = found["value"].partition(" #")[0].strip().strip("\"'")
    entry = Entry(line, found["name"], value, "set" if value else "empty")
    if is_sample(line.file):
        return entry._replace(state="sample")
    if found["comment"]:
        return entry._replace(state="commented")
    if found["shell"] or found["sign"] == ":":
        return entry._replace(state="malformed")
    return entry
