"""Counts and lists in a sentence."""

from collections.abc import Iterable

_MOST_NAMED = 6


def counted(count: int, noun: str, plural: str = "") -> str:
    """`1 run`, `1,200 runs`. `plural` is for a noun that does not just take an s."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Iterable[str]) -> str:
    """`a, b and c`, each name once. The end of a long list is only counted."""
    unique = list(dict.fromkeys(names))
    if len(unique) > _MOST_NAMED:
        unique[_MOST_NAMED - 1 :] = [f"{len(unique) - _MOST_NAMED + 1:,} more"]
    if len(unique) < 2:
        return "".join(unique)
    return f"{', '.join(unique[:-1])} and {unique[-1]}"


def quoted(names: Iterable[str]) -> str:
    return listed(f"'{name}'" for name in names)
