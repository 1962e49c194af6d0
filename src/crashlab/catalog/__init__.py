"""The rules, and how they are loaded."""

from .loading import BUILT_IN, Catalog, load_catalog, parse_rule, rule_files

__all__ = ["BUILT_IN", "Catalog", "load_catalog", "parse_rule", "rule_files"]
