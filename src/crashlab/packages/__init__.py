"""Environments, pins, indexes and releases. The names exported here only read a project's files."""

from .environment import read_environment
from .script_header import script_metadata
from .virtual_environment import find_virtual_environment

__all__ = ["find_virtual_environment", "read_environment", "script_metadata"]
