"""LangChain: its tools, and its run config."""

HOOKS = {
    "langchain_core.runnables.config": ("tools.confirm_run_config",),
    "langchain_core.tools.base": ("tools.hook_tools",),
}
