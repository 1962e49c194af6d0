"""Released rules that are now part of another. Users have their slugs in rules, feeds and settings."""

from collections.abc import Mapping

from msgspec.structs import replace

from crashlab.model import Rule

MERGED = {
    "async-only-tool-in-sync-invoke": "async-node-in-sync-run",
    "decorated-tool-called-as-function": "tool-object-called-as-function",
    "mcp-session-used-after-close": "mcp-tools-used-after-with-block",
}
"""Each former slug, and the rule that took it over.

That rule also names it in `rules_out`, for releases that still have the former and get the new one by feed.
"""


def former_slugs(slug: str) -> list[str]:
    return [former for former, present in MERGED.items() if present == slug]


def with_present_slugs(rule: Rule, rules: Mapping[str, Rule]) -> Rule:
    """The rule, naming others by the slugs that they have among `rules`."""
    former = former_slugs(rule.slug)

    def present(slugs: tuple[str, ...]) -> tuple[str, ...]:
        others = (slug for slug in slugs if slug not in former)
        return tuple(dict.fromkeys(slug if slug in rules else MERGED.get(slug, slug) for slug in others))

    rules_out = present(rule.rules_out)
    if rule.slug in MERGED:
        # A user's rule under a former slug overrides only that part of the merged rule.
        rules_out += (MERGED[rule.slug],)
    return replace(
        rule, refines=present(rule.refines), rules_out=rules_out, lookalikes=present(rule.lookalikes)
    )
