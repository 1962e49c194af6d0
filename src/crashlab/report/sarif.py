"""A check as SARIF 2.1.0, for code scanning and editors."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import quote

from crashlab.model import Diagnosis, Finding, Location, Severity
from crashlab.version import __version__

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS: dict[Severity, str] = {"critical": "error", "high": "error", "medium": "warning", "low": "note"}
# GitHub shows no result without a file, so one about releases points at where they are declared.
_DECLARATIONS = ("uv.lock", "poetry.lock", "pylock.toml", "requirements.txt", "pyproject.toml")


def render_sarif(diagnosis: Diagnosis, folder: Path) -> str:
    """`folder` is what the findings' paths are relative to. The result's are relative to its repository."""
    folder = folder.resolve()
    above = (folder, *folder.parents)
    root = next((each for each in above if (each / ".git").exists()), None)
    root = root or (Path.cwd() if Path.cwd() in above else folder)
    declared = (each / name for each in above[: above.index(root) + 1] for name in _DECLARATIONS)
    fallback = next((Location(str(file)) for file in declared if file.is_file()), None)

    def place(location: Location) -> dict[str, Any]:
        file = (folder / location.file).resolve()
        artifact = {"uri": file.as_uri()}
        if file.is_relative_to(root):
            artifact = {
                "uri": quote(file.relative_to(root).as_posix(), errors="replace"),
                "uriBaseId": "%SRCROOT%",
            }
        return {
            "physicalLocation": {"artifactLocation": artifact, "region": {"startLine": location.line or 1}}
        }

    rules = {_rule_id(finding): finding for finding in reversed(diagnosis.findings)}
    ids = sorted(rules)
    results = [
        {
            "ruleId": _rule_id(finding),
            "ruleIndex": ids.index(_rule_id(finding)),
            "level": _LEVELS[finding.severity],
            "message": {"text": _message(finding)},
            "locations": [place(location) for location in [finding.location or fallback] if location],
            "properties": {"severity": finding.severity, "certainty": finding.certainty},
        }
        for finding in diagnosis.findings
    ]
    skipped = [
        {"level": "note", "message": {"text": _plain(f"Not checked: {text}")}}
        for text in diagnosis.not_checked
    ]
    run = {
        "tool": {
            "driver": {
                "name": "crashlab",
                "version": __version__,
                "rules": [_rule(rules[each]) for each in ids],
            }
        },
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": skipped}],
        "originalUriBaseIds": {"%SRCROOT%": {"uri": root.as_uri().rstrip("/") + "/"}},
        "results": results,
        "properties": {
            "health": {"score": diagnosis.health.score, "dimensions": diagnosis.health.dimensions}
        },
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule_id(finding: Finding) -> str:
    return finding.rule or "crashlab"


def _rule(finding: Finding) -> dict[str, Any]:
    rule = {
        "id": _rule_id(finding),
        "shortDescription": {"text": _rule_id(finding).replace("-", " ").capitalize()},
        "fullDescription": {"text": finding.explanation},
        "help": {"text": "\n".join([finding.explanation, *(f"Fix: {fix.text}" for fix in finding.fixes)])},
        "defaultConfiguration": {"level": _LEVELS[finding.severity]},
        "properties": {"tags": [finding.dimension] if finding.dimension else []},
    }
    return rule | ({"helpUri": finding.references[0]} if finding.references else {})


def _message(finding: Finding) -> str:
    sentences = [
        finding.title,
        *(each.text for each in finding.evidence),
        *(f"Fix: {fix.text}" for fix in finding.fixes[:1]),
    ]
    return _plain(" ".join(sentence.rstrip(".") + "." for sentence in sentences))


def _plain(text: str) -> str:
    """In a SARIF message, square brackets make a link and braces a placeholder."""
    return text.replace("[", "\\[").replace("]", "\\]").replace("{", "{{").replace("}", "}}")
