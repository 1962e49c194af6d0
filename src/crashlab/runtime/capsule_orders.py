"""What a process that is captured or replayed does before its program starts."""

from __future__ import annotations

import json
import os

from . import session
from .capsules import CHILD_VARIABLE, FOLDER_VARIABLE


def follow() -> None:
    folder = os.environ[FOLDER_VARIABLE]
    try:
        with open(os.path.join(folder, "orders.json"), encoding="utf-8") as file:
            orders = json.load(file)
    except OSError:
        # Only footprints are wanted, or this process was started by one that has outlived its launcher.
        from .capsules import footprints

        footprints.follow(folder)
        return
    first = CHILD_VARIABLE not in os.environ
    os.environ[CHILD_VARIABLE] = "1"
    if "capsule" in orders:
        from .capsules import footprints, playback

        session.stay_local()
        playback.start(folder, orders, first=first)
        footprints.follow(folder)
    else:
        from .capsules import capture

        capture.start_launched(folder, orders["file"], first=first)
    session.start_launched(os.path.join(folder, "events.jsonl"), (), values=False)
