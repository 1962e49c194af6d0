"""A database, archive or pickle that is not what its name says."""

import re

from crashlab.model import Hypothesis

from .encoding import form_of
from .error import Error

# The error, what was expected, and the suffixes of such files.
_KINDS = (
    (r"^DatabaseError: file is not a database", "an SQLite database", (".db", ".sqlite", ".sqlite3")),
    (r"^BadZip[Ff]ile: File is not a zip", "a ZIP or Office file", (".zip", ".xlsx", ".docx", ".pptx")),
    (r"^EOFError: Ran out of input|^UnpicklingError: invalid load key", "a pickle", (".pkl", ".pickle")),
    (r"^BadGzipFile: Not a gzipped", "a gzip archive", (".gz",)),
)
_SOUND_STARTS = (b"SQLite format", b"PK\3\4", b"\x1f\x8b", b"\x80")


def read(error: Error) -> Hypothesis | None:
    kind = next((each for each in _KINDS if re.search(each[0], f"{error.name}: {error.message}")), None)
    files = error.files if kind else None
    if not (kind and files):
        return None
    _, expected, suffixes = kind
    # A connection is opened far from the first query, so the failing line need not name the file.
    for name in error.loaded or [each for each in files.names if each.endswith(suffixes)]:
        data = files.data(name)
        if data is not None and name.endswith(suffixes) and not data.startswith(_SOUND_STARTS):
            actual, fix = _actual(data)
            return error.answer(
                "data",
                f"{name} is {actual}, and {error.caller} reads it as {expected}",
                "The reader goes by a file's first bytes, and not by its name.",
                fix,
                doubt="" if name in error.loaded else f"Check that {name} is the file that is opened.",
            )
    return None


def _actual(data: bytes) -> tuple[str, str]:
    if not data:
        return "empty", "Delete it, or write it anew. A write that was interrupted leaves such a file."
    if data.startswith(b"version https://git-lfs"):
        return "a Git LFS pointer", "Run `git lfs pull` to get the file."
    if data.lstrip().startswith(b"<"):
        return "a web page", "Download it again, and check the status of that request."
    form = form_of(data)
    return form if form.startswith("a") else "something else", "Put the right file in its place."
