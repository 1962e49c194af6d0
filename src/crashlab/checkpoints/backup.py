"""The original rows of a repair, on disk before any of them is changed."""

import hashlib
import os
from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path

import msgspec
from msgspec import Struct

from crashlab.model import InputError
from crashlab.storage import write_atomically

from .packing import UNDECODABLE
from .plan import ThreadPlan
from .store import Store

_FORMAT = "crashlab checkpoint backup"
_VERSION = 1
_SUFFIX = ".backup"
# Empty files beside a backup say how far its repair got, so that the backup itself is never rewritten.
FINISHED, UNDONE = ".finished", ".undone"


class _Header(Struct):
    format: str
    version: int


class Backup(_Header):
    kind: str
    store: str
    plans: tuple[ThreadPlan, ...]


def save_backup(store: Store, plans: Sequence[ThreadPlan], folder: Path) -> Path:
    path = folder / f"{_prefix(store)}-{datetime.now(timezone.utc):%Y%m%dT%H%M%S.%fZ}{_SUFFIX}"
    content = msgspec.msgpack.encode(Backup(_FORMAT, _VERSION, store.kind, store.identity, tuple(plans)))
    new_folders = [parent for parent in path.absolute().parents if not os.path.exists(parent)]  # noqa: PTH110
    try:
        # It holds conversations, so only its owner may read it.
        write_atomically(path, content, mode=0o600)
        for entry in (path, *new_folders):
            _sync_folder(entry.parent)
    except OSError as error:
        raise InputError(
            f"Cannot save the original rows in {folder}: {error.strerror}. Nothing was changed.",
            "Give --backup-dir a folder that you can write to.",
        ) from error
    return path


def load_backup(store: Store, path: Path) -> Backup:
    advice = "Give the file that `repair --apply` named."
    try:
        content = path.read_bytes()
        header = msgspec.msgpack.decode(content, type=_Header)
        backup = msgspec.msgpack.decode(content, type=Backup) if header.version <= _VERSION else None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", advice) from error
    except UNDECODABLE as error:
        raise InputError(f"{path} is not a whole backup of checkpoints.", advice) from error
    if backup is None:
        raise InputError(f"{path} has format {header.version}, from a newer crashlab.", "Upgrade crashlab.")
    if backup.kind != store.kind:
        raise InputError(f"{path} is a backup of {backup.store}, not of {store.name}.", advice)
    return backup


def backups_to_undo(store: Store, folder: Path) -> list[Path]:
    """The last repair that still stands, and the interrupted ones that it completed. Newest first."""
    found = sorted(folder.glob(f"{_prefix(store)}-*{_SUFFIX}"), reverse=True)
    standing = [path for path in found if not path.with_suffix(UNDONE).exists()]
    if not standing:
        raise InputError(
            f"There is no repair of {store.name} to undo in {folder}.",
            "Name the backup after the store, or give the --backup-dir that the repair used.",
        )
    count = 1
    while count < len(standing) and not standing[count].with_suffix(FINISHED).exists():
        count += 1
    return standing[:count]


def _prefix(store: Store) -> str:
    return f"{store.kind}-{hashlib.sha256(store.identity.encode()).hexdigest()[:12]}"


def _sync_folder(folder: Path) -> None:
    if os.name != "nt":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
