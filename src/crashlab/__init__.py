"""A crash doctor for Python LLM agents.

Importing this package loads no third-party module: each name is imported when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from .version import __version__

if TYPE_CHECKING:
    from .api import Report, assert_fixed, check, diagnose
    from .model import InputError
    from .runtime import init, protect

__all__ = ["InputError", "Report", "__version__", "assert_fixed", "check", "diagnose", "init", "protect"]

_HOMES = {
    "InputError": ".model",
    "Report": ".api",
    "assert_fixed": ".api",
    "check": ".api",
    "diagnose": ".api",
    "init": ".runtime",
    "protect": ".runtime",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
