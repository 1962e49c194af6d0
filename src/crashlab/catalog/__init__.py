"""The rules, and how they are loaded and found."""

from .areas import AREAS
from .loading import BUILT_IN, Catalog, combine, load_catalog, parse_rule, read_rules, rule_files
from .merged import former_slugs
from .search import search_rules

__all__ = [
    "AREAS",
    "BUILT_IN",
    "Catalog",
    "combine",
    "former_slugs",
    "load_catalog",
    "parse_rule",
    "read_rules",
    "rule_files",
    "search_rules",
]
