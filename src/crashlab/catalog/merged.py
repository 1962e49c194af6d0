"""Released rules that are now part of another or of an engine. Users still have their slugs."""

from collections.abc import Mapping

from msgspec.structs import replace

from crashlab.model import Rule, listed

MERGED = {
    "async-only-tool-in-sync-invoke": "async-node-in-sync-run",
    "decorated-tool-called-as-function": "tool-object-called-as-function",
    "mcp-session-used-after-close": "mcp-tools-used-after-with-block",
}
"""Each former slug, and the rule that took it over.

That rule also names it in `rules_out`, for releases that still have the former and get the new one by feed.
"""

RETIRED: dict[str, tuple[str, ...]] = {
    "base-url-lacks-scheme": ("message.url",),
    "certificate-not-trusted": ("message.certificate",),
    "connection-dropped-before-reply": ("message.dropped",),
    "connection-pool-exhausted": ("message.pool",),
    "error-body-returned-with-status-200": ("origin.model",),
    "https-spoken-to-plain-http-port": ("message.plaintext",),
    "library-trips-over-empty-field-in-reply": ("origin.model",),
    "literal-braces-in-prompt-template": ("message.template",),
    "max-tokens-truncates-structured-output": ("origin.model",),
    "mcp-server-command-not-found": ("message.program",),
    "model-answers-in-prose-instead-of-json": ("origin.model",),
    "model-output-misses-schema": ("origin.model",),
    "model-rejects-parameter": ("message.parameter",),
    "model-request-timed-out": ("message.timeout",),
    "model-slower-than-read-timeout": ("message.slow",),
    "non-ascii-character-in-header": ("message.header",),
    "ollama-server-not-reachable": ("message.connection",),
    "process-out-of-file-descriptors": ("message.descriptors",),
    "provider-blocks-region": ("message.region",),
    "provider-rate-limit": ("message.rate",),
    "provider-server-error": ("message.server",),
    "proxy-refuses-tunnel": ("message.proxy",),
    "request-larger-than-token-rate-limit": ("message.oversized",),
    "response-stream-cut-off": ("message.cut-off",),
    "stream-chunk-without-choices": ("origin.model",),
    "stream-chunk-without-delta": ("origin.model",),
    "stream-iterated-in-wrong-mode": ("message.loop",),
    "streamed-tool-calls-joined-into-one": ("origin.model",),
    "text-holds-lone-surrogate": ("message.surrogate",),
    "think-tags-before-json-output": ("origin.model",),
    "whitespace-in-header-value": ("message.header",),
}
"""Each rule whose cause an engine now works out, and the kinds of story that tell it. Its proofs stay."""


def retired_rule(slug: str) -> Rule | None:
    """What a retired slug stands for: a rule that matches nothing, and points to the engine."""
    if slug not in RETIRED:
        return None
    engines = listed(story.partition(".")[0] for story in RETIRED[slug])
    return Rule(
        slug=slug,
        title=f"Retired in favour of the {engines} engine",
        severity="high",
        dimension="dependencies",
        explanation=f"This cause needs no rule. It is worked out from the crash, as {listed(RETIRED[slug])}.",
        fixes=("Run `crashlab diagnose SOURCE --project DIR`: the finding gives the fix.",),
        advises=RETIRED[slug],
    )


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
