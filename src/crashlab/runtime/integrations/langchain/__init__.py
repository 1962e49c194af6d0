"""LangChain: its tools, its models' replies, and its run config."""

HOOKS = {
    "langchain_core.callbacks.manager": ("watching.hook_callbacks",),
    "langchain_core.runnables.config": ("tools.confirm_run_config",),
    "langchain_core.tools.base": ("tools.hook_tools",),
}
