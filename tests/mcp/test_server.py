"""The real server, through the SDK's real client."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from importlib.resources import files

import jsonschema
import psutil
import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from tests.monitor.harness import Server, until
from tests.support import DATA, case, environment, proof

SCHEMA = json.loads(files("crashlab.report").joinpath("report.schema.json").read_text())
CASE = DATA / "origins" / "meeting-actions"
SWALLOWING = """\
--- a/main.py
+++ b/main.py
@@ -16,2 +16,5 @@
 if __name__ == "__main__":
-    main()
+    try:
+        main()
+    except Exception:
+        pass
"""


class Session:
    def __init__(self, portal, client):
        self.portal, self.client, self.progress = portal, client, []

    def start(self, tool, **arguments):
        async def note(done, total, message):
            self.progress.append(message)

        return self.portal.start_task_soon(
            partial(self.client.call_tool, tool, arguments, progress_callback=note)
        )

    def call(self, tool, **arguments):
        result = self.start(tool, **arguments).result()
        assert not result.is_error, result.content[0].text
        jsonschema.validate(result.structured_content, SCHEMA)
        assert len(result.content[0].text) + len(json.dumps(result.structured_content)) < 30_000
        return result.structured_content

    def refusal(self, tool, **arguments):
        result = self.start(tool, **arguments).result()
        assert result.is_error
        return result.content[0].text


@contextmanager
def connected(folder, *options, **variables):
    words = ["-m", "crashlab", "mcp", "--project", str(folder), *options]
    server = StdioServerParameters(command=sys.executable, args=words, env={**os.environ, **variables})
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
        yield Session(portal, client)


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return shutil.copytree(CASE / "app", tmp_path_factory.mktemp("mcp") / "app")


@pytest.fixture(scope="module")
def monitor(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("monitor"))
    try:
        yield server.ready().project()
    finally:
        server.kill()


@pytest.fixture(scope="module")
def session(app, monitor):
    python = environment("3.12", "anthropic", "fastapi", "mcp", "openai")
    serve = [sys.executable, CASE.parent / "standin.py", CASE / "replies.json", "0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as model:
        try:
            variables = {
                "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{int(model.stdout.readline())}",
                "ANTHROPIC_API_KEY": "dummy-key",
                "NO_PROXY": "127.0.0.1",
                "CRASHLAB_URL": monitor.server.url,
                "CRASHLAB_TOKEN": monitor.token,
            }
            with connected(app, "--python", str(python), **variables) as session:
                yield session
        finally:
            model.terminate()


def test_from_a_crash_to_its_cause_and_an_accepted_fix(session, app):
    pasted = session.call("diagnose", text=(CASE / "crash.txt").read_text())
    assert [call["tool"] for call in pasted["next_calls"]] == ["diagnose", "run"]
    ran = session.call("run", script="main.py")
    origin = ran["diagnoses"][0]["findings"][0]["origin"]
    assert (ran["status"], origin["kind"], origin["file"]) == (1, "model", "extractor.py")
    proving = ran["next_calls"][0]["arguments"]
    wrong = session.call("prove", **proving | {"fix": SWALLOWING})
    assert (wrong["accepted"], "swallows" in wrong["diagnoses"][0]["experiments"][1]["note"]) == (False, True)
    # As agents do it: edit first, and then ask.
    subprocess.run(["git", "apply", CASE / "fix.diff"], cwd=app, check=True)
    right = session.call("prove", **proving | {"fix": (CASE / "fix.diff").read_text()})
    assert (right["accepted"], right["diagnoses"][0]["experiments"][1]["outcome"]) == (True, "passes")
    replayed = session.call("replay", capsule=ran["capsule"])
    assert (replayed["status"], "Unassigned" in replayed["output"]) == (0, True)
    assert "Replaying the capsule with the change" in session.progress


def test_tools_that_run_code_say_so_and_run_only_the_project(session, app):
    tools = session.portal.call(session.client.list_tools).tools
    running = {tool.name for tool in tools if not tool.annotations.read_only_hint}
    assert running == {tool.name for tool in tools if "RUNS CODE" in tool.description}
    assert running == {"run", "replay", "prove"}
    outside = app.parent / "outside.py"
    outside.write_text("open(__file__ + '.ran', 'w')")
    (app / "link.py").symlink_to(outside)
    assert "outside the project" in session.refusal("run", script="link.py")
    assert "outside the project" in session.refusal("prove", target="../outside.py")
    assert "outside the project" in session.refusal("replay", capsule="crash.capsule", project="..")
    assert not outside.with_suffix(".py.ran").exists()
    (app / "link.py").unlink()


def test_a_cancelled_call_leaves_no_program_running(session, app):
    (app / "slow.py").write_text("import os, time\nopen('pid', 'w').write(str(os.getpid()))\ntime.sleep(600)")
    call = session.start("run", script="slow.py")
    pid = int(until(lambda: (app / "pid").exists() and (app / "pid").read_text()))
    call.cancel()
    until(lambda: not psutil.pid_exists(pid))
    assert "no Python crash" in session.refusal("diagnose", text="good morning")


def test_the_tools_that_only_read(session, monitor, tmp_path):
    (tmp_path / "main.py").write_text(proof("parallel-writes-without-reducer").repro)
    assert session.call("check", path=str(tmp_path))["diagnoses"][0]["findings"]
    assert "missing.sqlite" in session.refusal("verify_store", store="missing.sqlite")
    long = session.call(
        "diagnose", text=(case("mcp-http-401-hidden-by-unclosed-exit-stack") / "crash.txt").read_text()
    )
    assert long["diagnoses"][0]["crash"]["exceptions"][0]["type"] == "HTTPStatusError"
    monitor.crash("the kettle is gone")
    monitor.diagnosed()
    [group] = session.call("list_groups", text="kettle")["groups"]
    [diagnosis] = session.call("read_group", id=group["id"])["diagnoses"]
    assert diagnosis["crash"]["exceptions"][0]["message"] == "the kettle is gone"
