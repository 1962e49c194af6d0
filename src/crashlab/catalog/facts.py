"""Every fact that a rule can ask for."""

from collections.abc import Mapping
from functools import cache

from crashlab.frameworks.discovery import instances
from crashlab.model import FactType
from crashlab.packages import facts as of_packages


@cache
def declared_facts() -> Mapping[str, FactType]:
    """By name. This loads no interpreter."""
    found = instances("facts", FactType)
    found += [each for each in vars(of_packages).values() if isinstance(each, FactType)]
    return {fact.name: fact for fact in found}
