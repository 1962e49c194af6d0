"""The source facts, one module for each family. docs/source-facts.md lists them."""

import pkgutil
from importlib import import_module

from .kind import KINDS, FactKind, Sighting

__all__ = ["KINDS", "FactKind", "Sighting"]

# Importing a family declares its facts.
for _family in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_family.name}")
