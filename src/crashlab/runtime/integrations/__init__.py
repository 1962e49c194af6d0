"""One folder for each library that the recorder hooks. Nothing lists the folders: they are found.

A folder's `__init__` imports nothing. Its `HOOKS` gives, for a module of the library, each `module.function`
of the folder to call with it once it is imported. The code of a hook loads only then. Its `RUN_MODULES`,
if it has any, are those through which an agent's run passes.
"""

from __future__ import annotations

import os
from functools import cache, partial
from importlib import import_module
from types import ModuleType
from typing import Any

from .. import handoffs
from ..events import witnesses
from ..patching import when_imported

_WITNESSES = ("context_variables", "model_requests", "tool_calls", "system_errors", "shapes.witness")


def install() -> None:
    when_imported("threading", handoffs.hook_threads)
    when_imported("concurrent.futures.thread", handoffs.hook_pools)
    when_imported("asyncio.base_events", lambda module: handoffs.hook_tasks(module.BaseEventLoop))
    when_imported("uvloop", lambda module: handoffs.hook_tasks(module.Loop))
    for integration in _integrations():
        for trigger, hooks in integration.HOOKS.items():
            for hook in hooks:
                when_imported(trigger, partial(_call, f"{integration.__name__}.{hook}"))
    witnesses.extend(partial(_call, f"crashlab.runtime.{home}.testify") for home in _WITNESSES)


def run_modules() -> tuple[str, ...]:
    return tuple(name for each in _integrations() for name in getattr(each, "RUN_MODULES", ()))


@cache
def _integrations() -> list[ModuleType]:
    # pkgutil can list a zip file too, but takes longer to import than all of these.
    [home] = __path__
    if os.path.isdir(home):
        folders = [name for name in os.listdir(home) if name[0] not in "._" and "." not in name]
    else:
        import pkgutil

        folders = [each.name for each in pkgutil.iter_modules([home]) if each.ispkg]
    return [import_module(f"{__name__}.{name}") for name in sorted(folders)]


def _call(path: str, argument: object) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(import_module(module), name)(argument)
