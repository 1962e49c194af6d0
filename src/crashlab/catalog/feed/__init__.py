"""The signed rule feed.

Reading the installed feed is part of every start. `publishing` and `updating` need tuf, and are imported
only by those who call them.
"""

from .bundle import bundle_of
from .installed import Source, installed_rules, installed_source, uninstall

__all__ = ["Source", "bundle_of", "installed_rules", "installed_source", "uninstall"]
