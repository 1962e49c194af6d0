"""Plain Python: threads, event loops and ContextVars."""
