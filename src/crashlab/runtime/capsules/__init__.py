"""Recording all that a run gets from outside, and giving it to the same program again.

`capture` fills tapes and writes capsules, and `playback` answers from one. A launcher turns either on for
any command, and for each Python that it starts, through `launch_variables`. docs/capsules.md has the format.
"""

from __future__ import annotations

import os
from collections.abc import Mapping

VERSION = 1
FOLDER_VARIABLE = "CRASHLAB_CAPSULE_FOLDER"
"""Where a launcher and its processes meet: `orders.json` from the launcher, and the rest from them."""
CHILD_VARIABLE = "CRASHLAB_CAPSULE_CHILD"
ENTRY = os.path.join(os.path.dirname(os.path.abspath(__file__)), "entry")
STAND_IN = "crashlab-redacted"
"""What a replayed program gets for each secret. Unlike redaction's mark, it is valid in a URL."""
NO_REPLY_STATUS = 3


def launch_variables(folder: str, variables: Mapping[str, str]) -> dict[str, str]:
    """With these, every Python follows the orders in the folder from its start."""
    path = os.pathsep.join(filter(None, [ENTRY, variables.get("PYTHONPATH")]))
    others = {name: value for name, value in variables.items() if name != CHILD_VARIABLE}
    return {**others, "PYTHONPATH": path, FOLDER_VARIABLE: folder}
