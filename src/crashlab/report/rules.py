"""The catalog itself, for `crashlab rules` and the rule reference."""

import json
import textwrap
from collections.abc import Mapping, Sequence

import msgspec

from crashlab.catalog import AREAS, Catalog, former_slugs
from crashlab.model import Rule, fill, listed

from .escaping import markdown_code, markdown_text, printable

_REFERENCE_HEAD = """# Rules

The causes that crashlab knows, by area. `crashlab rules show SLUG` gives a rule's symptoms and fixes, and
`crashlab rules list WORD` searches them.
`crashlab rules list --format markdown -o docs/rules.md` writes this page."""


def render_rule_list(catalog: Catalog, format: str) -> str:
    if format == "json":
        rules = [_plain(rule, catalog) for rule in catalog.rules]
        return json.dumps({"schema": 1, "rules": rules, "skipped": list(catalog.skipped)}, indent=2) + "\n"
    by_area = {area: [rule for rule in catalog.rules if catalog.area_of(rule) == area] for area in AREAS}
    by_area = {area: rules for area, rules in by_area.items() if rules}
    if not by_area:
        parts = ["No rule matches."]
    elif format == "markdown":
        parts = [_REFERENCE_HEAD, _contents(by_area), *(_table(*each) for each in by_area.items())]
    else:
        parts = [_columns(*each) for each in by_area.items()]
    return printable("\n\n".join([*parts, *(f"Skipped: {reason}" for reason in catalog.skipped)])) + "\n"


def _contents(by_area: Mapping[str, Sequence[Rule]]) -> str:
    rows = (f"| [{area}](#{area}) | {AREAS[area]} | {len(rules)} |" for area, rules in by_area.items())
    return "\n".join(["| Area | Covers | Rules |", "|---|---|---|", *rows])


def _table(area: str, rules: Sequence[Rule]) -> str:
    rows = (f"| `{rule.slug}` | {markdown_text(_title(rule))} |" for rule in rules)
    return "\n".join([f"## {area}", "", "| Rule | Cause |", "|---|---|", *rows])


def _columns(area: str, rules: Sequence[Rule]) -> str:
    width = max(len(rule.slug) for rule in rules)
    rows = (f"  {rule.slug:{width}}  {rule.severity:8}  {_title(rule)}" for rule in rules)
    return "\n".join([f"{area}: {AREAS[area]}", *rows])


def render_rule(rule: Rule, catalog: Catalog, format: str) -> str:
    if format == "json":
        return json.dumps(_plain(rule, catalog), indent=2) + "\n"
    if format == "markdown":
        return _markdown(rule, catalog) + "\n"
    lines = [
        f"{rule.slug}: {_title(rule)}",
        _summary(rule, catalog),
        "",
        textwrap.fill(_explanation(rule), 100),
    ]
    symptoms = [": ".join(filter(None, (symptom.type, symptom.message))) for symptom in rule.symptom]
    for label, items in {"Symptoms": symptoms, **_advice(rule)}.items():
        if items:
            bullets = (
                textwrap.fill(item, 100, initial_indent="  - ", subsequent_indent="    ") for item in items
            )
            lines += ["", label, *bullets]
    if related := _related(rule):
        lines += ["", *(f"{label}: {', '.join(items)}" for label, items in related.items())]
    return printable("\n".join(lines)) + "\n"


def _plain(rule: Rule, catalog: Catalog) -> object:
    return {**msgspec.to_builtins(rule), "area": catalog.area_of(rule)}


def _title(rule: Rule) -> str:
    return " ".join(fill(rule.title, {}).split())


def _summary(rule: Rule, catalog: Catalog) -> str:
    commands = [name for name, tables in (("diagnose", rule.symptom), ("check", rule.check)) if tables]
    guard = f" Guard: {rule.guard}." if rule.guard else ""
    return f"Area {catalog.area_of(rule)}. Severity {rule.severity}. Found by {listed(commands)}.{guard}"


def _explanation(rule: Rule) -> str:
    return fill(" ".join(rule.explanation.split()), {})


def _advice(rule: Rule) -> dict[str, list[str]]:
    confirm = [rule.to_confirm] if rule.to_confirm else []
    texts = {"Fix": rule.fixes, "Does not help": rule.does_not_help, "Confirm": confirm}
    return {label: [fill(text, {}) for text in items] for label, items in texts.items()}


def _related(rule: Rule) -> dict[str, Sequence[str]]:
    related = {
        "Refines": rule.refines,
        "Look-alikes": rule.lookalikes,
        "Formerly": former_slugs(rule.slug),
        "References": rule.references,
    }
    return {label: items for label, items in related.items() if items}


def _markdown(rule: Rule, catalog: Catalog) -> str:
    rows = [f"- {label}: {markdown_text(text)}" for label, items in _advice(rule).items() for text in items]
    rows += [f"- {label}: {', '.join(map(markdown_code, items))}" for label, items in _related(rule).items()]
    title = f"**{markdown_text(_title(rule))}.** {_summary(rule, catalog)}"
    return "\n\n".join([f"### {rule.slug}", title, markdown_text(_explanation(rule)), "\n".join(rows)])
