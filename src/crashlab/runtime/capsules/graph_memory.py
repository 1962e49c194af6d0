"""What a LangGraph run reads from its checkpointer and its store. A replay keeps both in memory."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from inspect import iscoroutinefunction
from types import ModuleType
from typing import Any

from ..log import Shield
from ..patching import Function, replace, when_imported
from .frozen import Freezer, thaw
from .postgres import Ready, connect_late, do_nothing
from .tapes import ENTRY_BYTES, Document, note, running

_SAVER_READS = ("get_tuple", "get_delta_channel_history")
_SAVER_OTHERS = ("list", "put", "put_writes", "delete_thread")
_STORE_READS = ("get", "search", "list_namespaces")
_STORE_OTHERS = ("put", "delete", "batch")
_shield = Shield("recording what a graph remembers")


def record() -> None:
    def hook(reads: tuple[str, ...], kind: type) -> None:
        for read in reads:
            for name in {read, f"a{read}"} & vars(kind).keys():
                replace(kind, name, _watched(getattr(kind, name), partial(_note, read)))

    _for_each_class(partial(hook, _SAVER_READS), partial(hook, _STORE_READS))


def _for_each_class(saver: Callable[[type], None], store: Callable[[type], None]) -> None:
    def follow(name: str, hook: Callable[[type], None], module: ModuleType) -> None:
        base = getattr(module, name)

        def subclassed(kind: type, /, **options: Any) -> None:
            super(base, kind).__init_subclass__(**options)
            with _shield:
                hook(kind)

        base.__init_subclass__ = classmethod(subclassed)
        kinds = [base]
        for kind in kinds:
            kinds += [each for each in kind.__subclasses__() if each not in kinds]
            hook(kind)

    when_imported("langgraph.checkpoint.base", partial(follow, "BaseCheckpointSaver", saver))
    when_imported("langgraph.store.base", partial(follow, "BaseStore", store))


def _watched(method: Function, seen: Function) -> Function:
    def watch(self: Any, *args: Any, **kwargs: Any) -> Any:
        return seen(args, kwargs, method(self, *args, **kwargs))

    async def watch_async(self: Any, *args: Any, **kwargs: Any) -> Any:
        return seen(args, kwargs, await method(self, *args, **kwargs))

    return watch_async if iscoroutinefunction(method) else watch


def _key(read: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> str:
    if read not in _SAVER_READS:
        return json.dumps([read, Freezer().freeze([list(args), kwargs])])
    where = _where(args, kwargs)
    if read == "get_tuple":
        return json.dumps([read, str(where.get("thread_id")), where.get("checkpoint_ns", "")])
    return json.dumps([read, where.get("checkpoint_id"), sorted(kwargs["channels"])])


def _where(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    config = args[0] if args else kwargs.get("config")
    return config.get("configurable", {}) if isinstance(config, dict) else {}


def _note(read: str, args: tuple[Any, ...], kwargs: dict[str, Any], found: Any) -> Any:
    with _shield:
        key = _key(read, args, kwargs)
        # What a run reads again, it has written itself.
        tapes = [tape for tape in running() if key not in tape.seen]
        for tape in tapes:
            tape.seen[key] = 1
            tape.spend(ENTRY_BYTES)
        if tapes and found:
            # Now, since the run may change these very objects.
            freezer = Freezer()
            note(
                tapes, "memories", {"key": key, "value": freezer.freeze(_own_part(read, found))}, freezer.size
            )
    return found


def _own_part(read: str, found: Any) -> Any:
    if read != "get_tuple":
        return found
    writes = [list(write) for write in found.pending_writes or ()]
    return {"checkpoint": found.checkpoint, "metadata": found.metadata, "writes": writes}


def replay(memories: list[Document]) -> None:
    recorded = {memory["key"]: memory["value"] for memory in memories}
    connect_late()
    _for_each_class(
        partial(_stand_in, recorded, "langgraph.checkpoint.memory.MemorySaver", _SAVER_READS, _SAVER_OTHERS),
        partial(_stand_in, recorded, "langgraph.store.memory.InMemoryStore", _STORE_READS, _STORE_OTHERS),
    )


@cache
def _in_memory(name: str) -> Any:
    home, _, last = name.rpartition(".")
    return getattr(import_module(home), last)()


def _stand_in(
    recorded: Document, memory_class: str, reads: tuple[str, ...], others: tuple[str, ...], kind: Any
) -> None:
    def hook(name: str, action: str) -> Function:
        original = getattr(kind, name)

        def act(self: Any, *args: Any, **kwargs: Any) -> Any:
            memory = _in_memory(memory_class)
            own = isinstance(self, type(memory))
            if action in ("get_tuple", "list"):
                _restore(self if own else memory, recorded, args, kwargs)
            elif action in reads and (key := _key(action, args, kwargs)) in recorded:
                found = thaw(recorded[key])
                return _ready(found) if name != action else found
            elif action in _STORE_OTHERS and reads is _STORE_READS:
                _forget_store(recorded, args)
            return original(self, *args, **kwargs) if own else getattr(memory, name)(*args, **kwargs)

        return act

    for action in (*reads, *others):
        for name in {action, f"a{action}"} & vars(kind).keys():
            replace(kind, name, hook(name, action))
    if "setup" in vars(kind):
        kind.setup = do_nothing
    if "from_conn_string" in vars(kind):
        kind.from_conn_string = classmethod(
            lambda cls, *args, **kwargs: _Opened(type(_in_memory(memory_class)))
        )


def _forget_store(recorded: Document, args: tuple[Any, ...]) -> None:
    """After a write, the recorded value of that key is out of date."""
    recorded.pop(_key("get", args[:2], {}), None)


def _restore(saver: Any, recorded: Document, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    saved = thaw(recorded.pop(_key("get_tuple", args, kwargs), None))
    if saved:
        where, checkpoint = _where(args, kwargs), saved["checkpoint"]
        place = {"thread_id": where["thread_id"], "checkpoint_ns": where.get("checkpoint_ns", "")}
        config = saver.put(
            {"configurable": place}, checkpoint, saved["metadata"], checkpoint["channel_versions"]
        )
        for task in dict.fromkeys(write[0] for write in saved["writes"]):
            saver.put_writes(
                config, [tuple(write[1:]) for write in saved["writes"] if write[0] == task], task
            )


async def _ready(value: Any) -> Any:
    return value


class _Opened(Ready):
    """What `from_conn_string` gives in a replay."""

    def __init__(self, kind: type) -> None:
        self._memory = type(kind.__name__, (kind,), {"setup": do_nothing})()

    def __enter__(self) -> Any:
        return self._memory
