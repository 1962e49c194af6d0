"""LangGraph's serializer, where a change since the end of the step shows. Guard: checkpoint-integrity."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from inspect import signature
from types import ModuleType
from typing import Any

from crashlab.runtime import events
from crashlab.runtime.guards import CHECKPOINT_INTEGRITY, CHECKPOINT_SNAPSHOT, TornCheckpointError
from crashlab.runtime.log import Shield
from crashlab.runtime.patching import UnfamiliarError, expect, part, replace

from . import mutations
from .saves import Save, current_save, watches_on
from .snapshot import Snapshots

_shield = Shield("checking a checkpoint")
# ormsgpack ignores bytes after the first value. Inside an array, they take the place of this marker.
_MARKER = "\x00crashlab:end"
_ARRAY_OF_TWO, _PACKED_MARKER = b"\x92", bytes([0xA0 + len(_MARKER)]) + _MARKER.encode()


def hook(module: ModuleType) -> None:
    try:
        serializer = part(module, "JsonPlusSerializer")
        dumps = expect(serializer, "dumps_typed", "self", "obj")
        loads = expect(serializer, "loads_typed", "self", "data")
        if len(signature(dumps).parameters) > 2:
            raise UnfamiliarError("JsonPlusSerializer.dumps_typed takes more than (self, obj)")
    except UnfamiliarError as error:
        CHECKPOINT_INTEGRITY.stay_off(str(error))
        raise
    flaw_in = _checker(module)

    # This is called several times a step. Its parameters are those of LangGraph's SerializerProtocol.
    def dumps_typed(self: Any, obj: Any) -> Any:
        if CHECKPOINT_INTEGRITY.on:
            return dump_guarded(self, obj, current_save.get())
        # SQLite stores a checkpoint in one piece; other savers store each channel by itself.
        if (save := current_save.get()) and (
            id(obj) in save[0] or (type(obj) is dict and "channel_values" in obj)
        ):
            return dump_watched(self, obj, id(obj), save)
        return dumps(self, obj)

    def dump_watched(self: Any, value: Any, given: int, save: Save) -> Any:
        try:
            packed = dumps(self, value)
        except Exception as error:
            for mutation in _changes(save, value, given, None):
                mutation.broke = id(error)
            raise
        try:
            if given not in save[0] or mutations.change_in(save[0][given]):
                _changes(save, value, given, packed[1])
        except Exception as error:
            _shield.absorb(error)
        return packed

    def dump_guarded(self: Any, obj: Any, save: Save | None) -> Any:
        value = obj
        if save is None or save[2] is not None:
            # Some changes during packing leave well-formed bytes, and one crashes the interpreter.
            with _shield:
                value = Snapshots().take(obj)
        packed = dump_watched(self, value, id(obj), save) if save else dumps(self, value)
        if packed[0] == "msgpack" and (flaw := flaw_in(packed[1])):
            CHECKPOINT_INTEGRITY.acted()
            raise TornCheckpointError(
                f"crashlab did not store this {type(obj).__name__}, as it would not load again ({flaw}). "
                "Look for a value that another thread changes, or a dict key that msgpack cannot read back."
            )
        return packed

    def loads_typed(self: Any, data: Any, *args: Any, **kwargs: Any) -> Any:
        mutation = None
        with _shield:
            mutation = mutations.note_read(data[1])
        try:
            if CHECKPOINT_INTEGRITY.on and data[0] == "msgpack" and (flaw := flaw_in(data[1])):
                CHECKPOINT_INTEGRITY.acted()
                raise TornCheckpointError(
                    f"crashlab refused to load a torn checkpoint row ({flaw}). Find it with "
                    "`crashlab checkpoints verify`, and mend it with `crashlab checkpoints repair`."
                )
            return loads(self, data, *args, **kwargs)
        except Exception as error:
            if mutation is not None:
                mutation.broke = id(error)
            raise

    replace(serializer, "dumps_typed", dumps_typed)
    replace(serializer, "loads_typed", loads_typed)
    events.witnesses.append(mutations.testify)


def _changes(save: Save, value: Any, given: int, stored: bytes | None) -> list[mutations.Mutation]:
    found = []
    try:
        watched = save[0]
        if given in watched:
            keys: Iterable[int] = (given,)
        else:
            keys = watched if type(value) is dict and value.get("channel_values") else ()
        for key in keys:
            if change := mutations.change_in(watched[key]):
                for watch in watches_on(save, key):
                    if watch is None:
                        CHECKPOINT_SNAPSHOT.acted()
                    else:
                        found.append(mutations.note(watch, change, stored))
    except Exception as error:
        _shield.absorb(error)
    return found


def _checker(module: ModuleType) -> Callable[[bytes], str | None]:
    """A strict reader that builds no object, from the msgpack library that the serializer itself uses."""
    nested = {code for name, code in vars(module).items() if name.startswith("EXT_")}
    ormsgpack, msgpack = vars(module).get("ormsgpack"), vars(module).get("msgpack")
    if not nested or not (ormsgpack or msgpack):
        CHECKPOINT_INTEGRITY.stay_off("JsonPlusSerializer does not use msgpack as expected")

    def check_extension(code: int, payload: bytes) -> None:
        if code in nested:
            check(payload)

    def check(data: bytes) -> None:
        if ormsgpack is not None:
            framed = b"".join((_ARRAY_OF_TWO, data, _PACKED_MARKER))
            if (
                ormsgpack.unpackb(framed, ext_hook=check_extension, option=ormsgpack.OPT_NON_STR_KEYS)[1]
                != _MARKER
            ):
                raise ValueError("it holds more items than its header promises")
        elif msgpack is not None:
            msgpack.unpackb(data, ext_hook=check_extension, strict_map_key=False)

    def flaw_in(data: bytes) -> str | None:
        with _shield:
            try:
                check(data)
            except (ValueError, TypeError) as error:
                return str(error) or type(error).__name__
        return None

    return flaw_in
