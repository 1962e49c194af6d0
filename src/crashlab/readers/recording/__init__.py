"""The events of crashlab's own runtime -> crashes, with the facts that the recording shows."""

from .event import read_recording
from .event_files import RecordedProgram, is_recording, read_program, read_recordings

__all__ = ["RecordedProgram", "is_recording", "read_program", "read_recording", "read_recordings"]
