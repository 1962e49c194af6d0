"""Recording each task of a run, from the methods that every release calls for them.

A step costs an app about as much as the Python that runs in it, so nothing is hooked between steps until a
run needs that: near its recursion limit, once it is long, or from its first tool call.
"""

from __future__ import annotations

import math
import sys
from functools import partial
from operator import itemgetter
from types import ModuleType
from typing import Any
from weakref import ref

from crashlab.runtime.events import witnesses
from crashlab.runtime.exceptions import summarise
from crashlab.runtime.log import Shield
from crashlab.runtime.patching import expect, part, replace
from crashlab.runtime.run_config import current_config, setting, task_id_in
from crashlab.runtime.stacks import callers, is_a, is_users, module_of, place_of
from crashlab.runtime.tool_calls import run_readers

from . import crashed_runs
from .runs import STEPS_KEPT, TASKS_KEPT, Notes, Run, Task, notes_for, open_notes
from .samples import is_state, sample_state
from .saves import attach

_ROUTE = "branch:to:"
_SENDS = "__pregel_tasks"
_MOST_USUAL = 1000
_shield = Shield("recording a graph step")
_usual: dict[tuple[str, ...], Task] = {}
"""By a node and the channels that it wrote, where those say all. Most steps are like one before."""
_declared: set[tuple[Any, ...]] = set()
"""A node's filter, and the keys of a result that passed it whole."""
_channel = itemgetter(0)


def hook_loop(module: ModuleType) -> None:
    loop_class = part(module, "PregelLoop")
    first = expect(loop_class, "_first", "self")
    put_writes = expect(loop_class, "put_writes", "self", "task_id", "writes")
    expect(loop_class, "tick", "self")

    def on_input(self: Any, *args: Any, **kwargs: Any) -> Any:
        run = None
        with _shield:
            run = Run(self)
            attach(self, run)
        try:
            return first(self, *args, **kwargs)
        finally:
            # Not before, since what the input writes belongs to no task.
            self._crashlab_run = run

    def on_task(self: Any, task_id: str, writes: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            if (run := self._crashlab_run) and (task := self.tasks.get(task_id)):
                step = self.step
                usual = _usual.get((task.name, *map(_channel, writes)))
                if usual and task_id not in open_notes and len(self.tasks) <= TASKS_KEPT:
                    run.tasks[step].append(usual)
                else:
                    _end_task(self, task, usual or _read(run, task.name, writes))
                if step >= run.follow_from:
                    follow_steps(ref(self))
        except Exception as error:
            _shield.absorb(error)
        return put_writes(self, task_id, writes, *args, **kwargs)

    # The second is the run as `watching` has it.
    loop_class._crashlab_run = loop_class._crashlab_graph = None
    replace(loop_class, "_first", on_input)
    replace(loop_class, "put_writes", on_task)
    loop_class._crashlab_hooked = True
    witnesses.append(crashed_runs.testify)
    run_readers.append(crashed_runs.tool_calls_of)


def follow_steps(looping: ref[Any]) -> None:
    """From now on, look at this one run between its steps. Weakly, so that its state is freed at its end."""
    loop = looping()
    if loop is None or loop._crashlab_run is None or "tick" in vars(loop):
        return
    loop.tick = partial(_between_steps, looping)
    loop._crashlab_run.follow_from = math.inf
    if loop._crashlab_graph is not None:
        loop._crashlab_graph.catch_up(loop)


def _between_steps(looping: ref[Any], *args: Any, **kwargs: Any) -> Any:
    loop: Any = looping()
    goes_on = type(loop).tick(loop, *args, **kwargs)
    try:
        run, done, state = loop._crashlab_run, loop.step - 1, None
        if loop.stop - done < STEPS_KEPT and done in run.tasks:
            state = run.states[done] = sample_state(loop)
        if len(run.tasks) > STEPS_KEPT:
            run.forget_old_steps()
        if goes_on and loop._crashlab_graph is not None:
            loop._crashlab_graph.next_step(loop, state)
    except Exception as error:
        _shield.absorb(error)
    return goes_on


def hook_writes(module: ModuleType) -> None:
    writer = part(module, "ChannelWrite")
    original = expect(writer, "do_write", "config", "writes")
    entry_class = part(module, "ChannelWriteTupleEntry")

    def do_write(config: Any, writes: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            if writes and type(entry := writes[0]) is entry_class:
                result = entry.value
                if type(result) is not dict or (entry.mapper, *result) not in _declared:
                    _note_result(config, result, entry.mapper)
        except Exception as error:
            _shield.absorb(error)
        return original(config, writes, *args, **kwargs)

    replace(writer, "do_write", do_write)


def hook_interrupts(module: ModuleType) -> None:
    signal = part(module, "GraphInterrupt")
    original = expect(signal, "__init__", "self")

    def init(self: Any, *args: Any, **kwargs: Any) -> None:
        original(self, *args, **kwargs)
        with _shield:
            # The loop raises this class too, for breakpoints and to pass a pause on.
            if not module_of(caller := sys._getframe(1)).startswith("langgraph.pregel"):
                users = (frame for frame in callers(caller) if is_users(frame.f_code.co_filename))
                place = next(map(place_of, users), None)
                # A subgraph's pause has to get through the node of each graph above it.
                for level in (setting(current_config(), "checkpoint_ns") or "").split("|"):
                    if ":" in level:
                        notes_for(level.rpartition(":")[2]).interrupt = self, place

    replace(signal, "__init__", init)


def _note_result(config: Any, result: Any, keep_declared: Any) -> None:
    """A node's result is seen here before LangGraph drops the keys that the state does not declare."""
    if getattr(keep_declared, "__name__", "") != "_get_updates":
        return
    if type(result) is dict and len(keep_declared(result)) == len(result):
        if len(_declared) >= _MOST_USUAL:
            _declared.clear()
        _declared.add((keep_declared, *result))
        return
    keys: list[Any] = []
    gotos: list[str] = []
    for item in result if type(result) in (list, tuple) else (result,):
        if type(item) is dict:
            keys.extend(item)
        elif type(item).__name__ == "Command" and item.graph is None:
            keys.extend(item.update if type(item.update) is dict else ())
            targets = item.goto if isinstance(item.goto, list | tuple) else (item.goto,)
            gotos.extend(str(getattr(target, "node", target)) for target in targets[:TASKS_KEPT])
    kept = dict(keep_declared(dict.fromkeys(keys))) if keys else {}
    dropped = [str(key) for key in keys if key not in kept]
    if (dropped or gotos) and (task_id := task_id_in(config)) is not None:
        notes = notes_for(task_id)
        notes.dropped, notes.gotos = dropped, gotos


def _read(run: Run, node: str, writes: Any) -> Task:
    outcome, wrote, routes = "finished", [], []
    for channel, value in writes:
        if channel.startswith(_ROUTE):
            routes.append(channel[len(_ROUTE) :])
        elif channel == _SENDS:
            if value.node not in routes:
                routes.append(value.node)
        elif channel == "__error__":
            outcome = "cancelled" if is_a(value, "CancelledError") else "failed"
            if outcome == "failed" and isinstance(value, BaseException):
                run.error = summarise(value)
        elif channel == "__interrupt__":
            outcome = "interrupted"
        # Before 0.4 a node also wrote its own name, to a channel of that name.
        elif is_state(channel) and not (channel == node and value is node):
            wrote.append(channel)
    read = Task(node, outcome, wrote, routes, [])
    channels = tuple(map(_channel, writes))
    if outcome == "finished" and {_SENDS, node}.isdisjoint(channels) and len(_usual) < _MOST_USUAL:
        _usual[(node, *channels)] = read
    return read


def _end_task(loop: Any, task: Any, read: Task) -> None:
    run: Run = loop._crashlab_run
    notes = open_notes.pop(task.id, None)
    if len(run.tasks.get(loop.step, ())) < (2 * TASKS_KEPT if read.outcome == "failed" else TASKS_KEPT):
        run.tasks[loop.step].append(read._replace(gotos=notes.gotos) if notes and notes.gotos else read)
    if notes is not None:
        _file_notes(run, task.name, read.outcome, notes)
        if (notes.gotos or notes.dropped) and loop._crashlab_graph is not None:
            loop._crashlab_graph.take_notes(task, notes)


def _file_notes(run: Run, node: str, outcome: str, notes: Notes) -> None:
    for key in notes.dropped:
        if len(run.dropped) < TASKS_KEPT:
            run.dropped[node, key] = None
    for call in notes.tool_calls:
        if call.outcome == "raised" and outcome == "finished":
            call.outcome = "swallowed"
    run.tool_calls.extend(notes.tool_calls)
    if notes.interrupt is not None and outcome in ("finished", "failed"):
        signal, raised_at = notes.interrupt
        # A traceback begins at the frame that caught it.
        entry = signal.__traceback__
        if entry is not None and not module_of(entry.tb_frame).startswith("langgraph.pregel"):
            run.swallowed[node] = raised_at, place_of(entry.tb_frame, entry.tb_lineno)
