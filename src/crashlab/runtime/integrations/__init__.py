"""Which module's import sets off which hook. The code of a hook loads only then."""

from __future__ import annotations

from importlib import import_module
from types import ModuleType

from .. import handoffs
from ..events import Event, witnesses
from ..patching import when_imported
from ..stacks import Failure

# LangGraph made its inner modules private in 0.6, so most are listed under two names.
_HOOKS = (
    ("langgraph.pregel._loop", "integrations.langgraph.steps", "hook_loop"),
    ("langgraph.pregel.loop", "integrations.langgraph.steps", "hook_loop"),
    ("langgraph.pregel._loop", "integrations.langgraph.saves", "hook_executors"),
    ("langgraph.pregel.loop", "integrations.langgraph.saves", "hook_executors"),
    ("langgraph.pregel._write", "integrations.langgraph.steps", "hook_writes"),
    ("langgraph.pregel.write", "integrations.langgraph.steps", "hook_writes"),
    ("langgraph.errors", "integrations.langgraph.steps", "hook_interrupts"),
    ("langgraph.pregel", "integrations.langgraph.async_config", "hook"),
    ("langgraph.pregel", "integrations.langgraph.saves", "confirm_hooked"),
    ("langgraph.checkpoint.serde.jsonplus", "integrations.langgraph.serializer", "hook"),
    ("langchain_core.runnables.config", "integrations.langchain", "confirm_run_config"),
    ("langchain_core.tools.base", "integrations.langchain", "hook_tools"),
    ("agents", "integrations.openai_agents", "hook"),
    ("pydantic_ai.toolsets.function", "integrations.pydantic_ai", "hook"),
    ("openai._base_client", "integrations.providers", "hook"),
    ("anthropic._base_client", "integrations.providers", "hook"),
)
_WITNESSES = ("context_variables", "model_requests", "tool_calls")


def install() -> None:
    when_imported("threading", handoffs.hook_threads)
    when_imported("concurrent.futures.thread", handoffs.hook_pools)
    when_imported("asyncio.base_events", lambda module: handoffs.hook_tasks(module.BaseEventLoop))
    when_imported("uvloop", lambda module: handoffs.hook_tasks(module.Loop))
    for trigger, home, name in _HOOKS:

        def hook(module: ModuleType, home: str = home, name: str = name) -> None:
            getattr(_load(home), name)(module)

        when_imported(trigger, hook)
    for home in _WITNESSES:

        def testify(failure: Failure, home: str = home) -> Event:
            return _load(home).testify(failure)  # type: ignore[no-any-return]

        witnesses.append(testify)


def _load(home: str) -> ModuleType:
    return import_module(f"..{home}", __name__)
