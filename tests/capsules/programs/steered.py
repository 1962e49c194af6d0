"""Its error repeats everything that came from outside."""

import multiprocessing
import os
import random
import subprocess
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor, as_completed
from datetime import date, datetime

from asking import ask


def outside():
    yield sys.argv[1:2], input(), sys.stdin.read(), os.environ["TONE"], os.environ.get("FROM_FILE", "file")
    yield time.time(), time.monotonic_ns(), str(datetime.now()), str(date.today())
    yield random.random(), random.sample(range(1000), 3), random.gauss(0, 1), str(uuid.uuid4())
    yield list({"a", "b", "c", "d", "e", "f"})
    yield ask("with a key of its own", key="hard-coded-7c1f09ab")
    with ThreadPoolExecutor() as pool:
        racing = [pool.submit(ask, f"racer {wait}", wait) for wait in (0.8, 0.4, 0)]
        yield [each.result() for each in as_completed(racing)]
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        yield pool.map(ask, ["from a worker"])
    code = "import asking; print(asking.ask('from a child'))"
    yield subprocess.check_output([sys.executable, "-c", code], text=True)
    try:
        ask("too slow", wait=2, timeout=0.2)
    except Exception as error:
        yield repr(error)
    # No capsule holds this id, and the reply must repeat today's.
    ticket = os.urandom(16).hex() + "a1"
    assert ask(f"ticket {ticket}") == f"ticket {ticket}"


if __name__ == "__main__":
    raise ValueError(list(outside()))
