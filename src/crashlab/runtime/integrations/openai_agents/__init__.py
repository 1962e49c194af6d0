"""The OpenAI Agents SDK."""

HOOKS = {"agents": ("tools.hook",)}
RUN_MODULES = ("agents.run", "agents.result")
