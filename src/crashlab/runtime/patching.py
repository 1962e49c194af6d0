"""Hooking a library when the app imports it, and only if it looks as expected."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from functools import update_wrapper
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from .log import Shield, warn_once

Function = Callable[..., Any]


class UnfamiliarError(Exception):
    """A library is not built the way a hook assumes."""


def expect(owner: Any, name: str, *parameters: str) -> Function:
    """The function `owner.name`, if its first parameters are these."""
    function = inner = getattr(owner, name, None)
    while hasattr(inner, "__wrapped__"):
        inner = inner.__wrapped__  # type: ignore[union-attr]
    code = getattr(inner, "__code__", None)
    title = f"{getattr(owner, '__name__', owner)}.{name}"
    if function is None or code is None:
        raise UnfamiliarError(f"{title} is missing")
    if code.co_varnames[: len(parameters)] != parameters:
        raise UnfamiliarError(f"{title} does not take ({', '.join(parameters)})")
    return function  # type: ignore[no-any-return]


def part(module: ModuleType, name: str) -> Any:
    if not hasattr(module, name):
        raise UnfamiliarError(f"{module.__name__}.{name} is missing")
    return getattr(module, name)


def replace(owner: Any, name: str, hook: Function) -> None:
    """Put a hook in a function's place, under that function's name and signature."""
    update_wrapper(hook, getattr(owner, name))
    static = isinstance(vars(owner).get(name), staticmethod)
    setattr(owner, name, staticmethod(hook) if static else hook)


def when_imported(name: str, hook: Callable[[ModuleType], None]) -> None:
    """Call `hook` with a module once it is loaded, which may be now."""
    if (module := sys.modules.get(name)) is not None:
        # Another thread, such as the sender, may be halfway through it. An import waits for that thread.
        if getattr(getattr(module, "__spec__", None), "_initializing", False):
            with Shield(f"waiting for {name}"):
                __import__(name)
        _apply(hook, module)
        return
    _waiting.setdefault(name, []).append(hook)
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)


def _apply(hook: Callable[[ModuleType], None], module: ModuleType) -> None:
    with Shield(f"hooking {module.__name__}"):
        try:
            hook(module)
        except UnfamiliarError as error:
            warn_once(str(error), f"this release of {module.__name__} is not fully recorded: {error}.")


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        # Other tools' finders also ask the rest of the chain, and would come back here for ever.
        if name not in _waiting or name in _finding:
            return None
        _finding.add(name)
        try:
            for finder in sys.meta_path:
                if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                    if hasattr(spec.loader, "exec_module"):
                        spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
                    return spec
            return None
        finally:
            _finding.discard(name)


class _Loader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        spec: Any = module.__spec__
        if spec is not None and spec.loader is self:
            spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        for hook in _waiting.pop(module.__name__, ()):
            _apply(hook, module)


_finder = _Finder()
_waiting: dict[str, list[Callable[[ModuleType], None]]] = {}
_finding: set[str] = set()
