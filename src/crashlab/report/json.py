"""The JSON report. report.schema.json describes it; keys may be added, never changed."""

import json
from collections.abc import Sequence
from typing import Any

import msgspec

from crashlab.model import Crash, Diagnosis, cleaned

_SCHEMA = 1


def to_document(diagnoses: Sequence[Diagnosis]) -> dict[str, Any]:
    """The report as plain dicts and lists."""
    document = {"schema": _SCHEMA, "diagnoses": [_diagnosis(each) for each in cleaned(list(diagnoses))]}
    plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(document))
    return plain


def render_json(diagnoses: Sequence[Diagnosis]) -> str:
    # Asked to indent, the json module falls back on pure Python.
    return msgspec.json.format(json.dumps(to_document(diagnoses)), indent=2) + "\n"


def _diagnosis(diagnosis: Diagnosis) -> dict[str, Any]:
    return msgspec.structs.asdict(diagnosis) | {"crash": _crash(diagnosis.crash) if diagnosis.crash else None}


def _crash(crash: Crash) -> dict[str, Any]:
    python, packages = crash.environment.python, crash.environment.packages
    return {
        "count": crash.count,
        "fingerprint": crash.fingerprint,
        "python": ".".join(python.value.split(".")[:2]) if python else None,
        "packages": {name: packages[name].value for name in sorted(packages)},
        "inferred_packages": crash.inferred_packages,
        "versions": {"python": python, "packages": packages},
        "exceptions": [
            msgspec.structs.asdict(raised) | {"type": raised.name, "module": raised.type.rpartition(".")[0]}
            for raised in crash.exceptions
        ],
        "stack": crash.stack(),
        "warnings": crash.warnings,
        "graph": crash.graph,
        "capsule": crash.capsule,
    }
