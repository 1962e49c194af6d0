"""Where a web framework calls what a handler has left for after its response."""

LATE_CALLERS = ("starlette/background.py",)
