"""What a project's files tell us, without running any of them."""

from .environment import read_environment
from .script_header import script_metadata
from .virtual_environment import find_virtual_environment

__all__ = ["find_virtual_environment", "read_environment", "script_metadata"]
