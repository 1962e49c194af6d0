"""LangChain's run config, which tells the running code which graph task it belongs to."""

from __future__ import annotations

import sys
from contextvars import ContextVar
from typing import Any


def config_variable() -> ContextVar[Any] | None:
    return getattr(sys.modules.get("langchain_core.runnables.config"), "var_child_runnable_config", None)


def current_config() -> Any:
    variable = config_variable()
    return None if variable is None else variable.get(None)


def setting(config: Any, name: str) -> Any:
    return (config.get("configurable") or {}).get(name) if isinstance(config, dict) else None


def task_id_in(config: Any) -> str | None:
    return setting(config, "__pregel_task_id")  # type: ignore[no-any-return]


def current_task_id() -> str | None:
    return task_id_in(current_config())
