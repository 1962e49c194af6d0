"""Ways to work out a cause. Each is a folder here whose `ENGINE` is found by itself."""

import pkgutil
from functools import cache
from importlib import import_module

from msgspec.structs import replace

from crashlab.model import Case, Examination

from .engine import Engine, Means, ReleaseAccess

__all__ = ["Engine", "Means", "ReleaseAccess", "examine"]


def examine(case: Case, means: Means) -> Examination:
    """Give the case to each engine in turn, with what those before it found."""
    total = Examination()
    is_silent = case.crash is not None and case.crash.kind != "crash"
    for engine in _engines():
        if is_silent and not engine.knows_silent_failures:
            continue
        total += engine.examine(
            replace(case, facts=case.facts + total.facts, hypotheses=total.hypotheses), means
        )
    return total


@cache
def _engines() -> list[Engine]:
    folders = (module.name for module in pkgutil.iter_modules(__path__) if module.ispkg)
    engines: list[Engine] = [import_module(f"{__name__}.{name}").ENGINE for name in folders]
    return sorted(engines, key=lambda engine: engine.stage)
