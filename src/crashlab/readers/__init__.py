"""From whatever form a crash arrives in to a `Crash`."""

from .assembly import assemble
from .fingerprint import fingerprint, normalise_message
from .forking import shared_out, usable_cores
from .grouping import rank
from .live_exception import read_exception
from .reading import read_stream, read_text, read_versions
from .tree import ExceptionTree

__all__ = [
    "ExceptionTree",
    "assemble",
    "fingerprint",
    "normalise_message",
    "rank",
    "read_exception",
    "read_stream",
    "read_text",
    "read_versions",
    "shared_out",
    "usable_cores",
]
