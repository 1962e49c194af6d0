"""Tears made the way that they really happen: msgpack's own packer, with a list changed under it."""

import copy
import random
from collections import Counter

import msgpack
import pytest

from crashlab.checkpoints.decoding import Decoder
from crashlab.checkpoints.expected_content import Precedent
from crashlab.checkpoints.packing import UNDECODABLE
from crashlab.checkpoints.tears import read_tear

from .tearing import Box, Message, Tearing, lists_in, pack


def identifier(rng):
    return f"{rng.getrandbits(32):08x}"


def item_maker(rng):
    """Items of one form, as a list in a real state has."""
    return rng.choice(
        [
            lambda: Message(identifier(rng)),
            lambda: identifier(rng),
            lambda: rng.getrandbits(30),
            lambda: {"id": identifier(rng), "at": Box(identifier(rng))},
            lambda: {"id": identifier(rng), "tags": [identifier(rng) for _ in range(rng.randint(0, 3))]},
            lambda: [rng.getrandbits(30) for _ in range(rng.randint(1, 3))],
        ]
    )


def wild(rng, depth=0):
    """Any value at all, with no evenness to go by."""
    kind = rng.choice(["scalar", "scalar", "list", "map", "box"] if depth < 3 else ["scalar"])
    if kind == "list":
        return [wild(rng, depth + 1) for _ in range(rng.randint(0, 4))]
    if kind == "map":
        return {identifier(rng): wild(rng, depth + 1) for _ in range(rng.randint(0, 3))}
    if kind == "box":
        return Box(wild(rng, depth + 1))
    return rng.choice([identifier(rng), rng.getrandbits(30), rng.random(), Message(identifier(rng))])


def checkpoint_of(values):
    versions = dict.fromkeys(values, "2.0.5")
    return {
        "v": 1,
        "ts": "2025-03-03",
        "id": "c",
        "channel_values": values,
        "channel_versions": versions,
        "versions_seen": {"node": versions},
        "pending_sends": [],
    }


def step(rng, irregular):
    """A state, the precedent that its parent and writes give, and a maker of items for each list."""
    values, precedent, makers = {}, Precedent(), {}
    for channel in ("first", "second", "third")[: rng.randint(1, 3)]:
        make = (lambda: wild(rng, 1)) if irregular else item_maker(rng)
        old, new = ([make() for _ in range(rng.randint(1, rng.choice([3, 20])))] for _ in range(2))
        form = rng.choice(["appended", "replaced", "in a map", "in an object"])
        inner = old + new if form == "appended" else new
        wrap = {
            "in a map": lambda items: {"locale": "en", "history": items, "plan": "basic"},
            "in an object": Box,
        }.get(form, lambda items: items)
        values[channel], makers[channel] = wrap(inner), (inner, make)
        precedent.add_step(channel, pack(wrap(old)), [[pack(wrap(new))]])
    return values, precedent, makers


def grow(rng, make):
    added = [make() for _ in range(rng.randint(1, 4))]
    return lambda items: items.extend(added)


def shrink(rng, make):
    count = rng.randint(1, 3)
    return lambda items: items.__delitem__(slice(max(1, len(items) - count), None))


def insert_at_head(rng, make):
    added = make()
    return lambda items: items.insert(0, added)


def delete_at_head(rng, make):
    return lambda items: items.pop(0)


def tear_many(change, *, irregular=False, witnessed=True, lists_torn=1, seeds=250):
    """Count the verdicts, and fail on any tear that is missed or mended wrongly."""
    verdicts = Counter()
    for seed in range(seeds):
        rng = random.Random(seed)
        values, precedent, makers = step(rng, irregular)
        channel = rng.choice([None, *values]) if lists_torn == 1 else None
        value = values[channel] if channel else checkpoint_of(values)
        meant = pack(value)
        tearing = Tearing()
        for name in [channel] if channel else rng.sample(list(values), min(lists_torn, len(values))):
            target, make = makers[name]
            if irregular:
                target = rng.choice([items for items in lists_in(target) if items])
            tearing.change(target, change(rng, make), after=rng.randrange(len(target)))
        torn = tearing.pack(value)
        if not tearing.miscounted:
            continue
        with pytest.raises(UNDECODABLE):
            (Decoder().value if channel else Decoder().checkpoint)(torn)
        tear = read_tear(torn, channel, precedent if witnessed else Precedent())
        verdicts[tear.verdict] += 1
        if tear.verdict == "exact":
            assert tear.mended == meant, f"seed {seed}"
        if tear.verdict == "lossy":
            assert tear.mended == tearing.as_found, f"seed {seed}"
    assert verdicts.total() > seeds / 4
    return {verdict: count / verdicts.total() for verdict, count in verdicts.items()}


@pytest.mark.parametrize("change", [grow, shrink, insert_at_head, delete_at_head])
def test_with_its_neighbours_a_tear_is_mended_exactly(change):
    assert tear_many(change)["exact"] > 0.95


@pytest.mark.parametrize("change", [grow, shrink, insert_at_head, delete_at_head])
def test_irregular_values_are_never_mended_wrongly(change):
    assert tear_many(change, irregular=True)["exact"] > 0.9


def test_a_grown_list_needs_no_neighbours():
    assert tear_many(grow, witnessed=False)["exact"] > 0.8


def test_a_shrunk_list_without_neighbours_is_never_called_exact():
    verdicts = tear_many(shrink, witnessed=False)
    assert "exact" not in verdicts
    assert verdicts["lossy"] > 0.7


@pytest.mark.parametrize("witnessed", [True, False])
def test_two_lists_torn_in_one_row_are_never_mended_wrongly(witnessed):
    assert tear_many(grow, lists_torn=2, witnessed=witnessed, seeds=80)["exact"] > 0.5


def test_the_generated_tears_are_those_of_the_real_packer():
    messages = [Message("a"), Message("b")]
    tearing = Tearing()
    twin = copy.deepcopy(messages)
    tearing.change(twin, lambda items: items.append(Message("c")), after=0)

    def append_once(message):
        if len(messages) == 2:
            messages.append(Message("c"))
        return message.ext()

    assert tearing.pack({"messages": twin}) == msgpack.packb({"messages": messages}, default=append_once)


def test_a_row_cut_anywhere_is_found_and_never_mended_wrongly():
    for seed in range(12):
        rng = random.Random(seed)
        values, precedent, _ = step(rng, irregular=seed % 2)
        channel = rng.choice([None, *values])
        whole = pack(values[channel] if channel else checkpoint_of(values))
        for length in rng.sample(range(len(whole)), min(len(whole), 120)):
            with pytest.raises(UNDECODABLE):
                (Decoder().value if channel else Decoder().checkpoint)(whole[:length])
            tear = read_tear(whole[:length], channel, precedent)
            assert tear.verdict != "exact" or tear.mended == whole


def test_damaged_bytes_always_get_a_verdict():
    verdicts = Counter()
    for seed in range(300):
        rng = random.Random(seed)
        values, precedent, _ = step(rng, irregular=True)
        data = bytearray(pack(checkpoint_of(values)))
        for _ in range(rng.randint(1, 3)):
            data[rng.randrange(len(data))] = rng.choice([rng.randrange(256), 0x91, 0x81, 0xDD, 0xD6])
        try:
            Decoder().checkpoint(bytes(data))
        except UNDECODABLE:
            verdicts[read_tear(bytes(data), None, precedent).verdict] += 1
    assert verdicts["unreadable"] > 150


def test_readings_that_fit_equally_are_not_chosen_between():
    tree = [{"children": []}, {"children": []}]
    tearing = Tearing()
    tearing.change(tree, lambda items: items.append({"children": [{"children": []}]}), after=0)
    tear = read_tear(tearing.pack(tree), "tree", Precedent())
    assert (tear.verdict, tear.mended) == ("ambiguous", None)


def test_a_write_packed_after_the_list_shrank_is_no_witness():
    first, second, third = (Message(name) for name in "abc")
    precedent = Precedent()
    precedent.add_step("queue", pack([first]), [[pack([first, second])]])
    queue, tearing = [first, second, third], Tearing()
    tearing.change(queue, list.pop, after=0)
    assert read_tear(tearing.pack(queue), "queue", precedent).verdict == "lossy"


def test_a_write_whose_messages_had_no_ids_yet_is_still_a_witness():
    written = [Message(None, "first"), Message(None, "second")]
    messages = [Message("a"), Message("b", "first"), Message("c", "second")]
    precedent = Precedent()
    precedent.add_step("messages", pack(messages[:1]), [[pack(written)]])
    tearing = Tearing()
    tearing.change(messages, list.pop, after=0)
    assert read_tear(tearing.pack(messages), "messages", precedent).mended == pack([*messages, written[1]])


def test_a_dict_that_shrank_is_not_mended_as_a_list():
    context = {"tags": ["a", "b", "c"], "plan": "basic", "locale": "en"}
    precedent = Precedent()
    precedent.add_step("context", None, [[pack(context)]])
    torn = pack(context).replace(pack("plan") + pack("basic"), b"")
    assert read_tear(torn, "context", precedent).mended is None


def test_what_the_parent_has_is_recovered_even_when_the_rest_is_lost():
    messages = [Message(name) for name in "abcde"]
    precedent = Precedent()
    precedent.add_step("messages", pack(messages[:3]), [[pack(messages[3:4])]])
    kept, tearing = pack(messages[:4]), Tearing()
    tearing.change(messages, list.clear, after=1)
    tear = read_tear(tearing.pack(messages), "messages", precedent)
    assert (tear.verdict, tear.mended) == ("lossy", kept)


@pytest.mark.parametrize("witnessed", [True, False])
def test_a_long_list_with_thousands_of_rival_readings_is_mended(witnessed):
    events = [{"id": number, "tags": ["a"]} for number in range(3000)]
    precedent = Precedent()
    if witnessed:
        precedent.add_step("events", pack(events[:-1]), [[pack(events[-1:])]])
    meant, tearing = pack(events), Tearing()
    tearing.change(events, lambda items: items.append({"id": -1, "tags": ["a"]}), after=0)
    assert read_tear(tearing.pack(events), "events", precedent).mended == meant


def test_a_reading_that_was_too_deep_to_weigh_still_prevents_a_guess():
    events = [{"id": number, "tags": ["a"]} for number in range(3000)]
    events[2000]["tags"] = [{"id": -1, "tags": ["a"]}]
    tearing = Tearing()
    tearing.change(events[2000]["tags"], lambda items: items.append({"id": -2, "tags": ["a"]}), after=0)
    assert read_tear(tearing.pack(events), "events", Precedent()).verdict == "ambiguous"
