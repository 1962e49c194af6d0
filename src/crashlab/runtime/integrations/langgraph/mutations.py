"""State that changed between the end of a step and its serialization, and whether it was read back."""

from __future__ import annotations

from collections import OrderedDict, deque
from itertools import islice
from operator import is_
from typing import Any, NamedTuple

from crashlab.runtime.events import Event
from crashlab.runtime.stacks import Call, Failure, users_calls

from .runs import Run
from .samples import SCALARS

Contents = list[tuple[Any, tuple[Any, ...]]]
Change = tuple[str, int, int]

_CONTAINERS = (list, dict, set, deque)
_CONTAINER_TYPES = frozenset(_CONTAINERS)
_MOST_CONTAINERS = 24
_ITEMS_SEARCHED = 16
_LAST_ITEMS = slice(-2, None)
_MOST_CHANNELS = 20
_MOST_ROWS = 1024


def contents_of(value: Any) -> Contents:
    """The outer containers of a value, each with the items that it holds now."""
    if type(value) is list:
        # Most state is a flat list, such as the messages, and needs no search.
        items = (*value,)
        if _CONTAINER_TYPES.isdisjoint(map(type, items[_LAST_ITEMS])):
            return [(value, items)]
    contents = []
    pending = [value]
    for item in pending:
        if type(item) in SCALARS:
            continue
        if isinstance(item, _CONTAINERS):
            items = _items(item)
            contents.append((item, items))
            if isinstance(item, dict):
                pending.extend(items[:_ITEMS_SEARCHED])
            else:
                # Not into the objects of a list: reducers give messages their ids in place, harmlessly.
                pending.extend([last for last in items[_LAST_ITEMS] if type(last) in _CONTAINERS])
            if len(contents) == _MOST_CONTAINERS:
                break
        elif _is_record(type(item)):
            fields = islice(getattr(item, "__dict__", {}).values(), _ITEMS_SEARCHED)
            pending.extend([field for field in fields if type(field) in _CONTAINERS])
    return contents


def change_in(contents: Contents) -> Change | None:
    """The kind of container that is no longer as it was, with its size then and now."""
    for container, before in contents:
        now = (*container,) if type(container) is list else _items(container)
        if len(now) != len(before) or not all(map(is_, now, before)):
            return type(container).__name__, len(before), len(now)
    return None


class Watch(NamedTuple):
    """A channel's value on its way to the saver."""

    channel: str
    run: Run
    step: int
    reducer: Any
    writers: list[str]
    """The nodes whose step, or whose own writes, are being saved."""

    def suspects(self) -> list[str]:
        """The nodes that wrote the channel since, or else all that ran since."""
        since = [task for step in self.run.steps() if step.number > self.step for task in step.tasks]
        writers = [task.node for task in since if self.channel in task.wrote]
        return list(dict.fromkeys(writers or (task.node for task in since)))[:5]


class Mutation:
    def __init__(self, watch: Watch, change: Change) -> None:
        code = getattr(watch.reducer, "__code__", None)
        self.count = 0
        self.read_by: set[Call] = set()
        self.broke: int | None = None
        """The id of the exception with which the serializer failed on it."""
        self.description: Event = {
            "channel": watch.channel,
            "nodes": watch.writers[:5],
            "changed_by": watch.suspects(),
            "reducer": getattr(watch.reducer, "__name__", None),
            "reducer_at": code and (code.co_filename, code.co_firstlineno, code.co_name),
            **dict(zip(("container", "size_then", "size_saved"), change, strict=True)),
        }


_mutations: dict[str, Mutation] = {}
_rows: OrderedDict[int, Mutation] = OrderedDict()


def note(watch: Watch, change: Change, stored: bytes | None) -> Mutation:
    mutation = _mutations.get(watch.channel)
    # The input's own checkpoint is the first to go wrong, but a node's says more.
    if mutation is None:
        mutation = Mutation(watch, change)
        if len(_mutations) < _MOST_CHANNELS:
            _mutations[watch.channel] = mutation
    elif mutation.description["nodes"] in ([], ["__start__"]):
        mutation.description = Mutation(watch, change).description
    mutation.count += 1
    of_run = watch.run.mutated.get(watch.channel, {"nodes": [], "count": 0})
    described = Mutation(watch, change).description if of_run["nodes"] in ([], ["__start__"]) else of_run
    watch.run.mutated[watch.channel] = {**described, "count": of_run["count"] + 1}
    if stored is not None:
        _rows[hash(bytes(stored))] = mutation
        if len(_rows) > _MOST_ROWS:
            _rows.popitem(last=False)
    return mutation


def note_read(stored: bytes) -> Mutation | None:
    mutation = _rows.get(hash(bytes(stored))) if _rows and stored else None
    if mutation is not None:
        mutation.read_by = set(users_calls())
    return mutation


def testify(failure: Failure) -> Event:
    calls, errors = failure.calls(), set(map(id, failure.errors))
    return {
        "mutations": [
            {
                **mutation.description,
                "count": mutation.count,
                "read_back": not calls.isdisjoint(mutation.read_by),
                "broke_serializer": mutation.broke in errors,
            }
            for mutation in list(_mutations.values())
        ]
    }


def _items(container: Any) -> tuple[Any, ...]:
    return tuple(container.values() if isinstance(container, dict) else container)


def _is_record(kind: type) -> bool:
    return hasattr(kind, "__pydantic_fields_set__") or hasattr(kind, "__dataclass_fields__")
