"""Environments, pins, indexes and releases. Every diagnosis loads this package, so it imports nothing."""
