"""Near misses among names."""

from collections.abc import Iterable


def nearest(name: str, others: Iterable[str], cutoff: float = 0.8) -> str:
    """The other name that is most like this one, whatever its case and separators. Empty if none is close."""
    from difflib import get_close_matches

    by_letters = {_letters(other): other for other in others if other != name}
    return "".join(by_letters[each] for each in get_close_matches(_letters(name), by_letters, 1, cutoff))


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name[:200].lower()))
