"""Finding the frameworks' folders, and the parts that each has."""

import pkgutil
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

_Kind = TypeVar("_Kind")


@cache
def modules_of(part: str) -> tuple[ModuleType, ...]:
    """The modules of one part of every framework. Plain Python, on which the others build, comes first."""
    folders = [each.name for each in pkgutil.iter_modules([str(Path(__file__).parent)]) if each.ispkg]
    folders.sort(key=lambda folder: folder != "python")
    names = [f"{__package__}.{folder}.{part}" for folder in folders]
    found = []
    for module in map(import_module, filter(find_spec, names)):
        inner = pkgutil.walk_packages(getattr(module, "__path__", []), f"{module.__name__}.")
        found += [module, *(import_module(each.name) for each in inner)]
    return tuple(found)


@cache
def named(part: str, name: str) -> tuple[Any, ...]:
    """What the modules of a part hold under a name."""
    return tuple(dict.fromkeys(vars(module)[name] for module in modules_of(part) if name in vars(module)))


def instances(part: str, kind: type[_Kind]) -> list[_Kind]:
    """The objects of a class that the modules of a part hold."""
    values = (value for module in modules_of(part) for value in vars(module).values())
    return list(dict.fromkeys(value for value in values if isinstance(value, kind)))
