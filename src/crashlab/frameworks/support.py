"""All that the reading of a project needs from one framework, apart from its finders."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from crashlab.code.library import Library
from crashlab.code.program import Assembly
from crashlab.code.scene import Running, Scene
from crashlab.code.scope import Model


@dataclass(frozen=True, eq=False)
class Support:
    library: Library
    models: Mapping[str, Model] = field(default_factory=dict)
    """What its functions do, by their last names."""
    assembly: type[Assembly] | None = None
    running: Callable[[Scene], Iterable[Running]] | None = None
    """What of its assembly was under way at a crash."""
