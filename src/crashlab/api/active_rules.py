"""Which rules are in force."""

import hashlib
import os
from pathlib import Path

import msgspec

from crashlab.catalog import BUILT_IN, Catalog, load_catalog
from crashlab.catalog.feed import installed_rules
from crashlab.storage import data_folder


def feed_folder() -> Path:
    return data_folder() / "feed"


def active_catalog(*extra_folders: Path) -> Catalog:
    """The built-in rules, the installed feed, CRASHLAB_RULES and these folders. Later ones win."""
    named = os.environ.get("CRASHLAB_RULES", "").split(os.pathsep)
    folders = [*(Path(name).expanduser() for name in named if name.strip()), *extra_folders]
    feed = installed_rules(feed_folder())
    if not (feed.rules or feed.skipped):
        return load_catalog(BUILT_IN, *folders)
    built_in, team = load_catalog(BUILT_IN), load_catalog(*folders)
    rules = {rule.slug: rule for rule in (*built_in.rules, *feed.rules, *team.rules)}
    digest = hashlib.sha256(msgspec.json.encode((built_in.version, feed, team.version))).hexdigest()
    skipped = sorted({*built_in.skipped, *feed.skipped, *team.skipped})
    return Catalog(tuple(rules[slug] for slug in sorted(rules)), digest[:16], tuple(skipped))
