"""The packages whose releases are worth changing."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from crashlab.model import Crash, canonical_name
from crashlab.packages.installer import Installation
from crashlab.packages.script_environment import imported_modules
from crashlab.storage.text import source_text

from .program import Program
from .variations import requirements_of

# A bare word such as "requests" is more likely prose than a package.
_NAMED = re.compile(r"""['"`]([\w.-]+)['"`]|\b(\w+(?:\.\w+)+)|\b([\w-]+) ?(?:[<>=]=|v?\d+\.\d)""")
_INSTALLED_FILE = re.compile(r"site-packages/(\S+?\.py)")


@dataclass(frozen=True)
class Suspects:
    """Each list has the likeliest first."""

    involved: list[str]
    """On the stack or named in the error. If none is, those that the script imports."""
    related: dict[str, list[str]]
    """Direct dependencies of those, each with those that need it; then the script's other imports."""


def find_suspects(crash: Crash, installation: Installation, program: Program) -> Suspects:
    named, on_stack = named_in(crash, installation), on_stack_of(crash, installation)
    imported = [*_providers(installation, imported_modules(source_text(program.files[program.script])))]
    involved = list(dict.fromkeys([*on_stack[:1], *named, *on_stack] or imported))
    related: dict[str, list[str]] = {}
    for package in involved:
        for requirement in requirements_of(installation, package):
            related.setdefault(requirement.name, []).append(package)
    related |= {name: [] for name in imported if name not in related}
    return Suspects(involved, {name: by for name, by in related.items() if name not in involved})


def named_in(crash: Crash, installation: Installation) -> list[str]:
    """The packages that a crash's messages and types name."""
    texts = [text for raised in crash.exceptions for text in (raised.message, raised.type)]
    paths = (path for text in texts for path in _INSTALLED_FILE.findall(text))
    names = ("".join(groups) for text in texts for groups in _NAMED.findall(text))
    return [*_owners(installation, paths), *_providers(installation, names)]


def on_stack_of(crash: Crash, installation: Installation) -> list[str]:
    """Innermost first."""
    frames = (frame for index in range(len(crash.exceptions)) for frame in reversed(crash.stack(index)))
    return [*_owners(installation, (frame.owner.path for frame in frames if frame.owner.origin == "library"))]


def _owners(installation: Installation, paths: Iterable[str]) -> Iterator[str]:
    return (installation.owners[path] for path in paths if path in installation.owners)


def _providers(installation: Installation, names: Iterable[str]) -> Iterator[str]:
    """The packages behind dotted names. Several can share the top of one, as under `langgraph`."""
    for name in names:
        parts = name.split(".")
        stems = ["/".join(parts[:length]) for length in range(len(parts), 0, -1)]
        files = (stem + ending for stem in stems for ending in (".py", "/__init__.py"))
        if provider := next(_owners(installation, files), None):
            yield provider
        elif canonical_name(name) in installation.packages:
            yield canonical_name(name)
