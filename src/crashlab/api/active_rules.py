"""Which rules are in force."""

import os
from pathlib import Path

from crashlab.catalog import BUILT_IN, Catalog, combine, read_rules
from crashlab.catalog.feed import installed_rules
from crashlab.storage import data_folder


def feed_folder() -> Path:
    return data_folder() / "feed"


def active_catalog(*extra_folders: Path) -> Catalog:
    """The built-in rules, the installed feed, CRASHLAB_RULES and these folders. Later ones win."""
    named = os.environ.get("CRASHLAB_RULES", "").split(os.pathsep)
    folders = [*(Path(name).expanduser() for name in named if name.strip()), *extra_folders]
    feed = installed_rules(feed_folder())
    from_feed = Catalog(feed.rules, skipped=feed.skipped, areas=feed.areas)
    return combine(read_rules(BUILT_IN), from_feed, *map(read_rules, folders))
