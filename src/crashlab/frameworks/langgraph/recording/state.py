"""Facts on state that changed between the end of a step and its serialization."""

from collections.abc import Iterator

from crashlab.model import Crash, Fact, FactType, counted, listed
from crashlab.readers.recording.places import location
from crashlab.readers.recording.schema import Event, Mutation, Silent

from .. import facts


def observe(event: Event, crash: Crash) -> Iterator[Fact]:
    changed = facts.RECORDED_STATE_CHANGED_BEFORE_SAVE
    for mutation in event.mutations:
        if mutation.broke_serializer:
            yield _told(changed, mutation, ". The serializer failed on that value", effect="serializer")
        elif mutation.read_back:
            yield _told(changed, mutation, ". The failing code had read them back", effect="read")
        else:
            # The checkpoints are wrong all the same, but nothing ties them to this crash.
            yield _told(facts.RECORDED_WRONG_CHECKPOINT_STORED, mutation)


def observe_silent(silent: Silent, crash: Crash) -> Iterator[Fact]:
    if silent.mutation is not None:
        yield _told(facts.RECORDED_STATE_CHANGED_BEFORE_SAVE, silent.mutation)


def _told(fact: FactType, mutation: Mutation, consequence: str = "", **details: str) -> Fact:
    node = listed("the input" if name == "__start__" else name for name in mutation.nodes) or "a step"
    text = f"'{mutation.channel}' changed between the end of {node} and its serialization"
    if mutation.size_then != mutation.size_saved:
        text += f": a {mutation.container} of length {mutation.size_then} was saved as {mutation.size_saved}"
    if mutation.changed_by:
        text += f", after {listed(mutation.changed_by)} had run"
    if mutation.reducer:
        text += f". Its reducer is {mutation.reducer}"
    text += f". {counted(mutation.count, 'stored value')} went wrong that way{consequence}"
    return fact.seen(text, location(mutation.reducer_at), channel=mutation.channel, node=node, **details)
