"""The one file that a feed carries: the text of each rule.toml, and nothing that can run."""

from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from crashlab.model import InputError, Rule
from crashlab.storage.text import read_text
from crashlab.version import __version__

from ..areas import AREAS
from ..loading import BUILT_IN, NewerRuleError, load_catalog, parse_rule, rule_files
from ..merged import MERGED, RETIRED
from ..validation import UndeclaredFactError

FORMAT_VERSION = 1
TARGET = "rules.json"

_Document = TypeVar("_Document")


class Bundle(Struct, frozen=True):
    version: int
    crashlab: str
    """The release that published it."""
    built_in: dict[str, str]
    """That release's own rules."""
    added: dict[str, str]
    areas: dict[str, str] = {}


class Selection(Struct, frozen=True):
    """What a feed changes in this release's catalog, and one sentence for each rule that it cannot."""

    rules: tuple[Rule, ...] = ()
    skipped: tuple[str, ...] = ()
    areas: dict[str, str] = {}


class _Versioned(Struct):
    version: int


def decode(content: bytes, kind: type[_Document], name: str) -> _Document:
    try:
        if msgspec.json.decode(content, type=_Versioned).version > FORMAT_VERSION:
            raise InputError(f"{name} has a format that needs a newer crashlab.", "Upgrade crashlab.")
        return msgspec.json.decode(content, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{name} is invalid: {error}.", "Publish or update the rules again.") from error


def bundle_of(folders: tuple[Path, ...], *, built_in: bool) -> Bundle:
    """The rules of these folders, checked as a subscriber will check them."""
    areas = load_catalog(BUILT_IN, *folders).areas
    for folder in folders:
        if not _texts(folder):
            raise InputError(f"There is no rule in {folder}.", "Name a folder of <slug>/rule.toml files.")
    added = {slug: text for folder in folders for slug, text in _texts(folder).items()}
    if not (added or built_in):
        raise InputError("There are no rules to publish.", "Name a folder of them with --rules.")
    return Bundle(FORMAT_VERSION, __version__, _texts(BUILT_IN) if built_in else {}, added, areas)


def select(bundle: Bundle) -> Selection:
    """Raises InputError if a rule is invalid."""
    age = _compare_releases(bundle.crashlab, __version__)
    # After an upgrade, an older release's rules would undo corrections and bring back retired rules.
    # Rules that still include one that we have merged are older than ours, whatever their release.
    is_outdated = age < 0 or (age == 0 and not {*MERGED, *RETIRED}.isdisjoint(bundle.built_in))
    offered = bundle.added if is_outdated else bundle.built_in | bundle.added
    built_in = _texts(BUILT_IN)
    rules, skipped = [], []
    for slug, text in sorted(offered.items()):
        ours = built_in.get(slug)
        if text == ours:
            continue
        if ours is not None and age < 0:
            skipped.append(f"The feed's rule {slug} dates from crashlab {bundle.crashlab}: ours is newer.")
            continue
        try:
            rules.append(parse_rule(slug, text))
        except NewerRuleError as error:
            skipped.append(error.reason)
        except InputError as error:
            if age > 0:
                # Its publisher found it valid, so it uses something that this release does not have.
                skipped.append(f"Rule {slug} needs crashlab {bundle.crashlab}, and this is {__version__}.")
            elif isinstance(error.__cause__, UndeclaredFactError):
                # The first release published such rules, and a subscriber cannot mend them.
                skipped.append(f"The feed's rule {slug} was skipped: {error.__cause__}.")
            else:
                raise
    areas = {rule.slug: area for rule in rules if (area := bundle.areas.get(rule.slug, "")) in AREAS}
    return Selection(tuple(rules), tuple(skipped), areas)


def _texts(folder: Path) -> dict[str, str]:
    return {slug: read_text(path) for slug, path in sorted(rule_files(folder).items())}


def _compare_releases(theirs: str, ours: str) -> int:
    if theirs == ours:
        return 0
    from packaging.version import InvalidVersion, Version

    try:
        return (Version(theirs) > Version(ours)) - (Version(theirs) < Version(ours))
    except InvalidVersion as error:
        raise InputError(f"The feed is invalid: {error}.", "Publish the rules again.") from error
