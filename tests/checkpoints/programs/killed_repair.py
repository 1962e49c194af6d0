"""For each number N on standard input, repair the store in a child that gets SIGKILL at its Nth effect."""

import os
import signal
import sys

import psycopg  # noqa: F401  (imported once, not in every child)

from crashlab.api.stores import repair

# Whatever reaches the disk or the database happens within, or just after, one of these calls.
EFFECTS = {"write_atomically", "_sync_folder", "replace", "fsync", "transaction", "_mark"}


def repair_until(point):
    seen = 0

    def count(frame, event, argument):
        nonlocal seen
        if frame.f_code.co_name in EFFECTS and "crashlab" in frame.f_code.co_filename:
            seen += event in ("call", "return") or getattr(argument, "__name__", "") in EFFECTS
            if seen == point:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(count)
    repair(sys.argv[1], apply=True, consents=["roll-back"])


for line in sys.stdin:
    if not (child := os.fork()):
        repair_until(int(line))
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
