"""The OpenAI Agents SDK."""

HOOKS = {"agents": ("tools.hook", "watching.hook")}
RUN_MODULES = ("agents.run", "agents.result")
