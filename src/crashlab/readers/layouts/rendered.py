"""Tracebacks copied from a page that showed them as Markdown, where `__init__` is a bold `init`."""

import re

# No function is likely to have one of these names without its underscores. The others are ordinary words.
_ONLY_SPECIAL = r"init|post_init|[gs]etattr|getattribute|[gs]etitem|aenter|aexit|anext|aiter"
_ALSO_ORDINARY = r"call|new|enter|exit|iter|next"
_FUNCTION = re.compile(rf"(File .*, line \d+, in )(?:({_ONLY_SPECIAL})|({_ALSO_ORDINARY})) *")
_UNINDENTED_FRAME = re.compile(r"^File .{1,1000}, line \d+, in", re.MULTILINE)
_EATEN = re.compile(r", line \d+, in *$|[\\/]init\.py[\"”]", re.MULTILINE)
_PACKAGE = re.compile(r"(?<=[\\/])init(?=\.py[\"”], line \d+, in *$)")
_WHOLE = re.compile(r", in (?:<module>|__)|__\.py")


def may_be_in(text: str) -> bool:
    return bool(_UNINDENTED_FRAME.search(text)) and not _WHOLE.search(text)


def rewrite(lines: list[str]) -> list[str]:
    surely_rendered = any(map(_EATEN.search, lines))
    result = []
    for position, line in enumerate(lines):
        if found := _FUNCTION.fullmatch(line):
            name = found[2] or found[3]
            caller = "".join(lines[max(position - 2, 0) : position])
            called_by_name = f".{name}(" in caller and "super()" not in caller
            if (found[2] or surely_rendered) and not called_by_name:
                line = f"{found[1]}__{name}__"
        result.append(_PACKAGE.sub("__init__", line))
    return result
