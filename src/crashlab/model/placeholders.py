"""Placeholders in a rule's text."""

import re
from collections.abc import Mapping

_PLACEHOLDER = re.compile(r"\{([a-z_]+(?::[\w.-]+)?)(?:\|([^{}]*))?\}")
_LONGEST_VALUE = 200


def fill(text: str, values: Mapping[str, str]) -> str:
    """Replace `{name}` and `{name|fallback}`. `{release:x}` falls back to the package's bare name."""

    def value(placeholder: re.Match[str]) -> str:
        name, fallback = placeholder.groups()
        if known := values.get(name):
            return known if len(known) <= _LONGEST_VALUE else known[:_LONGEST_VALUE] + "..."
        if fallback is not None:
            return str(fallback)
        return name.removeprefix("release:") if name.startswith("release:") else f"<{name}>"

    return _PLACEHOLDER.sub(value, text)


def placeholders_in(text: str) -> list[str]:
    """Their names, without the fallbacks."""
    return [name for name, _ in _PLACEHOLDER.findall(text)]
