"""Publishing rules as a signed feed, and subscribing to one."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from crashlab.catalog.feed import Source, bundle_of, installed_rules, installed_source, uninstall
from crashlab.model import InputError
from crashlab.storage.text import read_text

from .active_rules import feed_folder

if TYPE_CHECKING:
    from crashlab.catalog.feed.publishing import Publication

DEFAULT_DAYS = 30


class RulesUpdate(Struct, frozen=True):
    """The slugs of the rules that are new or different, and of those that the feed no longer supplies."""

    updated: tuple[str, ...]
    removed: tuple[str, ...]
    skipped: tuple[str, ...]

    @property
    def changed(self) -> bool:
        return bool(self.updated or self.removed)


def feed_source(url: str | None = None, root: Path | None = None) -> Source | None:
    """The feed to follow, if any: these, else CRASHLAB_FEED_URL and _ROOT, else the last good update's."""
    url = url or os.environ.get("CRASHLAB_FEED_URL", "").strip()
    pinned = root or os.environ.get("CRASHLAB_FEED_ROOT", "").strip()
    last = None if url and pinned else installed_source(feed_folder())
    if url and "://" not in url:
        url = str(Path(url).expanduser().resolve())
    url = url or (last.url if last else "")
    if not url:
        return None
    if pinned:
        return Source(url, _read_root(Path(pinned).expanduser()))
    if last:
        return Source(url, last.root)
    raise InputError(
        "No root is pinned for the feed.",
        "Get its N.root.json from the publisher, and name it with --root or CRASHLAB_FEED_ROOT.",
    )


def update_rules(url: str | None = None, root: Path | None = None) -> RulesUpdate:
    """Install the feed of `feed_source`. A bad one raises InputError, and the last good rules stay."""
    source = feed_source(url, root)
    if source is None:
        raise InputError(
            "No rule feed is configured.",
            "Give --url and --root, or set CRASHLAB_FEED_URL and CRASHLAB_FEED_ROOT.",
        )
    with _needing_tuf():
        from crashlab.catalog.feed.updating import update

    before = {rule.slug: rule for rule in installed_rules(feed_folder()).rules}
    update(feed_folder(), source)
    after = installed_rules(feed_folder())
    updated = tuple(rule.slug for rule in after.rules if before.pop(rule.slug, None) != rule)
    return RulesUpdate(updated, tuple(before), after.skipped)


def forget_feed() -> None:
    """Remove the installed feed, and with it the URL and root that it came by."""
    try:
        uninstall(feed_folder())
    except OSError as error:
        raise InputError(f"Cannot remove the feed: {error}.", "Check CRASHLAB_DATA.") from error


def publish_rules(
    destination: str,
    keys: Path,
    folders: Sequence[Path] = (),
    *,
    built_in: bool = True,
    days: float = DEFAULT_DAYS,
    rotate: Sequence[str] = (),
) -> "Publication":
    """Sign and publish rules to a folder or bucket. Keys are made if their folder has none."""
    with _needing_tuf():
        from crashlab.catalog.feed.publishing import Publisher

    bundle = bundle_of(tuple(folders), built_in=built_in)
    return Publisher(destination, keys).publish(bundle, days=days, rotate=rotate)


def resign_feed(destination: str, keys: Path, *, days: float = DEFAULT_DAYS) -> "Publication":
    """Extend the life of a published feed without changing its rules."""
    with _needing_tuf():
        from crashlab.catalog.feed.publishing import Publisher

    return Publisher(destination, keys).resign(days=days)


def _read_root(path: Path) -> str:
    try:
        return read_text(path)
    except OSError as error:
        raise InputError(
            f"Cannot read the root {path}: {error}.", "Name the N.root.json that the publisher gave you."
        ) from error


@contextmanager
def _needing_tuf() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"Rule feeds need the {error.name} package.", "Install crashlab with its `server` extra."
        ) from error
