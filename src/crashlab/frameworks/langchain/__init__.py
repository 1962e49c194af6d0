"""LangChain: chat models, runnables and tools."""
