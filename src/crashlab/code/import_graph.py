"""Which files can be in one process, going by their text alone, and how to read a project in parts.

Files are known by their numbers. Every part holds all that its files import, so it can be read by itself.
"""

import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TypeVar

from .sketch import Sketch

_Node = TypeVar("_Node")

# In bytes of source. A smaller part is quicker to read again after an edit, and repeats more of the others.
_SMALLEST_PART = 80_000
_USUAL_EXCESS = 40_000
_MOST_GROWTH = 4


class ImportGraph:
    def __init__(self, names: Sequence[str], sketches: Sequence[Sketch]) -> None:
        self._names = names
        self._imports: list[Collection[int]] = [each.loads for each in sketches]
        self._loaders = {number for number, each in enumerate(sketches) if each.loads_by_name}

    def importing(self, files: set[int]) -> set[int]:
        """These files and those that import one, itself or through a package."""
        found, pending = set(files), list(files)
        for file in pending:
            fresh = [each for each in self._importers[file] if each not in found]
            found.update(fresh)
            pending += [each for each in fresh if self._names[each].endswith("__init__.py")]
        return found

    def above(self, files: Iterable[int]) -> set[int]:
        """These files and all that import one, directly or not."""
        return reach(files, self._importers.__getitem__)

    def around(self, files: Iterable[int]) -> set[int]:
        """The files of every program that imports one of these."""
        return self._loaded(self.above(files))

    def connected(self, files: Iterable[int]) -> set[int]:
        """The files that any chain of imports ties to these, in either direction."""
        return reach(files, self._neighbours.__getitem__)

    def parts(self, sizes: Sequence[int]) -> list[list[int]]:
        """Every program whole, in one part or another. Those that share most of their code share a part."""

        def size_of(files: Iterable[int]) -> int:
            return sum(map(sizes.__getitem__, files))

        batches = sorted(self._batches(sizes), key=size_of, reverse=True)
        has_main = 2 * size_of(batches[0]) > sum(sizes)
        parts: list[set[int]] = []
        room: list[int] = []
        holders: dict[int, int] = {}
        for batch in batches:
            shared: Counter[int] = Counter()
            for file in batch & holders.keys():
                shared[holders[file]] += sizes[file]
            size = size_of(batch)
            if shared:
                [(nearest, overlap)] = shared.most_common(1)
                # To read the main part again, because another differs from it, would double the time.
                is_main = has_main and nearest == 0
                if is_main or (2 * overlap > size and size - overlap <= room[nearest]):
                    room[nearest] -= size - overlap
                    holders |= dict.fromkeys(batch - holders.keys(), nearest)
                    parts[nearest] |= batch
                    continue
            holders |= dict.fromkeys(batch, len(parts))
            parts.append(batch)
            room.append((_MOST_GROWTH - 1) * size)
        return [sorted(part) for part in parts]

    def _batches(self, sizes: Sequence[int]) -> Iterator[set[int]]:
        """Programs that lie side by side. A name decides where a batch ends, so an edit moves few of them."""
        imported = set().union(*self._imports)
        covered: set[int] = set()
        batch: set[int] = set()
        size = 0
        # Files that are imported start a program only if they are in a cycle that nothing else leads to.
        for file in sorted(range(len(sizes)), key=imported.__contains__):
            if file in covered:
                continue
            loaded = self._loaded([file])
            added = sum(map(sizes.__getitem__, loaded - covered))
            covered |= loaded
            batch |= loaded
            size += added
            chance = zlib.crc32(self._names[file].encode(errors="replace")) % _USUAL_EXCESS
            if size >= _SMALLEST_PART and chance < added:
                yield batch
                batch, size = set(), 0
        if batch:
            yield batch

    def _loaded(self, files: Iterable[int]) -> set[int]:
        found = reach(files, self._imports.__getitem__)
        # A plugin that matters imports something of the program, or of what the program imports.
        return found if found.isdisjoint(self._loaders) else self.connected(found)

    @cached_property
    def _importers(self) -> list[list[int]]:
        importers: list[list[int]] = [[] for _ in self._imports]
        for file, imports in enumerate(self._imports):
            for imported in imports:
                importers[imported].append(file)
        return importers

    @cached_property
    def _neighbours(self) -> list[list[int]]:
        return [[*down, *up] for down, up in zip(self._imports, self._importers, strict=True)]


def reach(starts: Iterable[_Node], edges: Callable[[_Node], Iterable[_Node]]) -> set[_Node]:
    found = set(starts)
    fresh = found
    while fresh := set().union(*map(edges, fresh)) - found:
        found |= fresh
    return found
