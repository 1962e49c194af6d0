"""Where crashlab keeps files: its data folder, and the folders and buckets that it publishes to."""

from .caching import Caching
from .destination import Destination, open_destination
from .errors import AccessDenied
from .local import data_folder, exclusively, write_atomically

__all__ = [
    "AccessDenied",
    "Caching",
    "Destination",
    "data_folder",
    "exclusively",
    "open_destination",
    "write_atomically",
]
