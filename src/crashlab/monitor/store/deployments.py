"""Where an event came from: the environment and the release, as the app names them."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import sqlalchemy as sa

from crashlab.model import cleaned

_LONGEST = 200


class Deployment(NamedTuple):
    """A name is empty where the app gave none. As a filter, an empty one admits all."""

    environment: str = ""
    release: str = ""

    @classmethod
    def of(cls, tags: Mapping[str, str]) -> "Deployment":
        return cls(tidy_name(tags.get("environment", "")), tidy_name(tags.get("release", "")))

    def admits(self, counts: sa.Table) -> list[sa.ColumnElement[bool]]:
        return [counts.c[column] == name for column, name in self._asdict().items() if name]

    @property
    def text(self) -> str:
        return ", ".join(f"{part} {name}" for part, name in self._asdict().items() if name)


def tidy_name(name: str) -> str:
    """A name as it is stored: one short line with no secret in it."""
    return _tidied(name[: 10 * _LONGEST])


@lru_cache(maxsize=1024)
def _tidied(name: str) -> str:
    return " ".join(cleaned(name).split())[:_LONGEST]
