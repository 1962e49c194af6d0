"""The moment when a run hands its state to the background saver. Guard: checkpoint-snapshot.

A snapshot in the saver's `put` would be too late: by then the next steps have run.
"""

from __future__ import annotations

import sys
import weakref
from contextvars import ContextVar
from types import ModuleType
from typing import Any

from crashlab.runtime.guards import CHECKPOINT_SNAPSHOT
from crashlab.runtime.log import Shield
from crashlab.runtime.patching import Function, UnfamiliarError, expect, part, replace

from .mutations import Contents, Watch, contents_of
from .runs import Run
from .samples import SCALARS, is_state
from .snapshot import Snapshots

_SCALARS = frozenset(SCALARS)
_NO_TASKS: dict[str, Any] = {}
_shield = Shield("following a checkpoint")

Values = list[tuple[str, Any]]
Save = tuple[dict[int, Contents], Values, "_Link | None", int, Any]
"""One checkpoint, or one task's writes: what each live value held, by the id of what the saver was given;
the channels with what it was given; the link, unless those are copies; the step; and the task, which is
None for a checkpoint and empty for the input's writes."""

# The executors run each save in a copy of the context, which takes this along to the serializer.
current_save: ContextVar[Save | None] = ContextVar("crashlab.save", default=None)


class _Link:
    """From a run's executor back to its loop."""

    def __init__(self, loop: Any, run: Run) -> None:
        self.loop = weakref.ref(loop)
        self.run = run
        self.channels = loop.specs
        self.snapshots = Snapshots()
        self.checkpoint_at = 0
        """Its place among the arguments of a save, once that is known."""

    def find_checkpoint(self, args: tuple[Any, ...]) -> int:
        for at, each in enumerate(args):
            if type(each) is dict and "channel_values" in each:
                self.checkpoint_at = at
                return at
        raise UnfamiliarError("the saver was given no checkpoint")


def attach(loop: Any, run: Run) -> None:
    if loop.checkpointer is not None:
        loop.submit.__self__._crashlab_link = _Link(loop, run)


def hook_executors(module: ModuleType) -> None:
    try:
        executors = [part(module, name) for name in ("BackgroundExecutor", "AsyncBackgroundExecutor")]
        originals = [expect(executor, "submit", "self", "fn") for executor in executors]
        loop_class = part(module, "PregelLoop")
        for method, uses in (
            ("put_writes", "checkpointer_put_writes"),
            ("_put_checkpoint", "copy_checkpoint"),
        ):
            if not {uses, "submit"} <= _names_in(expect(loop_class, method, "self")):
                raise UnfamiliarError(f"PregelLoop.{method} does not submit its save as expected")
    except UnfamiliarError as error:
        CHECKPOINT_SNAPSHOT.stay_off(str(error))
        raise
    for executor, original in zip(executors, originals, strict=True):
        executor._crashlab_link = None
        replace(executor, "submit", _following(original))


def confirm_hooked(package: ModuleType) -> None:
    loops = (sys.modules.get(f"{package.__name__}.{name}") for name in ("_loop", "loop"))
    if not any(hasattr(getattr(module, "PregelLoop", None), "_crashlab_hooked") for module in loops):
        CHECKPOINT_SNAPSHOT.stay_off("LangGraph's PregelLoop is not built as expected")


def _names_in(function: Any) -> set[str]:
    while hasattr(function, "__wrapped__"):
        function = function.__wrapped__
    return set(function.__code__.co_names)


def _following(original: Function) -> Function:
    def submit(self: Any, fn: Function, *args: Any, **kwargs: Any) -> Any:
        save = None
        try:
            if (link := self._crashlab_link) and (loop := link.loop()):
                if fn is loop.checkpointer_put_writes:
                    at, values, task = 0, args[1], getattr(loop, "tasks", _NO_TASKS).get(args[2], ())
                elif fn == loop._checkpointer_put_after_previous:
                    at = link.checkpoint_at or link.find_checkpoint(args)
                    values, task = [*args[at]["channel_values"].items()], None
                else:
                    at, values, task = 0, (), None
                if CHECKPOINT_SNAPSHOT.on and (values or at):
                    save, args = _snapshot(link.snapshots, [*values], args, at)
                elif watched := {
                    id(each): contents_of(each) for _, each in values if type(each) not in _SCALARS
                }:
                    save = watched, values, link, loop.step, task
        except Exception as error:
            _shield.absorb(error)
        if save is None:
            return original(self, fn, *args, **kwargs)
        token = current_save.set(save)
        try:
            return original(self, fn, *args, **kwargs)
        finally:
            current_save.reset(token)

    return submit


def _snapshot(
    snapshots: Snapshots, values: Values, args: tuple[Any, ...], at: int
) -> tuple[Save, tuple[Any, ...]]:
    """Gives the saver copies. The live values are watched only to count how often that mattered."""
    if at:
        snapshots.next_checkpoint()
        copies = snapshots.take_each(values)
        # Before 0.5 the metadata holds the step's writes as well.
        copied = {**args[at], "channel_values": dict(copies)}, snapshots.take(args[at + 1])
        args = (*args[:at], *copied, *args[at + 2 :])
    else:
        copies = snapshots.take_each(values)
        args = (args[0], copies, *args[2:])
    pairs = zip(values, copies, strict=True)
    watched = {id(copy): contents_of(value) for (_, value), (_, copy) in pairs if copy is not value}
    return (watched, copies, None, 0, None), args


def watches_on(save: Save, given: int) -> list[Watch | None]:
    """One for each key of the state that has this value. None stands for one that was saved from a copy."""
    _, values, link, step, task = save
    channels = [channel for channel, value in values if id(value) == given and is_state(channel)]
    if link is None:
        return [None for _ in channels]
    if task is None:
        # A checkpoint that is saved at the exit comes after its step's number has moved on.
        steps = [each for each in link.run.steps() if each.number <= step]
        writers = [each.node for last in steps[-1:] for each in last.tasks]
    else:
        writers = [task.name] if task else []
    return [
        Watch(channel, link.run, step, getattr(link.channels.get(channel), "operator", None), writers)
        for channel in channels
    ]
