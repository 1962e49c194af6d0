"""LangChain's thread pools run their work in a copy of the caller's context."""

CONTEXT_SENDERS = CONTEXT_RECEIVERS = ("langchain_core/runnables/config.py",)
