"""The names that apps choose for their releases, environments and agents."""

from functools import lru_cache

from crashlab.model import cleaned

_LONGEST = 200


def tidy_name(name: str) -> str:
    """A name as it is stored: one short line with no secret in it."""
    return _tidied(name[: 10 * _LONGEST])


@lru_cache(maxsize=1024)
def _tidied(name: str) -> str:
    return " ".join(cleaned(name).split())[:_LONGEST]
