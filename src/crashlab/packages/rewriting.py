"""Changing what a requirements file, a pyproject.toml or a script's header asks for, and nothing else."""

import re
from collections.abc import Mapping

from packaging.requirements import InvalidRequirement, Requirement

from crashlab.model import canonical_name

_PARTS = re.compile(r"(?P<name>[\w.-]+ *(?:\[[^]]*\])?)[^;]*?(?P<marker> *;.*)?")
_LINE = re.compile(
    r"^(?P<before>[\ufeff \t]*)(?P<text>\w[^#\r\n]*?)(?P<after>[ \t]*(?:#.*)?\r?)$", re.MULTILINE
)
_STRING = re.compile(r"""(?P<before>["'])(?P<text>\w.*?)(?P<after>(?P=before))""")
_ARRAY = re.compile(r'^(?P<comment>#? ?)dependencies *= *\[(?P<items>(?:"[^"\n]*"|[^]"])*)\]', re.MULTILINE)


def with_specifiers(text: str, specifiers: Mapping[str, str], *, is_list: bool) -> tuple[str, set[str]]:
    """The text with each package that it declares at its new specifier, and those packages.

    `is_list` is for a requirements file. Otherwise the text has a `dependencies` array.
    """
    found = set()

    def rewritten(match: re.Match[str]) -> str:
        try:
            requirement = Requirement(match["text"])
        except InvalidRequirement:
            return match[0]
        name, parts = canonical_name(requirement.name), _PARTS.fullmatch(match["text"])
        if name not in specifiers or requirement.url or parts is None:
            return match[0]
        found.add(name)
        new = f"{parts['name'].rstrip()}{specifiers[name]}{parts['marker'] or ''}"
        return f"{match['before']}{new}{match['after']}"

    if is_list:
        return _LINE.sub(rewritten, text), found
    return _ARRAY.sub(lambda array: _STRING.sub(rewritten, array[0]), text, count=1), found


def with_requirement(text: str, requirement: str, *, is_list: bool) -> str:
    """The text with one more requirement. Unchanged if it has no place for one."""
    newline = "\r\n" if "\r\n" in text else "\n"
    if is_list:
        return f"{text.rstrip()}{newline}{requirement}{newline}".lstrip()
    if (array := _ARRAY.search(text)) is None:
        return text
    is_long = "\n" in array["items"]
    item = f'{newline}{array["comment"]}    "{requirement}",' if is_long else f'"{requirement}", '
    return text[: array.start("items")] + item + text[array.start("items") :]
