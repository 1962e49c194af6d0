"""An exception with those that led to it, as every reader builds it before it becomes a crash."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from crashlab.model import Frame, Link


class ExceptionTree(Struct, eq=False):
    """The fields mean what they do in `Raised`. Trees compare by identity."""

    type: str
    message: str = ""
    frames: Sequence[Frame] = ()
    notes: Sequence[str] = ()
    cause: "ExceptionTree | None" = None
    context: "ExceptionTree | None" = None
    members: "Sequence[ExceptionTree]" = ()
    top_seen: bool = False
    gapless: bool = False
    earlier: "ExceptionTree | None" = None
    """A failure printed just above, of which this one is a mere consequence."""

    @property
    def name(self) -> str:
        return self.type.rpartition(".")[2]

    def branches(self) -> "Iterator[tuple[Link, ExceptionTree]]":
        for member in self.members:
            yield "member", member
        if self.cause:
            yield "cause", self.cause
        if self.context:
            yield "context", self.context
        if self.earlier:
            yield "earlier", self.earlier
