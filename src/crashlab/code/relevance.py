"""Which modules and functions are worth running when nothing is seen to use them.

Most of a project is ordinary code in which no fact can start. It is run only if relevant code uses it.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from .import_graph import ImportGraph
from .library import Library
from .sketch import Sketch

_CALLER_LEVELS = 3
# A name that more files call, such as `get` or `run`, counts only where its function is imported.
_MOST_CALLERS = 5


class Role(Struct, frozen=True, array_like=True, order=True):
    """All that the reading of one file takes from the sketches."""

    number: int
    imports: tuple[int, ...]
    wanted: bytes
    """A function that makes one of these calls is run. They are joined by spaces."""
    starts: bool
    """Whether the file is run though nothing uses it."""


def words_of(library: Library) -> list[str]:
    """Those that a sketch has to look for."""
    return sorted({*_frameworks(library), *(word for _, word in library.calls_near)})


def _frameworks(library: Library) -> set[str]:
    """A file that holds one of these words can define a tool or the like, without any call."""
    return set(library.mentions) - sys.stdlib_module_names


def roles_of(sketches: Sequence[Sketch], graph: ImportGraph, library: Library) -> list[Role]:
    search = _Search(sketches, graph)
    search.want(dict.fromkeys(name.encode() for name in library.local_calls))
    fresh = search.want(dict.fromkeys(name.encode() for name in library.central_calls))
    for _ in range(_CALLER_LEVELS):
        fresh = search.want(search.functions_making(fresh))
    for name, word in library.calls_near:
        for file in search.callers.get(name.encode(), ()):
            if any(word in sketches[each].words for each in (file, *sketches[file].imports)):
                search.wanted[file].add(name.encode())
    mentions = _frameworks(library)
    return [
        Role(
            number,
            sketch.imports,
            b" ".join(sorted(wanted)),
            bool(wanted) or sketch.has_effects or not mentions.isdisjoint(sketch.words),
        )
        for number, (sketch, wanted) in enumerate(zip(sketches, search.wanted, strict=True))
    ]


class _Search:
    """From the library's calls up to the project's functions that lead to them."""

    def __init__(self, sketches: Sequence[Sketch], graph: ImportGraph) -> None:
        self._sketches, self._graph = sketches, graph
        self.wanted: list[set[bytes]] = [set() for _ in sketches]
        self.callers: dict[bytes, list[int]] = defaultdict(list)
        self._aliases: dict[bytes, list[tuple[bytes, int]]] = defaultdict(list)
        for file, sketch in enumerate(sketches):
            for name in sketch.calls.split():
                self.callers[name].append(file)
            for name, alias in sketch.aliases:
                self._aliases[name].append((alias, file))

    def want(self, names: dict[bytes, set[int] | None]) -> dict[int, set[bytes]]:
        """Take in names, each with the files that define it, if any. Returns the calls of them, by file."""
        found = defaultdict(set)
        for name, homes in self._spellings(names):
            files = self.callers.get(name, [])
            if homes is not None and len(files) > _MOST_CALLERS:
                files = list(self._graph.importing(homes).intersection(files))
            for file in files:
                self.wanted[file].add(name)
                found[file].add(name)
        return found

    def functions_making(self, calls: dict[int, set[bytes]]) -> dict[bytes, set[int] | None]:
        homes = defaultdict(set)
        for file, names in calls.items():
            for function, made in self._sketches[file].functions:
                if not names.isdisjoint(made.split()):
                    homes[function].add(file)
        return dict(homes)

    def _spellings(self, names: dict[bytes, set[int] | None]) -> Iterator[tuple[bytes, set[int] | None]]:
        yield from names.items()
        homes = defaultdict(set)
        for name in names:
            for alias, file in self._aliases.get(name, ()):
                homes[alias].add(file)
        yield from homes.items()
