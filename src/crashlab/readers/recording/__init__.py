"""The events of crashlab's own runtime, checked against their schema."""

from .event_files import is_recording

__all__ = ["is_recording"]
