"""What a whole study does to the world outside the script."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support import crashlab

# Through a client that no capsule records.
POST = """\
import contextlib, http.client
def order():
    with contextlib.suppress(OSError):
        connection = http.client.HTTPConnection("127.0.0.1", {port})
        connection.request("POST", "/", b"order")
        connection.getresponse()
"""


@pytest.fixture
def server():
    class Orders(BaseHTTPRequestHandler):
        def do_POST(self):
            server.orders.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Orders) as server:
        server.orders, server.client = [], POST.format(port=server.server_port)
        server.attempt = f"connect to 127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


def rows(diagnosis):
    return [(row.kind, row.trials, row.outcome) for row in diagnosis.experiments]


def test_an_order_is_sent_once_and_the_report_says_why_nothing_is_proven(shop, server):
    script, fix = shop.script(f"{server.client}order()\n1 / 0"), shop.script("", name="fix.py")

    result = crashlab("prove", script, "--fix", fix, "--format=json")

    assert server.orders == [b"order"]
    [diagnosis] = json.loads(result.stdout)["diagnoses"]
    assert diagnosis["crash"]["exceptions"][0]["type"] == "ZeroDivisionError"
    assert [(row["trials"], row["outcome"], row["note"]) for row in diagnosis["experiments"]] == [
        (1, "same-crash", "could not be repeated"),
        (1, "inconclusive", f"tried to {server.attempt}: stopped"),
    ]
    for words in ("nothing could be proven", server.attempt, "--live"):
        assert words in diagnosis["not_checked"][0]
    assert diagnosis["boundaries"] == []
    assert diagnosis["needs"][-1]["command"] == f"crashlab prove {script} --live"
    assert server.attempt in diagnosis["next_step"]


def test_live_lets_every_run_out(shop, server):
    result = crashlab(
        "prove", shop.script(f"{server.client}order()\n1 / 0"), "--live", "--no-catalog", "--format=json"
    )
    experiments = json.loads(result.stdout)["diagnoses"][0]["experiments"]
    assert {row["outcome"] for row in experiments} == {"same-crash"}
    assert len(server.orders) == sum(row["trials"] for row in experiments)


@pytest.mark.parametrize(("ending", "outcome"), [("1 / 0", "same-crash"), ("", "passes")])
def test_a_file_in_the_real_project_gets_one_line(shop, ending, outcome):
    log = shop.folder / "orders.log"
    diagnosis = shop.prove(shop.script(f"print('order', file=open({str(log)!r}, 'a'))\n{ending}"))
    assert log.read_text() == "order\n"
    assert rows(diagnosis) == [("control", 1, outcome), ("control", 1, "inconclusive")]
    assert f"write to {log}" in diagnosis.not_checked[0]
    assert diagnosis.crash or diagnosis.title == "main.py did not crash in 1 run"


def test_a_fix_or_a_release_that_reaches_outside_proves_nothing(shop, index, server):
    index.publish("lib", "1.0", "def work():\n    raise ValueError('no')")
    index.publish("lib", "1.1", f"{server.client}work = order")
    script = shop.script("import lib\nlib.work()", "lib==1.0")

    diagnosis = shop.prove(script, fixes=(shop.write("fix.py", f"{server.client}order()"),))

    assert server.orders == []
    assert diagnosis.experiments[0].note == "steady"
    changed = [row for row in diagnosis.experiments if row.kind in ("fix", "package")]
    assert [(row.outcome, row.note) for row in changed] == [
        ("inconclusive", f"tried to {server.attempt}: stopped")
    ] * 2
    assert diagnosis.boundaries == ()
    assert diagnosis.not_checked[0].startswith("Some experiments")


def test_the_recording_run_is_held_too(shop, server):
    shop.rule("any", "")
    body = f"{server.client}import sys\nif sys._getframe().f_back:\n    order()\nraise ValueError"
    assert server.attempt in shop.prove(shop.script(body)).not_checked[0]
    assert server.orders == []


def test_a_crash_that_the_first_run_used_up_is_no_race(shop, tmp_path):
    ticket = tmp_path / "ticket"
    ticket.touch()
    diagnosis = shop.prove(shop.script(f"import os\nos.remove({str(ticket)!r})\n1 / 0"), jobs=1)
    assert diagnosis.crash.exception.name == "ZeroDivisionError"
    assert [row.note for row in diagnosis.experiments] == ["only in the first run"]
    assert "nothing could be proven" in diagnosis.not_checked[0]


def test_a_server_of_its_own_and_a_named_cache_leave_a_script_provable(shop, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    (tmp_path / "models").mkdir()
    # On a fixed port, parallel copies would find each other's servers.
    body = f"""\
import contextlib, os, socket, time
with contextlib.suppress(OSError):
    server = socket.create_server({address})
socket.create_connection({address})
open(os.environ["HF_HOME"] + "/lock", "w")
time.sleep(0.2)
1 / 0
"""
    diagnosis = shop.prove(shop.script(body), variables={"HF_HOME": str(tmp_path / "models")}, jobs=4)
    assert "one at a time" in diagnosis.experiments[0].note
    assert {row.outcome for row in diagnosis.experiments} == {"same-crash"}
    assert not any("stopped" in text for text in diagnosis.not_checked)
