"""`crashlab.init()` in an app: to a server that comes and goes, and with no server at all."""

import gzip
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from crashlab.frameworks.recordings import read_recording
from crashlab.runtime.delivery.folders import BoundedFolder
from tests.runtime.launching import eventually, finished, script, spooling
from tests.support import ROOT, crashlab, interpreter

LOST_VARIABLE = """
import contextvars, crashlab
from concurrent.futures import ThreadPoolExecutor
crashlab.init()
tenant = contextvars.ContextVar("tenant")
tenant.set("acme")
ThreadPoolExecutor().submit(tenant.get).result()
"""


class Monitor(ThreadingHTTPServer):
    """Speaks the server's side of the protocol, and fails on demand as the real one cannot be made to."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Ingest)
        self.dsn = f"http://the-key@127.0.0.1:{self.server_port}/prefix/7"
        self.status, self.guards, self.requests = 200, [], []
        self.answering = threading.Event()
        self.answering.set()

    def events(self, kind, status=200):
        return [event for answer, event in self.requests if (answer, event["kind"]) == (status, kind)]


class Ingest(BaseHTTPRequestHandler):
    def do_POST(self):
        monitor = self.server
        event = json.loads(gzip.decompress(self.rfile.read(int(self.headers["Content-Length"]))))
        addressed = (self.path, self.headers["Authorization"]) == (
            "/prefix/api/7/crashlab/",
            "Bearer the-key",
        )
        status = monitor.status if addressed else 401
        if not monitor.answering.is_set():
            monitor.answering.wait()
            return
        monitor.requests.append((status, event))
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(json.dumps({"guards": monitor.guards}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def monitor():
    with Monitor() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.answering.set()
        server.shutdown()


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setenv("CRASHLAB_DATA", str(tmp_path / "data"))
    return tmp_path / "data"


@pytest.fixture
def app(tmp_path, data, monitor):
    """Starts an app that executes each line it is told, and so lives as long as a test needs."""
    processes = []

    def start(setup):
        source = f"""
            import os, sys, threading, crashlab
            DSN = {monitor.dsn!r}
            def fail(): raise ValueError("broken")
            def crash(): (thread := threading.Thread(target=fail)).start(); thread.join()
            {setup}
            for line in sys.stdin:
                print(eval(line), flush=True)
        """
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen([sys.executable, script(tmp_path, source)], text=True, bufsize=1, **pipes)
        processes.append(process)

        def tell(line):
            print(line, file=process.stdin)
            return process.stdout.readline().strip()

        tell.finish = lambda: process.communicate(timeout=120)[1]
        return tell

    yield start
    for process in processes:
        assert "crashlab: internal error" not in process.communicate(timeout=120)[1]


def spooled(data):
    return list(data.glob("spool/*/*.gz"))


def test_a_crash_arrives_with_its_recording_between_heartbeats(app, monitor, data):
    tell = app("crashlab.init(DSN, heartbeat=0.1); crashlab.init()")
    eventually(lambda: len(monitor.events("heartbeat")) >= 2)
    tell("crash()")
    [event] = eventually(lambda: monitor.events("crash"))
    tell.finish()

    assert read_recording(event).exception.headline == "ValueError: broken"
    assert (event["version"], len(event["id"])) == (1, 32)
    beats = monitor.events("heartbeat")
    assert {(beat["instance"], beat["interval"]) for beat in beats} == {(event["instance"], 0.1)}
    assert [beat["stopping"] for beat in beats] == [False] * (len(beats) - 1) + [True]
    assert not [path for path in data.rglob("*") if path.is_file()]


def test_a_fatal_crash_is_sent_before_the_exit(tmp_path, monitor, data):
    result = finished(
        [sys.executable, script(tmp_path, LOST_VARIABLE)], env={**os.environ, "CRASHLAB_DSN": monitor.dsn}
    )

    [event] = monitor.events("crash")
    assert event["variable"]["name"] == "tenant"
    assert "acme" not in str(event["variable"]) + str(event["handoffs"])
    assert result.stderr.splitlines()[-1].startswith("LookupError")


@pytest.mark.parametrize("status", [429, 503])
def test_a_crash_waits_on_disk_until_the_server_is_back(app, monitor, data, status):
    monitor.status = status
    tell = app("crashlab.init(DSN, heartbeat=None)")
    tell("crash()")
    refused = eventually(lambda: monitor.events("crash", status))
    assert len(spooled(data)) == 1
    monitor.status = 200

    [event] = eventually(lambda: monitor.events("crash"))
    assert event["id"] == refused[0]["id"]
    eventually(lambda: not spooled(data))
    assert monitor.events("heartbeat") == []


def test_a_server_that_hangs_holds_up_nothing_and_the_next_start_sends(app, monitor, data):
    monitor.answering.clear()
    tell = app("crashlab.init(DSN)")
    assert tell("len([crash() for _ in range(20)])") == "20"
    tell.finish()
    assert len(spooled(data)) == 20
    assert "the-key" not in str(spooled(data))

    monitor.answering.set()
    app("crashlab.init(DSN)")
    eventually(lambda: len({event["id"] for event in monitor.events("crash")}) == 20)


@pytest.mark.parametrize("status", [307, 400, 401])
def test_a_refused_event_is_dropped_and_no_redirect_followed(app, monitor, data, status):
    monitor.status = status
    tell = app("crashlab.init(DSN, heartbeat=None)")
    tell("crash()")
    eventually(lambda: monitor.requests)

    assert f"refused an event (status {status})" in tell.finish()
    assert (len(monitor.requests), spooled(data)) == (1, [])


def test_events_wait_in_memory_when_the_disk_cannot_be_written(app, monitor, data):
    data.write_text("a file, not a folder")
    tell = app("crashlab.init(DSN)")
    tell("crash()")

    eventually(lambda: monitor.events("crash"))
    assert "cannot spool" in tell.finish()


def test_the_spool_keeps_the_newest_within_its_limits(tmp_path):
    (tmp_path / "0.v2").write_text("another release's")
    folder = BoundedFolder(str(tmp_path), ".v1", most_files=3, most_bytes=10)
    paths = [folder.add(b"ab") for _ in range(5)]
    assert (folder.trim(), folder.paths()) == (2, paths[2:])

    large = folder.add(b"abcdefgh")
    assert (folder.trim(), folder.paths()) == (2, [paths[4], large])
    assert (tmp_path / "0.v2").exists()


def test_a_forked_child_reports_and_does_not_say_goodbye_for_its_parent(app, monitor):
    tell = app("crashlab.init(DSN)")
    tell("os.waitpid(pid, 0) if (pid := os.fork()) else (crash(), sys.exit())")
    tell("crash()")

    eventually(lambda: len({event["id"] for event in monitor.events("crash")}) == 2)
    assert not any(beat["stopping"] for beat in monitor.events("heartbeat"))


def test_a_hard_crash_is_sent_by_the_next_process(app, monitor, data):
    tell = app("crashlab.init(DSN)")
    tell("os.abort()")
    tell.finish()
    app("crashlab.init(DSN)")

    [event] = eventually(lambda: monitor.events("crash"))
    crash = read_recording(event)
    assert "Aborted" in crash.exception.message
    assert "langgraph" in crash.environment.packages


@pytest.mark.parametrize(
    ("choice", "on"),
    [
        ("None", ()),
        ("crashlab.protect(follow_server=True)", ("thread-context", "checkpoint-snapshot")),
        ("crashlab.protect(follow_server=True, exclude=['thread-context'])", ("checkpoint-snapshot",)),
        ("crashlab.protect('checkpoint-integrity')", ("checkpoint-integrity",)),
    ],
)
def test_the_server_turns_on_only_what_the_app_allows(app, monitor, choice, on):
    tell = app(f"crashlab.init(DSN, heartbeat=0.1); {choice}; view = crashlab.runtime.Protection()")
    eventually(lambda: tell("view.called_for") == "()")
    before = tell("view.on")

    monitor.guards = ["checkpoint-snapshot", "thread-context", "of-a-later-release", {}]
    eventually(
        lambda: tell("view.called_for, view.on") == repr((("thread-context", "checkpoint-snapshot"), on))
    )
    monitor.guards = []
    eventually(lambda: tell("view.on") == before)


def test_a_guard_that_the_server_calls_for_acts_without_a_restart(app, monitor):
    tell = app(
        "crashlab.init(DSN, heartbeat=0.1); view = crashlab.protect(follow_server=True); "
        "from langgraph.func import entrypoint; from concurrent.futures import ThreadPoolExecutor; "
        "from langgraph.config import get_config; "
        "graph = entrypoint()(lambda _: ThreadPoolExecutor().submit(get_config).exception() is None)"
    )
    assert tell("graph.invoke(1)") == "False"
    monitor.guards = ["thread-context"]
    eventually(lambda: tell("view.on") == "('thread-context',)")

    assert tell("[graph.invoke(1) for _ in range(3)]") == "[True, True, True]"
    eventually(lambda: sum(event["count"] for event in monitor.events("guard")) == 3)


def test_with_no_dsn_the_diagnosis_follows_the_traceback(tmp_path, data):
    result = finished([sys.executable, script(tmp_path, LOST_VARIABLE)])

    traceback, _, diagnosis = result.stderr.partition("crashlab: diagnosis")
    assert (result.returncode, result.stdout) == (1, "")
    assert "LookupError" in traceback
    assert "Cause (proven)" in diagnosis
    assert "none that matches this crash" not in diagnosis, "the script's folder is the project"
    [kept] = data.glob("crashes/*")
    assert diagnosis.endswith(f"crashlab diagnose {kept}\n")
    assert kept.stat().st_mode & 0o077 == 0


def test_without_its_dependencies_the_recording_is_kept_for_later(tmp_path, data):
    command = [interpreter("3.10"), "-S", script(tmp_path, LOST_VARIABLE)]
    result = finished(command, env={**os.environ, "PYTHONPATH": str(ROOT / "src"), "CRASHLAB_DSN": "no dsn"})

    assert "the DSN is not of the form" in result.stderr
    report = json.loads(crashlab("diagnose", result.stderr.split()[-1], "--format", "json").stdout)
    [finding] = report["diagnoses"][0]["findings"]
    assert (finding["rule"], finding["certainty"]) == ("contextvar-lost-in-thread", "proven")


def test_the_off_switch_leaves_no_trace(tmp_path, monitor, data):
    settings = {**os.environ, "CRASHLAB_DSN": monitor.dsn, "CRASHLAB_DISABLE": "1"}
    result = finished([sys.executable, script(tmp_path, LOST_VARIABLE)], env=settings)

    assert "crashlab" not in result.stderr.replace(str(tmp_path), "")
    assert (monitor.requests, data.exists()) == ([], False)


def test_the_runtime_imports_only_the_standard_library(tmp_path, monitor, data):
    source = f"""
        import pkgutil, sys
        before = set(sys.modules)
        import crashlab
        crashlab.init({monitor.dsn!r}), crashlab.protect()
        for module in pkgutil.walk_packages(crashlab.runtime.__path__, "crashlab.runtime."):
            if ".entry" not in module.name:
                __import__(module.name)
        print({{name.split(".")[0] for name in set(sys.modules) - before}} - sys.stdlib_module_names)
    """
    assert finished([sys.executable, script(tmp_path, source)]).stdout == "{'crashlab'}\n"


def test_an_error_of_the_runtime_is_logged_once_and_swallowed(tmp_path, data):
    source = """
        import crashlab
        from concurrent.futures import ThreadPoolExecutor
        crashlab.init()
        crashlab.runtime.handoffs.origin = None
        print(list(ThreadPoolExecutor().map(abs, [-1, -2])))
    """
    result = subprocess.run([sys.executable, script(tmp_path, source)], capture_output=True, text=True)

    assert (result.returncode, result.stdout) == (0, "[1, 2]\n")
    assert result.stderr.count("crashlab: internal error") == 1


def test_run_reports_to_the_dsn_without_a_change_to_the_program(tmp_path, data, monitor):
    program = script(tmp_path, "raise ValueError('broken')")
    result = crashlab("run", program, env=os.environ | {"CRASHLAB_DSN": monitor.dsn})
    assert "Error chain" in result.stderr
    [event] = monitor.events("crash")
    assert read_recording(event).exception.message == "broken"


def test_an_event_that_a_stalled_sender_holds_at_exit_is_kept(tmp_path):
    source = """
        import crashlab, os, threading, time
        from crashlab.runtime.delivery.folders import BoundedFolder

        holding, add = threading.Event(), BoundedFolder.add

        def stall(folder, content):
            if threading.current_thread().name == "crashlab-sender":
                holding.set()
                time.sleep(60)
            return add(folder, content)

        BoundedFolder.add = stall
        crashlab.init(os.environ["CRASHLAB_DSN"])
        threading.Thread(target=lambda: 1 / 0).start()
        assert holding.wait(30)
    """
    with spooling(tmp_path) as sent:
        finished([sys.executable, script(tmp_path, source)])
    assert [read_recording(event).exception.name for event in sent] == ["ZeroDivisionError"]
