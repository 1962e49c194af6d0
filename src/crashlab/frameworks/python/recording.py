"""How the error was caught, and what became of a ContextVar: lost at a handoff, or never set."""

from collections.abc import Iterable, Iterator

from crashlab.model import Crash, Fact, FactType, counted, listed
from crashlab.readers.recording.places import location, where
from crashlab.readers.recording.schema import Event, Handoff, Variable

from . import facts

_MECHANISMS = {
    "uncaught": "The error ended the program",
    "thread": "The error ended a thread",
    "task": "The error ended a task or a callback, and nothing awaited it",
    "process": "The error ended a child process",
    "request": "The error failed a request or a job",
    "logged": "The error ended an agent's run, and the app logged it",
    "fault": "The interpreter itself crashed",
}

_ERRNOS = {
    "EMFILE": ("descriptors", "the process has too many open files"),
    "ENFILE": ("descriptors", "the system has too many open files"),
    "ECONNREFUSED": ("unreachable", "nothing listens at that address"),
    "EHOSTUNREACH": ("unreachable", "there is no route to the host"),
    "ENETUNREACH": ("unreachable", "there is no route to the network"),
}
_ACTS = {"pool": "submit to a thread pool", "thread": "start of a thread", "task": "start of a task"}


def observe(event: Event, crash: Crash) -> Iterator[Fact]:
    text = _MECHANISMS.get(event.mechanism, "The runtime caught the error")
    yield facts.RECORDED_CAUGHT.seen(text, how=event.mechanism)
    yield from _why_unconnected(event)
    variable = event.variable
    if variable is None:
        yield from story(None, (), event)
    elif not variable.run_config:
        cause = _lost(variable, event) or _never_set(variable, event)
        yield from story(
            cause, (facts.RECORDED_CONTEXTVAR_LOST_IN_THREAD, facts.RECORDED_CONTEXTVAR_NEVER_SET), event
        )
    for guard, count in event.guards.items():
        yield facts.RECORDED_GUARD_ACTED.seen(
            f"The guard {guard} had acted {counted(count, 'time')}", guard=guard
        )


def _why_unconnected(event: Event) -> Iterator[Fact]:
    # A process without descriptors cannot try every address, so that reason comes first.
    names = [name.removeprefix("WSA") for name in event.errno]
    for name, (reason, meaning) in _ERRNOS.items():
        if name in names:
            text = f"The operating system's reason was {name}: {meaning}"
            yield facts.RECORDED_ERRNO.seen(text, reason=reason)
            yield facts.RECORDED_ERRNO.ruled_out(text)
            return


def story(cause: Fact | None, rivals: Iterable[FactType], event: Event) -> Iterator[Fact]:
    """Why a variable had no value, with what that rules out. With no cause, what each handoff left behind."""
    if cause is None:
        yield from _left_behind(event)
        return
    yield cause
    if event.variable and event.variable.raised:
        yield from (rival.ruled_out(cause.evidence.text) for rival in rivals if rival.name != cause.name)


def losing_handoff(event: Event) -> Handoff | None:
    """The handoff before which the variable was set, and after which it was not."""
    last = next((handoff for handoff in reversed(event.handoffs) if handoff.set_before is not False), None)
    return last if last and last.set_before and last.set_after is False else None


def was_never_set(variable: Variable, event: Event) -> bool:
    return variable.raised and not any(handoff.set_before for handoff in event.handoffs)


def all_seen(event: Event) -> bool:
    """A thread of its own may be fed through a queue, by callers that the recorder cannot see."""
    return all(handoff.set_before is not None and handoff.kind != "thread" for handoff in event.handoffs)


def told(handoff: Handoff) -> str:
    return f"{_ACTS.get(handoff.kind, 'handoff')} at {where(handoff.at)}"


def _lost(variable: Variable, event: Event) -> Fact | None:
    if (handoff := losing_handoff(event)) is None:
        return None
    text = f"The ContextVar {variable.name} was set{_at(variable)}, and lost at the {told(handoff)}"
    if not variable.raised:
        fact, text = facts.RECORDED_CONTEXTVAR_DEFAULT_USED, f"{text}. The failing code reads it"
    elif handoff.kind == "task":
        fact = facts.RECORDED_CONTEXTVAR_LOST_IN_TASK
    else:
        fact = facts.RECORDED_CONTEXTVAR_LOST_IN_THREAD
    return fact.seen(text, location(handoff.at), variable=variable.name)


def _at(variable: Variable) -> str:
    return f" at {' or '.join(map(where, variable.set_at))}" if variable.set_at else ""


def _never_set(variable: Variable, event: Event) -> Fact | None:
    if not was_never_set(variable, event) or (variable.set_at and not all_seen(event)):
        return None
    text = f"The ContextVar {variable.name} was never set on the way to the crash"
    if event.handoffs and event.handoffs[-1].at:
        text += f": it had no value at the {told(event.handoffs[-1])} either"
    if variable.set_at:
        text += f". Its set(){_at(variable)} ran in another context, later, or not at all"
    elif any(handoff.set_before is None for handoff in event.handoffs):
        return None
    return facts.RECORDED_CONTEXTVAR_NEVER_SET.seen(text, variable=variable.name)


def _left_behind(event: Event) -> Iterator[Fact]:
    for handoff in event.handoffs:
        if handoff.after is None:
            continue
        if lost := [name for name in handoff.before or () if name not in handoff.after]:
            yield facts.RECORDED_HANDOFF.seen(
                f"The {told(handoff)} left behind {listed(lost)}", location(handoff.at)
            )
