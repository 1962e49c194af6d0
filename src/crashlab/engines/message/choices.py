"""A setting of the user's that is none of the values that the message lists."""

import re

from crashlab.model import Hypothesis, quoted

from .error import Error
from .spelling import nearest

_REFUSAL = (
    r"(?i)\b(unknown|unsupported|invalid|unrecogni[sz]ed|not (a valid|supported|available)|must be one of"
    r"|expected one of)\b"
)
_OPTIONS = (
    r"(?i)(?:one of|(?:supported|valid|available|allowed|accepted|possible)(?: \w+){0,2}(?: are|:)"
    r"|choose from|options are):?\s*(.+)"
)
_WORD = r"\w[\w./:+-]*\w|\w"


def read(error: Error) -> Hypothesis | None:
    if (
        error.name not in ("ValueError", "NotImplementedError")
        or error.is_relayed
        or not error.says(_REFUSAL)
    ):
        return None
    if (level := error.says(r"^Unknown level: '(\w*)'")) and (line := error.written_at(level[1])):
        title = f"{line} gives '{level[1]}', which is not the name of a logging level"
        fix = f"Write DEBUG, INFO, WARNING or ERROR at {line}."
        return error.answer("choice", title, "The names are in upper case.", fix, at=line)
    found = error.says(_OPTIONS)
    if not found:
        return None
    listing, *after = re.split(r"(?i)\b(?:but )?(?:got|received|not)\b|\. ", found[1], maxsplit=1)
    options = [word for word in re.findall(_WORD, listing) if word not in ("or", "and")]
    rest = f"{error.message[: found.start()]} {''.join(after)}"
    values = re.findall(r"""['"`]([^'"`\s]+)['"`]""", rest) or re.findall(
        rf"(?:: |^ ?)({_WORD})(?=[.,]|\s*$)", rest
    )
    for value in values[:4]:
        line = None if value in options else error.written_at(value)
        if line and options:
            meant = nearest(value, options, 0.7)
            return error.answer(
                "choice",
                f"{line} gives '{value}', "
                f"which is none of the values that {error.package or error.caller} takes",
                f"The message lists {quoted(options)}.",
                f"Write '{meant}' at {line}, if that is meant." if meant else f"Use one of those at {line}.",
                at=line,
            )
    for value in (each for each in values[:4] if each not in options):
        if meant := nearest(value, options, 0.8) or _completed(value, options):
            return error.answer(
                "choice",
                f"'{value}' was given where {error.package or error.caller} knows only '{meant}'",
                f"The name must be written exactly. The message lists {quoted(options)}.",
                f"Write '{meant}' where the name is set.",
                doubt=f"Check that '{meant}' is what was meant, and whether you or a model chose the name.",
            )
    return None


def _completed(value: str, options: list[str]) -> str:
    """The option that only adds a tag or a prefix, as `name:latest` and `provider/name` do."""
    return next((each for each in options if value in re.split("[:/]", each)), "")
