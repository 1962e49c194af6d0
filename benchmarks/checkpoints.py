"""`verify` against `saver.list(None)` on the same checkpoints, and its memory as the store's bytes grow.

    python benchmarks/checkpoints.py [--checkpoints 50000] [--postgres postgresql://...]

A real graph writes one conversation through the real saver, and SQL copies it under new thread ids. Each side
runs in a fresh process, and is timed from opening the store, after its imports. Without --postgres, a cluster
is started as for the tests.
"""

import argparse
import json
import logging
import resource
import sqlite3
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack, closing, contextmanager
from importlib import import_module
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

TURNS = 4
TARGET = 5
THREADS_FOR_MEMORY = 20


@contextmanager
def connected(store):
    if store.startswith("postgresql://"):
        import psycopg

        with psycopg.connect(store, autocommit=True) as connection:
            yield connection
    else:
        with closing(sqlite3.connect(store, isolation_level=None)) as connection:
            yield connection


def fill(store, checkpoints, question="Where is my order?"):
    from tests.checkpoints.programs import app

    with app.saver_for(store) as saver:
        graph = app.agent(saver)
        for _ in range(TURNS):
            graph.invoke(app.ask(question), app.thread("0"))
        copies = checkpoints // len(list(saver.list(None))) - 1
    postgres = store.startswith("postgresql://")
    with connected(store) as connection:
        for table in [
            "checkpoints",
            *(["checkpoint_blobs", "checkpoint_writes"] if postgres else ["writes"]),
        ]:
            names = [column[0] for column in connection.execute(f"SELECT * FROM {table} LIMIT 0").description]
            connection.execute(
                f"WITH RECURSIVE copy(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copy WHERE n < {copies})"
                f" INSERT INTO {table} SELECT CAST(n AS TEXT), {', '.join(names[1:])}"
                f" FROM copy CROSS JOIN {table} WHERE thread_id = '0'"
            )
        connection.execute("ANALYZE")


def run_side(side, store):
    """Runs in the child process."""
    if side == "verify":
        from crashlab.api.stores import verify

        if store.startswith("postgresql://"):
            import psycopg  # noqa: F401

        def work():
            assert not [finding for finding in verify(store).findings if "bloated" not in finding.title]
    else:
        from tests.checkpoints.programs import app

        # Imported here so that it is not timed.
        import_module(f"langgraph.checkpoint.{'postgres' if store.startswith('postgresql://') else 'sqlite'}")

        def work():
            with app.saver_for(store) as saver:
                assert sum(1 for _ in saver.list(None))

    wall, cpu = time.perf_counter(), time.process_time()
    work()
    print(json.dumps({"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu, "mb": peak_mb()}))


def peak_mb():
    # On Linux, ru_maxrss starts from the parent's size.
    if (status := Path("/proc/self/status")).exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def measure(side, store):
    command = [sys.executable, __file__, "--side", side, store]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def compare(name, new_store, checkpoints):
    fill(store := new_store(), checkpoints)
    ours, peer = measure("verify", store), measure("list", store)
    ratio = peer["wall"] / ours["wall"]
    print(f"{name}, {checkpoints:,} checkpoints")
    for label, result in (("verify", ours), ("saver.list(None)", peer)):
        print(f"  {label:17} {result['wall']:6.2f} s  {result['cpu']:6.2f} s of CPU  {result['mb']:6.0f} MB")
    print(
        f"  verify is {ratio:.1f}x as fast ({peer['cpu'] / ours['cpu']:.1f}x by CPU); the target is {TARGET}x"
    )
    peaks = []
    for scale in (1, 10):
        fill(store := new_store(), THREADS_FOR_MEMORY * TURNS * 5 * scale, question="x" * 20_000)
        peaks.append(measure("verify", store)["mb"])
    print(
        f"  with 20 kB messages: {peaks[0]:.0f} MB, and {peaks[1]:.0f} MB for ten times the bytes", flush=True
    )
    return ratio >= TARGET and peaks[1] < peaks[0] * 1.25


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--checkpoints", type=int, default=50_000)
    parser.add_argument("--postgres", help="a server on which databases may be created and dropped")
    parser.add_argument("--side", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    if options.side:
        return run_side(*options.side)
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        met = compare("SQLite", lambda: f"{folder}/{uuid.uuid4().hex}.sqlite", options.checkpoints)
        if not (server := options.postgres):
            from tests.with_postgres import running_cluster

            server = stack.enter_context(running_cluster()).new_database()
        admin = stack.enter_context(connected(server))

        def new_database():
            admin.execute(f"CREATE DATABASE {(name := f'benchmark_{uuid.uuid4().hex}')}")
            stack.callback(admin.execute, f"DROP DATABASE {name}")
            return f"{server.rpartition('/')[0]}/{name}"

        met &= compare("PostgreSQL", new_database, options.checkpoints)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
