"""The names that the app's source spells out. Any other key may be someone's data, however it looks."""

from __future__ import annotations

import os
import re
import sys
from functools import lru_cache
from types import ModuleType

from ..events import VARIABLES_AT_START
from ..stacks import is_users

COMMON_NAMES = frozenset(
    {
        *("error", "errors", "message", "detail", "code", "status", "type", "id", "name", "data", "result"),
        *("results", "items", "content", "text", "choices", "ok", "success", "properties"),
    }
)
_MOST_FILES = 500
_LONGEST_FILE = 500_000
_NAME = re.compile(r"""["']([A-Za-z_][\w-]{0,39})["']|^[ \t]+([a-z_]\w{0,39}): *[A-Za-z]""", re.MULTILINE)
_VARIABLE = re.compile(r"""\b(?:getenv\(|environ\.get\(|environ\[)\s*["'](\w{1,80})["']""")


def names_in(source: str) -> frozenset[str]:
    """The words that stand alone in quotes, and the fields of classes."""
    return frozenset(quoted or field for quoted, field in _NAME.findall(source))


def of_the_app(files: list[str]) -> tuple[frozenset[str], dict[str, str]]:
    """The names in these files and in the app's modules, and the state of the variables that they read."""
    modules = (module for module in list(sys.modules.values()) if type(module) is ModuleType)
    loaded = (file for module in modules if type(file := vars(module).get("__file__")) is str)
    own = [file for file in dict.fromkeys([*files, *loaded]) if file.endswith(".py") and is_users(file)]
    read = [_read(file) for file in own[:_MOST_FILES]]
    variables = sorted({variable for _, variables in read for variable in variables})
    return COMMON_NAMES.union(*(names for names, _ in read)), {name: _state(name) for name in variables[:200]}


@lru_cache(maxsize=_MOST_FILES)
def _read(file: str) -> tuple[frozenset[str], list[str]]:
    try:
        with open(file, encoding="utf-8", errors="replace") as opened:
            source = opened.read(_LONGEST_FILE)
    except OSError:
        source = ""
    return names_in(source), _VARIABLE.findall(source)


def _state(variable: str) -> str:
    if variable not in os.environ and variable not in VARIABLES_AT_START:
        return "unset"
    # The app may have read it before it loaded a file of settings.
    return "set" if variable in VARIABLES_AT_START and "dotenv" not in sys.modules else "set by then"
