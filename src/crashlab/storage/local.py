"""Files on this machine that other processes use too."""

import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path


def data_folder() -> Path:
    """CRASHLAB_DATA, or the user's own folder for it. It may not exist yet."""
    shared = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    # Path.expanduser raises for a user without a home, as in many containers, and every diagnosis comes here.
    return Path(os.path.expanduser(os.environ.get("CRASHLAB_DATA") or f"{shared}/crashlab"))  # noqa: PTH111


def write_atomically(path: Path, content: bytes, mode: int = 0o666) -> None:
    """Replace a file so that a reader sees the old content or the new, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def exclusively(lock: Path, patience: float = float("inf")) -> Iterator[None]:
    """Wait until no other thread or process holds this lock. One that dies gives it up."""
    # SQLite's lock is the only one in the standard library that works on every platform.
    import sqlite3

    deadline = time.monotonic() + patience
    lock.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(lock, timeout=1, isolation_level=None)) as holder:
        while not holder.in_transaction:
            try:
                holder.execute("BEGIN EXCLUSIVE")
            except sqlite3.OperationalError as error:
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise OSError(0, str(error), str(lock)) from error
        yield
