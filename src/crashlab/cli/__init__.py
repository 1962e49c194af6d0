"""The command line. Private: the commands and their flags are the interface."""

from .root import main

__all__ = ["main"]
