"""Counting equal crashes, and telling a new crash from one more mention of a known one."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from msgspec.structs import replace

from crashlab.model import CUT_OFF, Crash, Environment, Frame, InputError, Raised, cleaned

from . import limits
from .assembly import ordered_exceptions
from .fingerprint import fingerprint, normalise_message
from .implied_versions import shown_by
from .passage import Sighting

_TRUST = ("doubtful", "title", "frames", "quoted", "logged", "alone", "traceback")
_LAST_RESORTS = _TRUST[:3]
_SHORTEST_QUOTE = 12
_RUNS_ON = re.compile(r"(?i)(?:when|while|after|on|in|with|using|raised|thrown|see)\b")


@dataclass
class _Group:
    crash: Crash
    setting: str
    count: int = 0
    warnings: dict[str, None] = field(default_factory=dict)

    @property
    def completeness(self) -> tuple[int, bool, bool]:
        raised = self.crash.exception
        return _TRUST.index(self.setting), raised.gapless, raised.top_seen

    @property
    def is_whole(self) -> bool:
        return self.crash.exception.gapless and self.crash.exception.top_seen

    @property
    def frames(self) -> list[Frame]:
        return [frame for raised in self.crash.exceptions for frame in raised.frames]


class Groups:
    """The crashes of one input. Memory grows with the distinct ones only."""

    def __init__(self, kind: Literal["line", "paste", "log"]) -> None:
        self._kind = kind
        self._traced: dict[str, _Group] = {}
        self._mentioned: dict[str, _Group] = {}

    def __bool__(self) -> bool:
        return bool(self._traced or self._mentioned)

    def add_all(self, sightings: list[Sighting]) -> None:
        for sighting in sightings:
            if sighting.setting == "doubtful" and self._kind != "line":
                continue
            # No one has cut a log or given it a title.
            if self._kind == "log" and sighting.setting == "frames":
                continue
            if self._kind == "log" and sighting.setting == "title":
                sighting = sighting._replace(setting="alone")
            crash = Crash(ordered_exceptions(sighting.tree))
            # Redaction is slow, and only the first of a group is kept. Its message alone goes into the key.
            raised = replace(crash.exception, message=cleaned(crash.exception.message))
            key = fingerprint(Crash((raised, *crash.exceptions[1:])))
            # Quoting an error is not another occurrence of it.
            count = 0 if sighting.setting == "quoted" else 1
            self._add(key, _Group(crash, sighting.setting, count, dict.fromkeys(sighting.warnings)))

    def absorb(self, later: "Groups") -> Callable[[int], None]:
        """Returns a call that counts them so many more times, with no more work."""
        theirs = [*later._traced.items(), *later._mentioned.items()]
        counted = [(self._add(key, group), group.count) for key, group in theirs]

        def repeat(times: int) -> None:
            for group, count in counted:
                group.count += count * times

        return repeat

    def _add(self, key: str, new: _Group) -> _Group:
        groups = self._traced if new.setting == "traceback" else self._mentioned
        group = groups.setdefault(key, _Group(new.crash, new.setting))
        group.count += new.count
        if new.completeness > group.completeness:
            group.crash, group.setting = new.crash, new.setting
        if len(group.warnings) < limits.WARNINGS:
            group.warnings |= new.warnings
        if len(groups) > limits.GROUPS:
            raise InputError(
                f"The input holds more than {limits.GROUPS:,} different crashes.",
                "Split it by service or by time, and diagnose each part.",
            )
        return group

    def crashes(self, observed: Environment, inferred: Environment) -> list[Crash]:
        """Those with a traceback first, then the most frequent, then those in the user's own code."""
        groups = [*self._traced.values(), *self._mentioned.values()]
        kept: set[int] = set()
        known: dict[str, list[tuple[Raised, str, _Group]]] = {}
        for group in sorted(groups, key=lambda group: (group.completeness, len(group.frames)), reverse=True):
            if original := _original_of(group, known):
                if group.is_whole:
                    original.count = max(original.count, group.count)
                elif group.setting == original.setting:
                    original.count += group.count
                original.warnings |= group.warnings
                continue
            kept.add(id(group))
            for raised in group.crash.exceptions:
                gist = _gist(raised)
                for key in {raised.name, gist[:_SHORTEST_QUOTE], gist[-_SHORTEST_QUOTE:]}:
                    known.setdefault(key, []).append((raised, gist, group))
        groups = [group for group in groups if id(group) in kept]
        for weak in _LAST_RESORTS:
            groups = [group for group in groups if group.setting != weak] or groups
        groups.sort(key=lambda group: (group.setting != "traceback", rank(group.crash, group.count)))
        return [_finished(group, observed, inferred) for group in groups]


def rank(crash: Crash, count: int) -> tuple[bool, bool, int, bool]:
    """The key that sorts the crashes of an input, the one to explain first."""
    frames = [frame for raised in crash.exceptions for frame in raised.frames]
    # Objects that a crash left half built fail in turn as they are collected, often many at once.
    in_finalizer = any(frame.function == "__del__" for frame in crash.stack()[:1])
    # A library's own report is often printed above the error that led to it.
    in_libraries = not any(frame.owner.origin == "user" for frame in frames)
    return not frames, in_finalizer, -count, in_libraries


def _gist(raised: Raised) -> str:
    return normalise_message(raised.message.partition("\n")[0]).replace("`", "").rstrip(". …")


def _original_of(group: _Group, known: dict[str, list[tuple[Raised, str, _Group]]]) -> _Group | None:
    """The fuller account of which this group is a quotation, a summary or a piece."""
    raised = group.crash.exception
    gist = _gist(raised)
    keys = [raised.name] if raised.name else [gist[:_SHORTEST_QUOTE], gist[-_SHORTEST_QUOTE:]]
    for key in keys:
        for other, other_gist, original in known.get(key, [])[: limits.COMPARED]:
            if raised.name not in ("", other.name):
                continue
            if group.is_whole:
                if gist == other_gist and _was_logged_on_the_way(group, original):
                    return original
            elif raised.frames:
                if gist == other_gist and _is_piece_of(raised, other):
                    return original
            elif _says_the_same(gist, other_gist) or (
                group.setting == "quoted" and original.setting != "quoted" and _paraphrases(gist, other_gist)
            ):
                return original
    return None


def _was_logged_on_the_way(piece: _Group, whole: _Group) -> bool:
    """Whether a traceback is the lower part of another, as when a handler logs an error and re-raises."""

    def is_lower_part(ours: Raised, theirs: Raised) -> bool:
        lower = theirs.frames[-len(ours.frames) :]
        return ours.name == theirs.name and ours.frames == lower

    return len(piece.frames) < len(whole.frames) and all(
        any(is_lower_part(ours, theirs) for theirs in whole.crash.exceptions)
        for ours in piece.crash.exceptions
    )


def _says_the_same(gist: str, other: str) -> bool:
    shorter, longer = sorted((gist, other), key=len)
    if len(shorter) >= _SHORTEST_QUOTE:
        return longer.startswith(shorter) or longer.endswith(shorter)
    return not gist or f"{longer} ".startswith(f"{shorter} ")


def _paraphrases(gist: str, other: str) -> bool:
    """People retype a message from memory, or let their sentence run on in its place."""
    ours, theirs = (set(re.findall(r"\w+", text.lower())) for text in (gist, other))
    return bool(_RUNS_ON.match(gist)) or 2 * len(ours & theirs) > min(len(ours), len(theirs))


def _is_piece_of(piece: Raised, whole: Raised) -> bool:
    """Whether every frame of a cut or condensed traceback is in another."""

    def places(raised: Raised) -> set[tuple[str, int | None]]:
        return {(frame.owner.path.rpartition("/")[2], frame.line) for frame in raised.frames}

    return places(piece) <= places(whole)


def _finished(group: _Group, observed: Environment, inferred: Environment) -> Crash:
    in_paths, in_messages = shown_by(group.crash.exceptions)
    environment = in_paths.completed_by(observed).completed_by(in_messages).completed_by(inferred)
    first, *others = group.crash.exceptions
    if not first.headline:
        first = replace(first, message=CUT_OFF)
    crash = cleaned(Crash((first, *others), warnings=tuple(group.warnings)))
    count = max(group.count, 1)
    return replace(crash, fingerprint=fingerprint(crash), count=count, environment=environment)
