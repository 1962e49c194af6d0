"""Asking a router what it would answer for a state that never was, without running anything of the app's.

A copy of the function is cut off from everything but constants, and sees only numbers, texts and sizes. If it
reaches for more, there is no answer.
"""

from __future__ import annotations

import builtins
import dis
from collections.abc import Iterator
from types import CellType, CodeType, CoroutineType, FunctionType, SimpleNamespace
from typing import Any

from crashlab.runtime.stacks import is_a

from .samples import ABSENT, SCALARS, UNKNOWN, Sample

_PURE = ("abs", "all", "any", "bool", "float", "int", "len", "max", "min", "round", "str")
_HELPER_DEPTH = 2
_JUMPS = frozenset(dis.hasjrel + dis.hasjabs)


class _Unanswerable(BaseException):
    """Not an Exception, so that the router's own `except` does not turn it into an answer."""


class Probe:
    def __init__(self, router: Any) -> None:
        self.reads: set[str] = set()
        self.constants: list[Any] = []
        self.names: set[str] = set()
        self._function = self._detached(router, 0) if type(router) is FunctionType else None

    def ask(self, state: dict[str, Sample]) -> list[Any] | None:
        """What the router returns, or None if that cannot be told."""
        if self._function is None:
            return None
        try:
            others = [_Opaque()] * (
                self._function.__code__.co_argcount - 1 - len(self._function.__defaults__ or ())
            )
            answer = self._function(_State(state, self), *others)
            if type(answer) is CoroutineType:
                answer.send(None)
        except StopIteration as finished:
            answer = finished.value
        except (Exception, _Unanswerable):
            return None
        answer = answer.goto if type(answer) is _Command else answer
        answers = list(answer) if type(answer) in (list, tuple) else [answer]
        return answers if all(type(each) in SCALARS for each in answers) else None

    def _detached(self, function: FunctionType, depth: int) -> FunctionType | None:
        codes = list(_codes_in(function.__code__))
        self.constants.extend(_flat(constant for code in codes for constant in code.co_consts))
        names = {name for code in codes for name in code.co_names}
        self.names |= names
        if depth > _HELPER_DEPTH or any(map(_may_not_return, codes)):
            return None

        def harmless(value: Any) -> Any:
            if type(value) in SCALARS or (
                type(value) in (tuple, list, set, frozenset) and all(type(item) in SCALARS for item in value)
            ):
                self.constants.extend(_flat([value]))
                return type(value)(value) if type(value) in (list, set) else value
            if isinstance(value, type) and (value.__module__, value.__name__) == (
                "langgraph.types",
                "Command",
            ):
                return _Command
            if is_a(value, "Logger", "LoggerAdapter"):
                return SimpleNamespace(**dict.fromkeys(("debug", "info", "warning", "error"), _ignore))
            return (type(value) is FunctionType and self._detached(value, depth + 1)) or _Opaque()

        scope = {
            name: harmless(value) for name, value in function.__globals__.copy().items() if name in names
        }
        scope["__builtins__"] = {name: getattr(builtins, name) for name in _PURE} | {"print": _ignore}
        try:
            cells = tuple(CellType(harmless(cell.cell_contents)) for cell in function.__closure__ or ())
        except ValueError:
            return None
        defaults = tuple(map(harmless, function.__defaults__ or ()))
        return FunctionType(function.__code__, scope, function.__name__, defaults, cells)


def _refuse(*_: Any, **__: Any) -> Any:
    raise _Unanswerable


def _ignore(*_: Any, **__: Any) -> None:
    pass


class _Command:
    def __init__(self, *, goto: Any = (), update: Any = None) -> None:
        self.goto = goto


class _Opaque:
    __getattr__ = __getitem__ = __call__ = __bool__ = __eq__ = __iter__ = __contains__ = __len__ = _refuse

    def __hash__(self) -> int:
        raise _Unanswerable


class _Collection(_Opaque):
    def __init__(self, sample: Sample) -> None:
        self._sample = sample

    def __len__(self) -> int:
        return self._sample.size or 0

    def __bool__(self) -> bool:
        return bool(self._sample.size)

    def __eq__(self, other: object) -> bool:
        if type(other) in (list, dict, tuple) and not other:
            return not self._sample.size
        raise _Unanswerable

    def __getitem__(self, index: object) -> Any:
        if index != -1 or self._sample.last_message is None:
            raise _Unanswerable
        text, calls = self._sample.last_message
        return SimpleNamespace(content=text, tool_calls=[_Opaque()] * calls)


class _State:
    """Serves routers of dict, dataclass and pydantic states alike."""

    def __init__(self, samples: dict[str, Sample], probe: Probe) -> None:
        self._samples = samples
        self._probe = probe

    def get(self, key: str, default: Any = None) -> Any:
        self._probe.reads.add(key)
        sample = self._samples.get(key)
        if sample is None:
            # Undeclared, or one of LangGraph's managed values.
            raise _Unanswerable
        if sample.scalar is ABSENT:
            return default
        if sample.scalar is not UNKNOWN:
            return sample.scalar
        return _Opaque() if sample.size is None else _Collection(sample)

    def __getitem__(self, key: str) -> Any:
        if (value := self.get(key, ABSENT)) is ABSENT:
            raise _Unanswerable
        return value

    __getattr__ = __getitem__

    def __contains__(self, key: str) -> bool:
        return self.get(key, ABSENT) is not ABSENT


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes_in(constant)


def _flat(values: Any) -> Iterator[Any]:
    for value in values:
        if type(value) in (tuple, list, set, frozenset):
            yield from _flat(value)
        elif type(value) in SCALARS:
            yield value


def _may_not_return(code: CodeType) -> bool:
    """Whether there is a `while` loop: more jumps back than `for` loops to account for them."""
    instructions = list(dis.get_instructions(code))
    loops = {each.offset for each in instructions if each.opname == "FOR_ITER"}
    targets = {each.argval for each in instructions if each.opcode in _JUMPS and each.argval <= each.offset}
    return not targets <= loops
