"""One way to read torn bytes: which lists changed while they were packed, and what was meant."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

from msgspec import Struct
from msgspec.msgpack import encode

from .expected_content import Precedent
from .msgpack_tokens import Corrections, Tokens
from .packing import KINDS, UNDECODABLE, Path, entries_of, ext_of, items_of, pack_ext, pack_list, pack_map


class TornList(Struct, frozen=True):
    """A list whose header disagrees with the items after it."""

    path: Path
    promised: int
    present: int
    restored: int
    """How many items the mended list has. Fewer than promised means that the rest are lost."""
    last_item: bytes | None = None


class Reading(NamedTuple):
    found: bytes
    """The bytes with each header corrected to the items that follow it."""
    meant: bytes
    lists: tuple[TornList, ...]


def readings_of(
    tokens: Tokens,
    corrections: Corrections,
    base: Path,
    precedent: Precedent,
    replaced: Mapping[int, bytes] | None = None,
) -> list[Reading]:
    """Rebuild the value under corrections that fit, and with some tokens replaced.

    There are several results when a list could have been changed in more than one way.
    """
    marked = {**corrections, **(replaced or {})}

    def rebuild(index: int, path: Path) -> tuple[int, list[Reading]]:
        if replaced and index in replaced:
            return index + 1, [Reading(replaced[index], replaced[index], ())]
        if not tokens.touches(index, marked):
            whole = tokens.bytes_of(index, tokens.ends[index])
            return tokens.ends[index], [Reading(whole, whole, ())]
        position, key, children = index + 1, index + 1, []
        for place in range(tokens.promised[index] + corrections.get(index, 0)):
            key = key if place % 2 else position
            step = tokens.key_at(key) if tokens.kinds[index] == "map" else place
            position, options = rebuild(position, (*path, step))
            children.append(options)
        results = []
        for parts in product(*children):
            found, meant = [part.found for part in parts], [part.meant for part in parts]
            inner = tuple(torn for part in parts for torn in part.lists)
            if index not in corrections:
                header = tokens.bytes_of(index, index + 1)
                results.append(Reading(header + b"".join(found), header + b"".join(meant), inner))
                continue
            promised = tokens.promised[index]
            predicted = dict.fromkeys(precedent.expected(path))
            expected = [items for value in predicted if (items := items_of(value)) is not None]
            restore = _before_growing if len(meant) > promised else _before_shrinking
            for items in restore(meant, promised, expected):
                torn = TornList(path, promised, len(meant), len(items), items[-1] if items else None)
                results.append(Reading(pack_list(found), pack_list(items), (torn, *inner)))
        return position, results

    return rebuild(0, base)[1]


def _before_growing(present: list[bytes], promised: int, expected: list[list[bytes]]) -> list[list[bytes]]:
    """An append leaves its surplus at the end. An insert leaves it elsewhere, so that is looked for too."""
    appended = present[:promised]
    if appended in expected:
        return [appended]
    if known := [items for items in expected if len(items) == promised and _lacks_one_run(items, present)]:
        return known
    # An insert behind the packer's place makes it pack an item twice. It only yields to another thread
    # while it packs an object, so a repeated scalar means nothing.
    surplus = len(present) - promised
    for place, item in enumerate(appended):
        if item == present[place + surplus] and KINDS[item[0]] in ("object", "map", "list"):
            inserted = present[:place] + present[place + surplus :]
            if inserted != appended:
                return [appended, inserted]
    return [appended]


def _before_shrinking(present: list[bytes], promised: int, expected: list[list[bytes]]) -> list[list[bytes]]:
    if present in expected:
        # The neighbour was packed after the list shrank, so it is no witness to what went missing.
        return [present]
    if present and all(map(_is_object, present)):
        # A reducer converts a message that was written in shorthand, so such a write is not the lost item.
        expected = [items for items in expected if all(map(_is_object, items))]
    expected = [_with_ids_from(present, items) for items in expected]
    complete = [items for items in expected if len(items) == promised and _lacks_one_run(present, items)]
    partial = [items for items in expected if len(items) < promised and items[: len(present)] == present]
    return complete or (partial if present else []) or [present]


def _with_ids_from(present: list[bytes], expected: list[bytes]) -> list[bytes]:
    """Messages are often written without an id, and given one by the reducer."""
    known = {item for item in expected if _is_object(item)}
    given = {_without_id(item): item for item in present if _is_object(item) and item not in known}
    return [given.get(item, item) for item in expected]


def _without_id(packed: bytes) -> bytes:
    try:
        code, payload = ext_of(packed)
        module, name, fields, *rest = items_of(payload) or []
        blank = pack_map((entries_of(fields) or {}) | {"id": encode(None)})
    except (IndexError, *UNDECODABLE):
        return packed
    return pack_ext(code, pack_list([module, name, blank, *rest]))


def _is_object(packed: bytes) -> bool:
    return KINDS[packed[0]] == "object"


def _lacks_one_run(shorter: Sequence[bytes], longer: Sequence[bytes]) -> bool:
    """Whether `shorter` is `longer` without one run of items. The first was packed before any change."""
    shared = 0
    while shared < len(shorter) and shorter[shared] == longer[shared]:
        shared += 1
    gap = len(longer) - len(shorter)
    return (shared > 0 or not shorter) and shorter[shared:] == longer[shared + gap :]
