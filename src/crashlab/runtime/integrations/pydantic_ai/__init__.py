"""Pydantic AI."""

HOOKS = {"pydantic_ai.toolsets.function": ("tools.hook",)}
RUN_MODULES = ("pydantic_ai.agent",)
