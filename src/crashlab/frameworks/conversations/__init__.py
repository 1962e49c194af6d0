"""The history of messages that a model is sent, whichever framework keeps it."""
