"""The monitor's speed: events a second beside Bugsink, the groups page at scale, and the delay of alerts.

    python benchmarks/monitor.py [--only ingest|page|alerts] [--events N]

Everything runs on loopback, on SQLite, in a temporary folder. Needs the `test` dependency group. Bugsink is
installed into a cached environment of its own, with its phone-home turned off. Exits 1 if a target
is missed.
"""

import argparse
import gzip
import http.client
import os
import random
import re
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from functools import cache
from pathlib import Path

import psutil
import sqlalchemy as sa

sys.path.insert(0, str(Path(__file__).parent.parent))

from crashlab.monitor.store import schema
from crashlab.monitor.store.database import Database
from tests.monitor.harness import Mailbox, Server, Webhook, example_app, free_port, until
from tests.support import environment

BUGSINK = "bugsink==2.6.2"
BUGS = ("search", "book", "refund", "quote", "notify")
FOREIGN_SETTINGS = ("CRASHLAB_", "SENTRY_", "LANGSMITH_", "LANGCHAIN_")
SENDERS = 8
WARM_UP = 20
GROUPS, EVENTS_IN_GROUP = 10_000, 100
LEAST_SPEED_UP = 10
MOST_PAGE_MILLISECONDS = 200
MOST_ALERT_SECONDS = 5


AGENT = """
import sys, uuid
import sentry_sdk
from langgraph.graph import START, MessagesState, StateGraph

class Keep(sentry_sdk.transport.Transport):
    def capture_envelope(self, envelope):
        if envelope.get_event():
            print(envelope.serialize().hex())

def backend(state):
    raise RuntimeError(f"The {state['messages'][0].content} service rejected order {uuid.uuid4()}")

sentry_sdk.init("http://key@127.0.0.1/1", transport=Keep, auto_enabling_integrations=False)
graph = StateGraph(MessagesState).add_node(backend).add_edge(START, "backend").compile()
for bug in sys.argv[1:]:
    try:
        graph.invoke({"messages": [bug, *["Please help. " * 34] * 8]})
    except RuntimeError:
        sentry_sdk.capture_exception()
"""


@cache
def real_envelopes():
    """What sentry-sdk sends when a node of a LangGraph graph raises: one envelope for each bug."""
    # sentry-sdk 3 trims no local variables, and its events can be too large for Bugsink.
    python = environment("3.12", "sentry-sdk<3", "langgraph")
    with tempfile.TemporaryDirectory() as folder:
        (script := Path(folder, "agent.py")).write_text(AGENT)
        printed = subprocess.run(
            [python, script, *BUGS], stdout=subprocess.PIPE, text=True, check=True
        ).stdout
    return [bytes.fromhex(line) for line in printed.split()]


def replays(envelopes, count):
    """Copies with their own event, task and order ids, compressed as the SDK does it."""
    for index in range(count):
        body = envelopes[index % len(envelopes)]
        body = body.replace(re.search(rb'"event_id":"(\w+)"', body)[1], uuid.uuid4().hex.encode())
        for old in set(re.findall(rb"(?:order |and id ')([0-9a-f-]{36})", body)):
            body = body.replace(old, str(uuid.uuid4()).encode())
        yield gzip.compress(body, 1)


def send(port, project_id, key, bodies):
    headers = {"X-Sentry-Auth": f"Sentry sentry_key={key}, sentry_version=7", "Content-Encoding": "gzip"}

    def sender(share):
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
            for body in share:
                connection.request("POST", f"/api/{project_id}/envelope/", body, headers)
                reply = connection.getresponse()
                text = reply.read()
                assert reply.status == 200, (reply.status, text)

    with ThreadPoolExecutor(SENDERS) as pool:
        list(pool.map(sender, (bodies[start::SENDERS] for start in range(SENDERS))))


def measure(name, pids, post, digested, bodies):
    """Time from the first request until every event is digested, after a warm-up."""
    before = digested()
    post(bodies[:WARM_UP])
    until(lambda: digested() == before + WARM_UP, 300)
    processes = [each for pid in pids for each in (psutil.Process(pid), *psutil.Process(pid).children(True))]
    peak, done = 0, threading.Event()

    def watch_memory():
        nonlocal peak
        while True:
            peak = max(peak, sum(each.memory_full_info().pss for each in processes))
            if done.wait(0.25):
                return

    def cpu():
        return sum(sum(each.cpu_times()[:2]) for each in processes)

    watcher = threading.Thread(target=watch_memory)
    watcher.start()
    started, used, count = time.monotonic(), cpu(), len(bodies) - WARM_UP
    try:
        post(bodies[WARM_UP:])
        until(lambda: digested() == before + len(bodies), 900)
    finally:
        done.set()
    rate, cost = count / (time.monotonic() - started), (cpu() - used) / count
    watcher.join()
    print(
        f"{name:<22}{count:>7,} events {rate:>7.1f} /s {cost * 1000:>6.1f} ms CPU each {peak / 1e6:>5.0f} MB"
    )
    return rate, peak


def run_bugsink(folder, bodies):
    """Its single-server set-up with the least memory: one web worker and the snappea queue."""
    tools, port = environment("3.12", BUGSINK).parent, free_port()
    options = {"cwd": folder, "env": os.environ | {"PYTHONPATH": str(folder)}}
    options["env"]["DJANGO_SETTINGS_MODULE"] = "bugsink_conf"

    def run(*command):
        done = subprocess.run([tools / command[0], *command[1:]], capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    run("bugsink-create-conf", "--template=singleserver", "--host=127.0.0.1", f"--base-dir={folder}")
    limits = [
        f"MAX_EVENTS_PER_{scope}{span}" for scope in ("", "PROJECT_PER_") for span in ("5_MINUTES", "HOUR")
    ]
    with (folder / "bugsink_conf.py").open("a") as settings:
        changes = {"PHONEHOME": False} | dict.fromkeys(limits, 10**9)
        settings.write(f"\nBUGSINK.update({changes})\nUSE_X_REAL_IP = False\n")
    run("bugsink-manage", "migrate")
    run("bugsink-manage", "migrate", "snappea", "--database=snappea")
    create = (
        "from projects.models import Project; p = Project.objects.create(name='a');"
        "print(p.id, p.sentry_key.hex)"
    )
    project_id, key = run("bugsink-manage", "shell", "-c", create).split()[-2:]

    def digested():
        with closing(sqlite3.connect(folder / "db.sqlite3", timeout=60)) as database:
            return database.execute("SELECT digested_event_count FROM projects_project").fetchone()[0]

    def listening():
        with suppress(OSError), closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            return connection.connect() is None

    web = [tools / "gunicorn", f"--bind=127.0.0.1:{port}", "--workers=1", "bugsink.wsgi"]
    with ExitStack() as stack:
        log, pids = stack.enter_context((folder / "log").open("w")), []
        for command in (web, [tools / "bugsink-runsnappea"]):
            process = stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log, **options))
            stack.callback(process.terminate)
            pids.append(process.pid)
        until(listening)
        return measure(BUGSINK, pids, lambda some: send(port, project_id, key, some), digested, bodies)


def ingest(folder, events):
    envelopes = real_envelopes()
    print(f"{len(envelopes)} bugs, {statistics.mean(map(len, envelopes)) / 1000:.0f} KB an event")
    bodies = list(replays(envelopes, WARM_UP + events))
    their_rate, their_memory = run_bugsink(folder, bodies)
    server = Server(folder / "crashlab").ready()
    try:
        project, port = server.project(), server.http.base_url.port

        def digested():
            return sum(group["count"] for group in project.groups() if group["findings"])

        def run(name, bodies):
            pids = [server.process.pid]
            return measure(
                name, pids, lambda some: send(port, project.id, project.key, some), digested, bodies
            )

        rate, memory = run("crashlab", bodies)
        run("crashlab, for longer", list(replays(envelopes, WARM_UP + 10 * events)))
        assert len(project.groups()) == len(BUGS)
    finally:
        server.kill()
    print(
        f"crashlab: {rate / their_rate:.1f}x the events a second, in {memory / their_memory:.2f}x the memory"
    )
    return rate >= LEAST_SPEED_UP * their_rate and memory < their_memory


def seed(server, project):
    """Copy one really ingested group in bulk, and add the rows that a million events would have left."""
    [group], [report] = (server.sql(table.select()) for table in (schema.groups, schema.reports))
    chance, now = random.Random(0), time.time()
    with closing(Database.open(server.location)) as database, database.write() as connection:
        for number in range(group.id + 1, group.id + 1 + GROUPS):
            # Every event in an hour of its own: the most rows that the counts can have.
            hours = [
                schema.hour_of(now) - ago * schema.HOUR for ago in chance.sample(range(700), EVENTS_IN_GROUP)
            ]
            own = {"id": number, "fingerprint": str(number), "search": f"{group.search} tenant{number}"}
            own |= {
                "events": EVENTS_IN_GROUP,
                "first_seen": min(hours),
                "last_seen": max(hours) + chance.random(),
            }
            connection.execute(schema.groups.insert(), group._asdict() | own)
            connection.execute(schema.reports.insert(), report._asdict() | {"group_id": number})
            counts = [(number, hour, 1) for hour in hours]
            connection.exec_driver_sql("INSERT INTO group_counts VALUES (?, ?, ?)", counts)
            receipts = [(number.to_bytes(4, "big") + chance.randbytes(12), hour) for hour in hours]
            connection.exec_driver_sql("INSERT INTO receipts VALUES (?, ?)", receipts)
        counts = schema.group_counts.c
        totals = sa.select(sa.literal(project.id), counts.hour, sa.func.sum(counts.events)).group_by(
            counts.hour
        )
        connection.execute(schema.project_counts.delete())
        connection.execute(
            schema.project_counts.insert().from_select(["project_id", "hour", "events"], totals)
        )


def page(folder):
    server = Server(folder).ready()
    try:
        project = server.project()
        send(server.http.base_url.port, project.id, project.key, list(replays(real_envelopes(), 1)))
        project.diagnosed()
        seed(server, project)
        print(f"{GROUPS * EVENTS_IN_GROUP:,} events in {GROUPS:,} groups (seeded in bulk); 20 requests each")
        queries = ("", "?sort=count&period=30d", "?q=tenant77", "?page=150", "?cause=unknown&status=all")
        paths = [
            *(f"/projects/{project.id}{query}" for query in queries),
            "/",
            "/groups/77",
            "/api/v1/groups",
        ]
        process, slowest = psutil.Process(server.process.pid), 0
        for path in paths:
            used = sum(process.cpu_times()[:2])
            times = [project.get(path).elapsed.total_seconds() * 1000 for _ in range(20)]
            cost = (sum(process.cpu_times()[:2]) - used) * 1000 / len(times)
            median, slowest = statistics.median(times), max(slowest, *times)
            print(f"{path:<40} median {median:>4.0f} ms, slowest {max(times):>4.0f} ms, CPU {cost:>3.0f} ms")
        if "The rules changed" in server.output:
            print("The rules were edited during the run, so every group was being diagnosed again meanwhile.")
    finally:
        server.kill()
    return slowest <= MOST_PAGE_MILLISECONDS


def alerts(folder):
    delays = []
    with Webhook() as webhook, Mailbox() as mailbox:
        server = Server(folder, "--alert", webhook.url, "--alert", mailbox.url).ready()
        try:
            for route in ("crashlab", "sentry", "otlp"):
                project = server.project()
                with example_app(project.dsn, route) as status:
                    asked = time.monotonic()
                    assert status("/research") == 500
                    hook, mail = (
                        until(lambda i=inbox, p=project: i.about(p))[0] for inbox in (webhook, mailbox)
                    )
                print(f"{route:<9} webhook {hook['at'] - asked:.2f} s, email {mail['at'] - asked:.2f} s")
                delays += [hook["at"] - asked, mail["at"] - asked]
        finally:
            server.kill()
    return max(delays) <= MOST_ALERT_SECONDS


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", choices=["ingest", "page", "alerts"])
    parser.add_argument("--events", type=int, default=500, help="how many events both servers get")
    arguments = parser.parse_args()
    for name in [name for name in os.environ if name.startswith(FOREIGN_SETTINGS)]:
        del os.environ[name]
    parts = {"ingest": lambda folder: ingest(folder, arguments.events), "page": page, "alerts": alerts}
    missed = []
    for name, part in parts.items():
        if arguments.only in (None, name):
            print(f"\n{name}")
            with tempfile.TemporaryDirectory() as folder:
                os.environ["CRASHLAB_DATA"] = folder
                if not part(Path(folder)):
                    missed.append(name)
    print(f"\nA target was missed: {', '.join(missed)}." if missed else "\nAll targets met.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
