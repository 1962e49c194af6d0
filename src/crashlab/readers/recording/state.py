"""Facts on state that changed between the end of a step and its serialization."""

from collections.abc import Iterator

from msgspec.structs import replace

from crashlab.model import Fact, counted, listed

from .phrasing import seen
from .schema import Event, Mutation


def facts(event: Event) -> Iterator[Fact]:
    for mutation in event.mutations:
        if mutation.broke_serializer:
            yield changed(mutation, ". The serializer failed on that value", effect="serializer")
        elif mutation.read_back:
            yield changed(mutation, ". The failing code had read them back", effect="read")
        else:
            # The checkpoints are wrong all the same, but nothing ties them to this crash.
            yield replace(changed(mutation), name="recording.wrong-checkpoint-stored")


def changed(mutation: Mutation, consequence: str = "", **details: str) -> Fact:
    node = listed("the input" if name == "__start__" else name for name in mutation.nodes) or "a step"
    text = f"'{mutation.channel}' changed between the end of {node} and its serialization"
    if mutation.size_then != mutation.size_saved:
        text += f": a {mutation.container} of length {mutation.size_then} was saved as {mutation.size_saved}"
    if mutation.changed_by:
        text += f", after {listed(mutation.changed_by)} had run"
    if mutation.reducer:
        text += f". Its reducer is {mutation.reducer}"
    text += f". {counted(mutation.count, 'stored value')} went wrong that way{consequence}"
    return seen(
        "state-changed-before-save", text, mutation.reducer_at, channel=mutation.channel, node=node, **details
    )
