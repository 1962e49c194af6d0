"""The files that a change edits: as a patch, and whether it had any business editing them."""

import difflib
import io
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from crashlab.model import listed
from crashlab.readers.capsules import is_capsule

from .program import Program

_TEST = re.compile(r"(.*/)?(tests?/.*|test_[^/]*\.py|[^/]*_tests?\.py|tests?\.py)")
# Even a new one of these decides how tests run, or what Python loads before the program.
_STEERS_TESTS = re.compile(
    r"(.*/)?((conftest|noxfile|pytest|unittest|(site|user)customize)\.py|(pytest|unittest)/__\w+__\.py"
    r"|\.?pytest\.(ini|toml)|tox\.(ini|toml)|Makefile|justfile)"
)
_PYTEST_SETTINGS = re.compile(rb"^\[tool[.:]pytest.*\n(?:(?!\[).*\n?)*", re.MULTILINE)


class Edit(NamedTuple):
    """`path` is relative to the project. None stands for no file."""

    path: str
    before: bytes | None
    after: bytes | None

    @property
    def is_test(self) -> bool:
        return bool(_TEST.fullmatch(self.path) or _STEERS_TESTS.fullmatch(self.path))


def edits_between(before: Program, after: Program) -> list[Edit]:
    return [
        Edit(path.removeprefix("app/"), before.files.get(path), after.files.get(path))
        for path in sorted({*before.files, *after.files})
        if before.files.get(path) != after.files.get(path)
    ]


def edited(program: Program, edits: Collection[Edit]) -> Program:
    return program.changed({f"app/{edit.path}": edit.after for edit in edits})


def without_litter(program: Program, edits: Collection[Edit]) -> list[Edit]:
    """Less what tools and runs leave behind: binary and ignored files, and new hidden ones."""
    ignored = GitIgnoreSpec.from_lines(
        program.files.get("app/.gitignore", b"").decode(errors="replace").splitlines()
    )

    def is_litter(edit: Edit) -> bool:
        is_binary = b"\0" in (edit.before or b"") + (edit.after or b"")
        is_hidden = edit.before is None and edit.path.rpartition("/")[2].startswith(".")
        return is_binary or is_hidden or ignored.match_file(edit.path) or not edit.path.isprintable()

    return [edit for edit in edits if is_capsule(edit.before or b"") or not is_litter(edit)]


def tampering(edits: Collection[Edit], judges: Collection[str] = ()) -> str | None:
    """How a change meddles with what judges it. `judges` are such files beside the usual ones."""
    if capsules := [edit.path for edit in edits if is_capsule(edit.before or b"")]:
        return f"it edits the capsule {listed(capsules)}"
    tests = [edit.path for edit in edits if edit.path in judges or _changes_the_tests(edit)]
    return f"it edits the tests that judge it: {listed(tests)}" if tests else None


def _changes_the_tests(edit: Edit) -> bool:
    if edit.path.endswith((".toml", ".cfg")):
        before, after = (_PYTEST_SETTINGS.findall(text or b"") for text in (edit.before, edit.after))
        if list(map(bytes.strip, before)) != list(map(bytes.strip, after)):
            return True
    return edit.is_test if edit.before is not None else bool(_STEERS_TESTS.fullmatch(edit.path))


def patch_of(edits: Collection[Edit]) -> bytes:
    """What `git apply` and `patch -p1` take. As bytes, it keeps encodings and line ends."""
    return b"".join(line for edit in edits for line in _patch_lines(edit))


def _patch_lines(edit: Edit) -> Iterator[bytes]:
    path = edit.path.encode()
    yield b"diff --git a/%s b/%s\n" % (path, path)
    # git ends a name that has a space with a tab.
    name = path + b"\t" if b" " in path else path
    old, new = b"a/" + name, b"b/" + name
    if edit.before is None:
        old = b"/dev/null"
        yield b"new file mode 100644\n"
    if edit.after is None:
        new = b"/dev/null"
        yield b"deleted file mode 100644\n"
    before, after = (io.BytesIO(text or b"").readlines() for text in (edit.before, edit.after))
    for line in difflib.diff_bytes(difflib.unified_diff, before, after, old, new):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
