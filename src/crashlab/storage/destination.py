"""A place to publish static files to."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from crashlab.model import InputError, cleaned

from .caching import Caching
from .local import write_atomically


class Destination(Protocol):
    """Names are relative, with forward slashes. Every failure is an InputError."""

    def names(self) -> set[str]: ...

    def read(self, name: str) -> bytes | None:
        """None if there is no such file."""

    def write(self, name: str, content: bytes, caching: Caching) -> None: ...

    def delete(self, name: str) -> None: ...


def open_destination(address: str) -> Destination:
    """A folder, or `s3://BUCKET/PREFIX`."""
    if address.startswith("s3://"):
        try:
            from .bucket import Bucket
        except ImportError as error:
            raise InputError(
                "Buckets need the obstore package.", "Install crashlab with its `s3` extra."
            ) from error
        return Bucket(address)
    if "://" in address or not address:
        raise InputError(f"Cannot publish to '{cleaned(address)}'.", "Give a folder, or s3://BUCKET/PREFIX.")
    return _Folder(Path(address).expanduser())


class _Folder:
    def __init__(self, root: Path) -> None:
        self._root = root

    def names(self) -> set[str]:
        with self._explained():
            return {path.relative_to(self._root).as_posix() for path in self._root.rglob("*")}

    def read(self, name: str) -> bytes | None:
        with self._explained():
            try:
                return (self._root / name).read_bytes()
            except FileNotFoundError:
                return None

    def write(self, name: str, content: bytes, caching: Caching) -> None:
        with self._explained():
            write_atomically(self._root / name, content)

    def delete(self, name: str) -> None:
        with self._explained():
            (self._root / name).unlink(missing_ok=True)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"Cannot use the folder {self._root}: {error.strerror}.",
                "Give a folder that you can read and write.",
            ) from error
