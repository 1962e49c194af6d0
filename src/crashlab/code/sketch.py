"""What a file imports and calls, going by its text. That takes a tenth of the time of parsing it.

A sketch only decides what is read. Where text can mislead, as in a string, it says too much.
"""

import builtins
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from .layout import Layout, is_package

# Each starts with a literal, which makes the search ten times as fast.
_IMPORT = re.compile(r"import\b[ \t]*(\((?:#.*|[^)#])*|(?:\\\n|[^\n#;])*)")
_DEFINITION = re.compile(r"\n([ \t]*)(?:async +)?(def|class) +(\w+)")
_OUTER_DEFINITION = re.compile(r"\n(?:async +def|def|class) .*(?:\n[ \t)#].*|\n(?=\n))*")
_STATEMENT_LEAD = re.compile(r"\n[ \t]*(?:@(\w+)|(\w+)[.(\[])")

_BEFORE_IMPORT = re.compile(r"(?:.*[:;])?\s*(?:from(?=[\s.])\s*(\.*)\s*([\w.]*)[\s\\]*)?")
_COMMENT = re.compile(r"#.*")
_ALIAS = re.compile(r"([\w.]+|\*)(?:[\s\\]+as[\s\\]+(\w+))?")
_LOADERS = ("import_module", "__import__", "pkgutil", "spec_from_file", "runpy", "autodiscover")
_LONGEST_LEAD = 500
_WORDS = bytes(code if code > 127 or chr(code).isalnum() or chr(code) in "_(." else 32 for code in range(256))
_BUILT_IN = {name.encode() for name in dir(builtins)}
# Their `compile` and `parse` are not a framework's.
_OF_TEXT = (b"re", b"regex", b"ast")


class Sketch(Struct, frozen=True, array_like=True):
    """Files are known by their numbers. The names of calls are joined by spaces, which saves memory."""

    imports: tuple[int, ...]
    """What it imports outside its functions and classes."""
    loads: tuple[int, ...]
    """All that it can import, with the package around it."""
    loads_by_name: bool
    """Whether it can import modules that it does not name."""
    has_effects: bool
    """Whether to import it can change another of the project's modules, as by filling a registry."""
    words: tuple[str, ...]
    """Which of the given words it holds."""
    calls: bytes
    functions: list[tuple[bytes, bytes]]
    """Each function and method with its calls. An initializer goes by the name of its class."""
    aliases: list[tuple[bytes, bytes]]
    """Each name that it spells in a way of its own, with that spelling."""


class _Import(NamedTuple):
    paths: list[Path]
    """The project's files and folders that it leads to."""
    module: str
    """What stands after `from`."""
    name: str
    alias: str


def sketch_of(
    file: Path, text: str, layout: Layout, numbers: Mapping[Path, int], words: Iterable[str]
) -> Sketch:
    def numbered(paths: Iterable[Path | None]) -> tuple[int, ...]:
        return tuple(sorted({numbers[path] for path in paths if path and path in numbers}))

    text = f"\n{text}"
    outside = _OUTER_DEFINITION.sub("\n", text)
    first = list(_imports(outside, file, layout))
    every = first if outside.count("import") == text.count("import") else list(_imports(text, file, layout))
    package = layout.find_relative(2 if is_package(file) else 1, "", file)
    functions = [(name.encode(), calls_in(body)) for name, body in _functions(text)]
    calls = set[bytes]().union(*(called for _, called in functions))
    return Sketch(
        imports=numbered(path for each in first for path in each.paths),
        loads=numbered([package, *(path for each in (*first, *every) for path in each.paths)]),
        loads_by_name=any(word in text for word in _LOADERS),
        has_effects=_has_effects(outside, first),
        words=tuple(word for word in words if word in text),
        calls=b" ".join(calls),
        functions=[(name, b" ".join(called)) for name, called in functions if name and called],
        aliases=list(_aliases(every, calls)),
    )


def calls_in(text: str) -> set[bytes]:
    """Each call's dotted name and its last part. That of `Agent[Context](...)` is `[]`."""
    # Each piece but the last ends in the name of a call.
    pieces = text.encode(errors="replace").translate(_WORDS).split(b"(")[:-1]
    paths = {piece.rpartition(b" ")[2] or b"[]" for piece in pieces}
    paths -= _BUILT_IN
    parts = [path.rpartition(b".") for path in paths if b"." in path]
    return paths.union([last for home, _, last in parts if home not in _OF_TEXT and last])


def _functions(text: str) -> Iterator[tuple[str, str]]:
    """The whole text, cut at each function that is in no other. What starts with none has no name."""
    name, start, owner = "", 0, ""
    inside: int | None = None
    for found in _DEFINITION.finditer(text):
        indent, kind, defined = found.groups()
        if inside is not None and len(indent) > inside:
            continue
        yield name, text[start : found.start()]
        start = found.end()
        if kind == "class":
            name, owner, inside = "", defined, None
        else:
            name, inside = owner if defined == "__init__" else defined, len(indent)
    yield name, text[start:]


def _imports(text: str, file: Path, layout: Layout) -> Iterator[_Import]:
    for found in _IMPORT.finditer(text):
        start = found.start()
        line = text.rfind("\n", 0, start) + 1
        if text.endswith("\\\n", 0, line):
            line = text.rfind("\n", 0, line - 1) + 1
        lead = _BEFORE_IMPORT.fullmatch(text, line, start) if start - line < _LONGEST_LEAD else None
        if lead is None:
            continue
        dots, dotted = lead.groups()
        source = None
        if dotted is not None:
            source = layout.find_relative(len(dots), dotted, file) if dots else layout.find(dotted, file)
        for name, alias in _ALIAS.findall(_COMMENT.sub("", found[1])):
            if dotted is None:
                paths = [layout.find(name, file), layout.find(name.partition(".")[0], file)]
            else:
                paths = [source, layout.inside(source, name)] if source else []
            yield _Import([path for path in paths if path], dotted or "", name, alias)


def _has_effects(outside: str, imports: list[_Import]) -> bool:
    """Whether a statement or a decorator starts with a name that is imported from the project."""
    names = {each.alias or each.name.partition(".")[0] for each in imports if each.paths}
    if not names:
        return False
    leads = (decorator or name for decorator, name in _STATEMENT_LEAD.findall(outside))
    return any(lead in names or "*" in names for lead in leads)


def _aliases(imports: list[_Import], calls: set[bytes]) -> Iterator[tuple[bytes, bytes]]:
    for _, module, name, alias in imports:
        if module in sys.stdlib_module_names and (local := (alias or name).encode()) in calls:
            yield f"{module}.{name}".encode(), local
        if alias and module:
            yield name.encode(), alias.encode()
        elif alias:
            prefix = f"{alias}.".encode()
            dotted = (call for call in calls if call.startswith(prefix))
            yield from ((f"{name}.".encode() + call.removeprefix(prefix), call) for call in dotted)
