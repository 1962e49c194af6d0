"""The command: what runs may see and leave behind, and how a study ends."""

import json
import signal
import subprocess
import sys
import time

import psutil
import pytest

from tests.lab.conftest import FAILS_AT_EXIT
from tests.support import crashlab

DAEMON = """\
import os, shutil, subprocess
daemon = subprocess.Popen([shutil.which("sleep"), "900"], start_new_session=True, env={})
# A cache is the one place outside that every run may write to.
with open(os.environ["XDG_CACHE_HOME"] + "/pids", "a") as pids:
    print(os.getpid(), daemon.pid, file=pids)
"""
HANG = "import threading\ndef wait():\n    threading.Event().wait()\nwait()\n"


def report(*arguments):
    result = crashlab("prove", "--no-catalog", "--format=json", *arguments)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["diagnoses"][0]


def survivors(file):
    pids = [int(pid) for pid in file.read_text().split()]
    assert pids
    return [pid for pid in pids if psutil.pid_exists(pid)]


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_script_that_does_not_crash_ends_the_study_and_leaves_no_process(shop, tmp_path):
    diagnosis = report(shop.script(DAEMON), f"--env=XDG_CACHE_HOME={tmp_path}")
    assert "did not crash" in diagnosis["title"]
    assert diagnosis["findings"] == []
    assert [(row["kind"], row["outcome"]) for row in diagnosis["experiments"]] == [("control", "passes")]
    assert survivors(tmp_path / "pids") == []


def test_a_hang_is_stopped_and_located(shop):
    script = shop.script(HANG)
    diagnosis = report(script, "--timeout=8")
    [finding] = diagnosis["findings"]
    assert (finding["title"], finding["certainty"]) == ("The script hangs", "possible")
    assert script.read_text().splitlines()[finding["location"]["line"] - 1] == "    threading.Event().wait()"
    assert [(row["trials"], row["outcome"]) for row in diagnosis["experiments"]] == [(1, "inconclusive")]


def test_runs_get_only_what_is_named_and_a_copy_of_their_own(shop, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "unnamed")
    monkeypatch.setenv("OUR_TOKEN", "plain words of a token")
    shop.write(".env", "KEY=1")
    data = shop.write("data/state.txt", "fresh")
    body = """\
        import os, pathlib, sys
        state = pathlib.Path("data/state.txt")
        seen = [state.read_text(), os.path.exists(".env"), os.listdir(pathlib.Path.home()), sys.argv[1:]]
        state.write_text("used")
        raise ValueError(seen + [os.environ.get(name) for name in ("OPENAI_API_KEY", "OUR_TOKEN")])
        """
    diagnosis = report(shop.script(body), "--env=OUR_TOKEN", "--", "--size", "2")
    assert (
        diagnosis["crash"]["exceptions"][0]["message"]
        == "['fresh', False, [], ['--size', '2'], None, '[redacted]']"
    )
    assert {row["outcome"] for row in diagnosis["experiments"]} == {"same-crash"}
    assert data.read_text() == "fresh"


@pytest.mark.parametrize(
    ("body", "name"),
    [
        ("import sys\nsys.exit('it went wrong')", "SystemExit"),
        (FAILS_AT_EXIT, "SystemExit"),
        ("import threading\nthreading.Thread(target=lambda: 1 / 0).start()", "ZeroDivisionError"),
        ("class Late:\n    def __del__(self): {}[0]\nlate = Late()\n1 / 0", "ZeroDivisionError"),
    ],
)
def test_crashes_that_do_not_end_in_their_traceback(shop, body, name):
    diagnosis = shop.prove(shop.script(body))
    assert diagnosis.crash.exception.name == name
    assert (diagnosis.experiments[0].outcome, diagnosis.experiments[0].note) == ("same-crash", "steady")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_stopping_the_command_leaves_no_process(shop, tmp_path, monkeypatch, stop):
    pids, fix = tmp_path / "pids", shop.script(DAEMON + HANG, name="fix.py")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    arguments = [
        shop.script("1 / 0"),
        f"--fix={fix}",
        f"--env=XDG_CACHE_HOME={tmp_path}",
        "--timeout=900",
        "--format=json",
    ]
    command = [sys.executable, "-m", "crashlab", "prove", "--no-catalog", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        wait_until(lambda: pids.exists() and pids.read_text().endswith("\n"))
        process.send_signal(stop)
        output = process.communicate()[0]
    wait_until(lambda: not survivors(pids))
    if stop == signal.SIGINT:
        diagnosis = json.loads(output)["diagnoses"][0]
        assert diagnosis["crash"]["exceptions"][0]["type"] == "ZeroDivisionError"
        assert "interrupted" in diagnosis["not_checked"][0]
        assert not list(tmp_path.glob("crashlab-*"))


def test_the_budget_ends_the_study(shop):
    diagnosis = shop.prove(shop.script(HANG), budget=1, timeout=900)
    assert diagnosis.not_checked == ("All or part of the control: the budget of 1 s ran out",)
    assert diagnosis.findings == ()


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["absent.py"], "Cannot read absent.py"),
        (["main.py", "--fix=absent.py"], "Cannot read absent.py"),
        (["main.py", "--env=NOT_SET"], "'NOT_SET' is not set"),
        (["main.py", "--python=3.99"], "no Python 3.99"),
        (["main.py", "--package=absent"], "not in the script's environment"),
        (["main.py", "-o", "absent/report.json"], "Cannot write"),
        (["crash.txt"], "not a Python script"),
    ],
)
def test_unusable_input(shop, arguments, reason):
    shop.script("1 / 0")
    shop.write("crash.txt", "Traceback (most recent call last):\nValueError: no")
    result = crashlab("prove", "--no-catalog", *arguments, cwd=shop.folder)
    assert result.returncode == 2
    assert reason in result.stderr
