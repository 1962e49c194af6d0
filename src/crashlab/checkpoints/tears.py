"""Working out what a torn row was meant to hold, and declining to when its bytes allow several answers.

Values present minus values promised says by how much a list changed, but not which list. Each list is tried,
and the readings that are well formed are weighed against the neighbouring rows.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import islice, product
from typing import Any, Literal, NamedTuple

from msgspec import Struct
from msgspec.msgpack import decode

from .decoding import DELTA_SNAPSHOT, PACKED_CODES, Checkpoint, Decoder, is_envelope
from .expected_content import ANY_ITEM, Precedent, departures, outline_of
from .msgpack_tokens import Corrections, Tokens
from .packing import (
    CHANNEL_VALUES,
    UNDECODABLE,
    Path,
    Payload,
    channel_of,
    entries_of,
    ext_of,
    pack_ext,
    value_at,
)
from .tear_readings import Reading, TornList, readings_of

# Each reading costs a pass over the row. Beyond these limits, the deepest lists are not weighed.
_MOST_TOKENS_WEIGHED = 300_000
_FEWEST_READINGS = 8
_CHECKPOINT_KEYS = {*Checkpoint.__struct_fields__, "current_tasks"}


class Tear(Struct, frozen=True):
    """What is wrong with a row. `mended` is the row to store instead, if its bytes allow only one."""

    verdict: Literal["exact", "lossy", "ambiguous", "unreadable"]
    mended: bytes | None = None
    lists: tuple[TornList, ...] = ()
    """The torn lists or, when ambiguous, those that may be."""
    channel: str | None = None
    flaw: str = ""


class _Weighed(NamedTuple):
    reading: Reading
    unconfirmed: frozenset[Path]
    """Values that differ from what their neighbours predict."""
    novel: frozenset[tuple[Path, str]]
    """Keys and types in the mended row that no neighbour has."""
    uneven: frozenset[Path]
    """Places where types are mixed, or where the surplus is unlike anything seen."""

    @property
    def doubts(self) -> frozenset[Any]:
        return self.unconfirmed | self.novel

    @property
    def is_even(self) -> bool:
        """Whether each torn list, and each list around it, holds items of one type."""
        for torn in self.reading.lists:
            for place in self.uneven:
                steps = zip(place[:-1], torn.path, strict=False)
                if len(place) <= len(torn.path) + 1 and all(a is ANY_ITEM or a == b for a, b in steps):
                    return False
        return True

    @property
    def has_new_keys(self) -> bool:
        return any(path[-1] is not ANY_ITEM for path, _ in self.novel)


def read_tear(data: bytes, channel: str | None, precedent: Precedent) -> Tear:
    """Explain the undecodable value of a channel, or without a channel a whole checkpoint."""
    try:
        tear = _read(data, () if channel is None else (CHANNEL_VALUES, channel), None, precedent)
    except RecursionError:
        return Tear("unreadable", channel=channel, flaw="it is nested too deeply to be read")
    if tear.mended is not None:
        try:
            (Decoder().checkpoint if channel is None else Decoder().value)(tear.mended)
        except UNDECODABLE as error:
            return Tear("unreadable", channel=channel or tear.channel, flaw=_reason(error))
    return tear


def _read(data: bytes, base: Path, code: int | None, precedent: Precedent) -> Tear:
    tokens = Tokens(data)
    if tokens.flaw:
        where = base + tokens.path_to(tokens.count - 1)
        return Tear("unreadable", channel=channel_of(where), flaw=tokens.flaw)
    tear = Tear("exact", data, channel=channel_of(base))
    if tokens.surplus:
        tear = _Weighing(tokens, base, code, precedent).verdict()
        if tear.mended is None:
            return tear
        tokens = Tokens(tear.mended)
    elif tokens.ends[0] != tokens.count:
        return Tear("unreadable", channel=tear.channel, flaw="several of its lengths are wrong")
    return _with_payloads_mended(tear, tokens, base, precedent)


def _with_payloads_mended(tear: Tear, tokens: Tokens, base: Path, precedent: Precedent) -> Tear:
    decoder = Decoder()
    replaced: dict[int, bytes] = {}
    for index, kind in enumerate(tokens.kinds):
        if kind != "object":
            continue
        packed = tokens.bytes_of(index, index + 1)
        try:
            decoder.value(packed)
        except UNDECODABLE:
            code, payload = ext_of(packed)
            if code not in PACKED_CODES:
                continue
            inner = _read(payload, (*base, *tokens.path_to(index), Payload), code, precedent)
            if inner.mended is None:
                return inner
            replaced[index] = pack_ext(code, inner.mended)
            verdict = inner.verdict if tear.verdict == "exact" else tear.verdict
            tear = Tear(verdict, tear.mended, tear.lists + inner.lists, tear.channel or inner.channel)
    [reading] = readings_of(tokens, {}, base, precedent, replaced)
    return Tear(tear.verdict, reading.meant, tear.lists, tear.channel)


class _Weighing:
    """The choice between the readings of one run of tokens: a row, or the payload of an ext value."""

    def __init__(self, tokens: Tokens, base: Path, code: int | None, precedent: Precedent) -> None:
        self.tokens, self.base, self.code, self.precedent = tokens, base, code, precedent
        # An object's envelope is a tuple, which cannot change.
        self.lists = [index for index in tokens.lists() if index or code in (None, DELTA_SNAPSHOT)]
        self.limit = max(_FEWEST_READINGS, _MOST_TOKENS_WEIGHED // tokens.count)
        # Readings differ in few channels.
        self._outline = lru_cache(maxsize=64)(outline_of)

    def verdict(self) -> Tear:
        surplus = self.tokens.surplus
        suspects = sorted(filter(self.tokens.fits_locally, self.lists), key=self.tokens.depth)
        skipped = suspects[self.limit :]
        exhaustive = not skipped
        singles = self._weigh({index: surplus} for index in suspects[: self.limit])
        pairs: list[_Weighed] = []
        explained = any(self._is_confirmed(one) or not (one.novel or one.uneven) for one in singles)
        if abs(surplus) > 1 and not explained:
            if (attempts := self._affordable_pairs()) is not None:
                pairs = [pair for pair in self._weigh(attempts) if _plainer(pair, singles)]
            elif all(single.has_new_keys for single in singles):
                exhaustive = False
        pool = singles + pairs
        if not pool:
            flaw = f"it holds {abs(surplus):,} {'more' if surplus > 0 else 'fewer'} values than it promises"
            where = self.base + self.tokens.path_to(self.tokens.count - 1)
            return Tear("unreadable", channel=channel_of(where), flaw=flaw.replace(" 1 ", " one "))
        best = _best(pool, by_evenness=not (singles and pairs))
        if best and skipped and surplus > 0 and best.is_even and not best.novel:
            exhaustive = self.tokens.would_be_mixed(skipped)
        if best is None or not self._is_safe(best, exhaustive):
            return self._ambiguous(pool)
        lists = best.reading.lists
        complete = all(torn.restored == torn.promised for torn in lists)
        return Tear("exact" if complete else "lossy", best.reading.meant, lists, channel_of(lists[0].path))

    def _is_safe(self, best: _Weighed, exhaustive: bool) -> bool:
        # A row that was cut short, or a dict that shrank, can pass for a shrunk list whose items became keys.
        if self.tokens.surplus < 0 and best.has_new_keys:
            return False
        return exhaustive or self._is_confirmed(best)

    def _is_confirmed(self, one: _Weighed) -> bool:
        """Whether the neighbours predict, byte for byte, each channel that this reading mends."""
        scopes = {torn.path[: max(2, len(self.base))] for torn in one.reading.lists}
        return not one.novel and all(
            self.precedent.expected(at) and at not in one.unconfirmed for at in scopes
        )

    def _ambiguous(self, pool: Sequence[_Weighed]) -> Tear:
        leading = [one for one in pool if not any(other.doubts < one.doubts for other in pool)]
        lists = tuple({torn.path: torn for one in leading for torn in one.reading.lists}.values())
        channels = {channel_of(torn.path) for torn in lists}
        return Tear("ambiguous", lists=lists, channel=channels.pop() if len(channels) == 1 else None)

    def _affordable_pairs(self) -> list[Corrections] | None:
        if len(self.lists) * abs(self.tokens.surplus) > self.limit:
            return None
        attempts = list(islice(self._pairs(), self.limit + 1))
        return attempts if len(attempts) <= self.limit else None

    def _pairs(self) -> Iterable[Corrections]:
        surplus = self.tokens.surplus
        shares = range(1, surplus) if surplus > 0 else range(surplus + 1, 0)
        for first, share in product(self.lists, shares):
            if self.tokens.promised[first] + share >= 0:
                reach = self.tokens.reach({first: share})
                for second in self.lists:
                    if first < second < reach and self.tokens.promised[second] + surplus - share >= 0:
                        yield {first: share, second: surplus - share}

    def _weigh(self, attempts: Iterable[Corrections]) -> list[_Weighed]:
        return [
            self._weighed(reading)
            for corrections in attempts
            if self.tokens.fits(corrections) and not self._denies_a_whole_list(corrections)
            for reading in readings_of(self.tokens, corrections, self.base, self.precedent)
            if self._is_well_formed(reading)
        ]

    def _denies_a_whole_list(self, corrections: Corrections) -> bool:
        """Whether a list said to have shrunk is, as it stands, just what its neighbours predict."""
        tokens = self.tokens
        return any(
            tokens.bytes_of(index, tokens.ends[index])
            in self.precedent.expected(self.base + tokens.path_to(index))
            for index, change in corrections.items()
            if change < 0 and tokens.ends[index] <= tokens.count
        )

    def _is_well_formed(self, reading: Reading) -> bool:
        try:
            if not self.base:
                decode(reading.found, type=Checkpoint, ext_hook=_opaque)
                keys = set(entries_of(reading.found) or ())
                return CHANNEL_VALUES in keys and keys <= _CHECKPOINT_KEYS
            content = decode(reading.found, ext_hook=_opaque)
        except UNDECODABLE:
            return False
        return self.code is None or is_envelope(self.code, content)

    def _weighed(self, reading: Reading) -> _Weighed:
        found, meant = self._values(reading.found), self._values(reading.meant)
        unconfirmed: set[Path] = set()
        novel: set[tuple[Path, str]] = set()
        uneven: set[Path] = set()
        scopes = {(CHANNEL_VALUES, name) for name in self.precedent.candidates} if not self.base else set()
        for scope in scopes | set(meant):
            expected = self.precedent.expected(scope)
            if expected and meant.get(scope) not in expected and found.get(scope) not in expected:
                unconfirmed.add(scope)
        for scope, value in meant.items():
            seen, as_found = self.precedent.outline(scope), self._outline(found[scope])
            novel |= {(scope + path, kind) for path, kind in departures(self._outline(value), seen)}
            uneven |= {scope + path for path, _ in departures(as_found, seen)}
            types = Counter(path for path, kind in as_found if kind != "NoneType")
            uneven |= {scope + path for path, count in types.items() if count > 1}
        if not self.base:
            versioned = entries_of(value_at(reading.meant, ("channel_versions",)) or b"\x80") or {}
            novel |= {(scope, "channel") for scope in meant if scope[1] not in versioned}
        return _Weighed(reading, frozenset(unconfirmed), frozenset(novel), frozenset(uneven))

    def _values(self, packed: bytes) -> dict[Path, bytes]:
        if self.base:
            return {self.base: packed}
        channels = entries_of(value_at(packed, (CHANNEL_VALUES,)) or b"\x80") or {}
        return {(CHANNEL_VALUES, name): value for name, value in channels.items()}


def _best(pool: Sequence[_Weighed], *, by_evenness: bool) -> _Weighed | None:
    """The reading that beats every reading with another result, on all counts and not just on balance."""

    def beats(one: _Weighed, rival: _Weighed) -> bool:
        if one.doubts == rival.doubts:
            return by_evenness and one.uneven < rival.uneven and one.is_even
        return one.doubts < rival.doubts

    best = min(pool, key=lambda one: (len(one.doubts), len(one.uneven)))
    rivals = (rival for rival in pool if rival.reading.meant != best.reading.meant)
    return best if all(beats(best, rival) for rival in rivals) else None


def _plainer(pair: _Weighed, singles: Sequence[_Weighed]) -> bool:
    """Two tears in one row are rare, so such a reading counts only if it explains more than any one tear."""
    oddities = len(pair.doubts) + len(pair.uneven)
    return all(oddities < len(single.doubts) + len(single.uneven) for single in singles)


def _opaque(code: int, payload: memoryview) -> bytes:
    return payload.tobytes()


def _reason(error: Exception) -> str:
    if isinstance(error, UnicodeDecodeError):
        return "a text in it is not UTF-8"
    return f"it does not have the form that LangGraph writes ({error})"
