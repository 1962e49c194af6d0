"""Evidence that is missing, and how to get it."""

from typing import Literal

from msgspec import Struct

NeedKind = Literal["traceback", "versions", "project", "releases", "recording", "capsule", "experiment"]


class Need(Struct, frozen=True):
    """An engine may give only the kind. The judge then picks the command that suits the case."""

    kind: NeedKind
    command: str = ""
    text: str = ""
    """The sentence that asks for it."""
    packages: tuple[str, ...] = ()
    """With `versions`: whose. `Python` stands for the interpreter."""
