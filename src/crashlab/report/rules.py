"""The catalog itself, for `crashlab rules` and the rule reference."""

import json
import textwrap
from collections.abc import Sequence

import msgspec

from crashlab.model import Rule, fill

from .escaping import markdown_code, markdown_text, printable
from .phrases import DIMENSION_NAMES

_REFERENCE_HEAD = """# Rules

Generated from the catalog by `crashlab rules list --format markdown -o docs/rules.md`.
In a report, each text names the crash's own nodes, keys and releases."""


def render_rule_list(rules: Sequence[Rule], skipped: Sequence[str], format: str) -> str:
    if format == "json":
        listed = {"schema": 1, "rules": [_plain(rule) for rule in rules], "skipped": list(skipped)}
        return json.dumps(listed, indent=2) + "\n"
    parts = [_REFERENCE_HEAD] if format == "markdown" else []
    for dimension, name in DIMENSION_NAMES.items():
        members = [rule for rule in rules if rule.dimension == dimension]
        if members and format == "markdown":
            parts += [f"## {name}", *(_markdown(rule) for rule in members)]
        elif members:
            width = max(len(rule.slug) for rule in rules)
            rows = (f"  {rule.slug:{width}}  {rule.severity:8}  {fill(rule.title, {})}" for rule in members)
            parts.append("\n".join([name, *rows]))
    return printable("\n\n".join([*parts, *(f"Skipped: {reason}" for reason in skipped)])) + "\n"


def render_rule(rule: Rule, format: str) -> str:
    if format == "json":
        return json.dumps(_plain(rule), indent=2) + "\n"
    if format == "markdown":
        return _markdown(rule) + "\n"
    lines = [
        f"{rule.slug}: {fill(rule.title, {})}",
        _summary(rule),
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


def _plain(rule: Rule) -> object:
    return msgspec.to_builtins(rule)


def _summary(rule: Rule) -> str:
    commands = ["diagnose"] * bool(rule.symptom) + ["check"] * bool(rule.check)
    guard = f" Guard: {rule.guard}." if rule.guard else ""
    return f"Severity {rule.severity}. Found by {' and '.join(commands)}.{guard}"


def _explanation(rule: Rule) -> str:
    return fill(" ".join(rule.explanation.split()), {})


def _advice(rule: Rule) -> dict[str, list[str]]:
    confirm = [rule.to_confirm] if rule.to_confirm else []
    texts = {"Fix": rule.fixes, "Does not help": rule.does_not_help, "Confirm": confirm}
    return {label: [fill(text, {}) for text in items] for label, items in texts.items()}


def _related(rule: Rule) -> dict[str, Sequence[str]]:
    related = {"Refines": rule.refines, "Look-alikes": rule.lookalikes, "References": rule.references}
    return {label: items for label, items in related.items() if items}


def _markdown(rule: Rule) -> str:
    rows = [f"- {label}: {markdown_text(text)}" for label, items in _advice(rule).items() for text in items]
    rows += [f"- {label}: {', '.join(map(markdown_code, items))}" for label, items in _related(rule).items()]
    title = f"**{markdown_text(fill(rule.title, {}))}.** {_summary(rule)}"
    return "\n\n".join([f"### {rule.slug}", title, markdown_text(_explanation(rule)), "\n".join(rows)])
