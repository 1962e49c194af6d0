"""The line of a project's files where a package's release is chosen."""

import re
from collections.abc import Sequence
from pathlib import Path

from crashlab.model import Environment, InputError, Location

from .config_files import read_text

# What people edit comes before what tools generate.
_DECLARATIONS = (
    "requirements.txt",
    "pyproject.toml",
    "*requirements*.txt",
    "requirements/*.txt",
    "requirements.lock",
    "uv.lock",
    "poetry.lock",
    "pylock*.toml",
)
_EXTRAS = r"(?:\[[^]]*\])?"
# A lock's entry, a requirement with a version, a requirement without one.
_FORMS = (
    r'^name = "NAME"',
    rf"""(?:^|["'])\s*NAME{_EXTRAS}\s*[(=<>~!@]""",
    rf"""(?:^|["'])\s*NAME{_EXTRAS}\s*(?:["';#]|$)""",
)


def declaring_line(packages: Sequence[str], environment: Environment, folder: Path) -> Location | None:
    """Where the first of `packages` that `folder` declares is declared, or else its main list of them."""
    files = [file for pattern in _DECLARATIONS for file in sorted(folder.glob(pattern)) if file.is_file()]
    for package in packages:
        source = environment.packages[package].source
        scripts = sorted(file for file in folder.glob("*.py") if _is_named(file.name, source))
        # Several files can name a package. The one that its version was read from decides it.
        deciding = [file for file in files if _is_named(file.relative_to(folder).as_posix(), source)]
        for file in (*scripts, *deciding, *files):
            if line := _line_of(package, file):
                return Location(file.relative_to(folder).as_posix(), line)
    return Location(files[0].relative_to(folder).as_posix()) if files else None


def _is_named(file: str, source: str) -> bool:
    return f" {file}," in f" {source},"


def _line_of(package: str, file: Path) -> int | None:
    name = "[-_.]+".join(map(re.escape, package.split("-")))
    try:
        lines = read_text(file).split("\n")
    except InputError:  # No version came from such a file.
        return None
    for form in _FORMS:
        pattern = re.compile(form.replace("NAME", name), re.IGNORECASE)
        for number, line in enumerate(lines, 1):
            if pattern.search(line):
                return number
    return None
