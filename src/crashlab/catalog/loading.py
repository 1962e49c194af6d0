"""Folders of `<slug>/rule.toml` -> Catalog."""

import hashlib
from pathlib import Path
from typing import Any

import msgspec
import tomli

from crashlab.model import InputError, Rule
from crashlab.storage.text import read_text
from crashlab.version import __version__

from .validation import validate

BUILT_IN = Path(__file__).parent / "rules"
_SEE_GUIDE = "docs/writing-rules.md describes the format."


class Catalog(msgspec.Struct, frozen=True):
    """A set of rules. `version` changes whenever one of them does."""

    rules: tuple[Rule, ...] = ()
    version: str = ""
    skipped: tuple[str, ...] = ()
    """One sentence for each rule that needs a newer crashlab."""

    def get(self, slug: str) -> Rule | None:
        return next((rule for rule in self.rules if rule.slug == slug), None)


class NewerRuleError(InputError):
    """A rule whose `requires` excludes this release of crashlab."""


def parse_rule(slug: str, text: str) -> Rule:
    """Decode and validate one rule.toml."""
    rule = _decode(slug, text)
    try:
        validate(rule)
    except ValueError as error:
        raise InputError(f"Rule {slug} is invalid: {error}.", _SEE_GUIDE) from error
    return rule


def rule_files(folder: Path) -> dict[str, Path]:
    """Each rule.toml of a folder, by slug. The built-in ones are sorted into a folder for each area."""
    pattern = "*/*/rule.toml" if folder == BUILT_IN else "*/rule.toml"
    return {path.parent.name: path for path in folder.glob(pattern)}


def load_catalog(*folders: Path) -> Catalog:
    """Load the rules of these folders. A later folder's rule replaces an earlier one of the same slug."""
    rules: dict[str, Rule] = {}
    skipped = []
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"There is no rule folder {folder}.", "Name a folder of <slug>/rule.toml files.")
        for slug, path in rule_files(folder).items():
            try:
                if folder == BUILT_IN:
                    # The tests validate these, so that no user waits for their patterns to compile.
                    rules[slug] = _decode(slug, path.read_text("utf-8"))
                else:
                    rules[slug] = parse_rule(slug, read_text(path))
            except NewerRuleError as error:
                skipped.append(error.reason)
            except OSError as error:
                raise InputError(f"Cannot read {path}: {error}.", "Check its permissions.") from error
    ordered = tuple(rules[slug] for slug in sorted(rules))
    digest = hashlib.sha256(msgspec.json.encode((__version__, ordered))).hexdigest()
    return Catalog(ordered, digest[:16], tuple(sorted(skipped)))


def _decode(slug: str, text: str) -> Rule:
    try:
        table: dict[str, Any] = tomli.loads(text)
        # Before the strict decoding: a newer rule may well have fields that this release does not know.
        _require_release(slug, table.get("requires"))
        return msgspec.convert(table | {"slug": slug}, Rule)
    except NewerRuleError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"Rule {slug} is invalid: {error}.", _SEE_GUIDE) from error


def _require_release(slug: str, requires: object) -> None:
    if isinstance(requires, str):
        from packaging.specifiers import SpecifierSet

        if not SpecifierSet(requires).contains(__version__, prereleases=True):
            raise NewerRuleError(
                f"Rule {slug} needs crashlab {requires}, and this is {__version__}.", "Upgrade crashlab."
            )
