from enum import Enum
from typing import TypedDict


class Key(str, Enum):
    VERDICT = "verdict"


State = TypedDict("State", {"verdict": str})  # noqa: UP013
