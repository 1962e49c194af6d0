"""Pydantic AI."""

HOOKS = {"pydantic_ai.toolsets.function": ("tools.hook",), "pydantic_ai.agent": ("watching.hook",)}
RUN_MODULES = ("pydantic_ai.agent",)
