"""Reading the groups of the monitor that CRASHLAB_URL names."""

import os
from typing import Any
from urllib.parse import urlencode

import msgspec

from crashlab.model import Diagnosis, InputError

from .publishing import ask_monitor

_PAGE_SIZE = 20


def monitor_groups(**filters: str | None) -> tuple[list[dict[str, Any]], bool]:
    """The newest groups that pass the API's filters, and whether there are more."""
    query = {name: value for name, value in filters.items() if value}
    page = _get(f"groups?{urlencode({**query, 'limit': _PAGE_SIZE})}")
    return page["groups"], page["next"] is not None


def monitor_group(number: int) -> tuple[dict[str, Any], list[Diagnosis]]:
    """A group as the API describes it, and its diagnosis if it has one yet."""
    group = _get(f"groups/{number}")
    return group, [_diagnosis(each) for each in (group["report"] or {}).get("diagnoses", ())]


def _diagnosis(reported: dict[str, Any]) -> Diagnosis:
    crash = reported["crash"] and {**reported["crash"], "environment": reported["crash"]["versions"]}
    return msgspec.convert({**reported, "crash": crash}, Diagnosis)


def _get(path: str) -> Any:
    monitor = os.environ.get("CRASHLAB_URL", "").strip().rstrip("/")
    try:
        return msgspec.json.decode(ask_monitor("GET", f"{monitor}/api/v1/{path}"))
    except msgspec.DecodeError as error:
        raise InputError("The reply is not the monitor's.", "Check CRASHLAB_URL.") from error
