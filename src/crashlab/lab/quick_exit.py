"""Sparing a run the last collection of garbage, which takes a quarter of a short script's time.

It comes after the threads have ended and the `atexit` handlers have run, and Python does not promise it.
"""

from contextlib import suppress
from pathlib import Path

_VARIABLE = "CRASHLAB_QUICK_EXIT"
# Registered first, so it runs last. The variable goes, since a parent may need what its child finalizes.
_HOOK = f"""\
import atexit, gc, os, sys
when = os.environ.pop("{_VARIABLE}", None)
def skip_collection():
    if when == "always" or hasattr(sys, "last_value"):
        gc.freeze()
if when:
    atexit.register(skip_collection)
"""
_LINE = f"import sys; exec({_HOOK!r}, {{}})\n"


def quick_exit(site_packages: Path, *, always: bool) -> dict[str, str]:
    """The variables for a run in this environment. Unless `always`, it takes an uncaught exception."""
    file = site_packages / "crashlab-quick-exit.pth"
    with suppress(OSError):  # Slower without it, and no less right.
        if not file.exists() or file.read_text(encoding="utf-8") != _LINE:
            file.write_text(_LINE, encoding="utf-8")
    return {_VARIABLE: "always" if always else "on-error"}
