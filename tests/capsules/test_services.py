import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

from crashlab.lab.replaying import replay
from crashlab.readers.capsules import open_capsule

PYTHON = Path(sys.executable)


def only_capsule(data):
    [file] = data.glob("capsules/*")
    return open_capsule(file), file.read_text()


def test_one_request_of_twenty_is_captured_with_its_checkpoint(project, model, tmp_path):
    token = "token-of-the-service"
    variables = {"CRASHLAB_DATA": tmp_path, "DATABASE": tmp_path / "chats.db", "SERVICE_TOKEN": token}
    with socket.create_server(("127.0.0.1", 0), backlog=100) as listener:
        command = [PYTHON, "-m", "uvicorn", "service:app", "--fd", str(listener.fileno())]
        options = {"cwd": project, "env": {**model.variables, **variables}, "pass_fds": [listener.fileno()]}
        url, headers = f"http://127.0.0.1:{listener.getsockname()[1]}", {"Authorization": f"Bearer {token}"}
        client = httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False)

        def converse(user):
            texts = ["I am the one", "boom"] if user == 7 else [f"stranger {user}", "stranger again"]
            return [client.post(f"/chat/{user}", json={"text": text}).status_code for text in texts]

        with subprocess.Popen(command, **options) as server, client, ThreadPoolExecutor(20) as pool:
            try:
                statuses = list(pool.map(converse, range(20)))
            finally:
                server.terminate()
    assert statuses == [[200, 500 if user == 7 else 200] for user in range(20)]
    capsule, text = only_capsule(tmp_path)
    assert [word for word in ("stranger", token, model.key) if word in text] == []
    assert [reply.start_up for reply in capsule.replies] == [True, False]
    (tmp_path / "chats.db").unlink()
    replayed = replay(capsule, project, PYTHON)
    assert (replayed.status, replayed.same_crash, replayed.stopped) == (1, True, ()), replayed.stderr
    assert "('I am the one / noted / boom', {'text': 'I am the one'}, 'AIMessage')" in replayed.stderr


def test_one_graph_run_of_a_worker_is_captured(project, model, tmp_path):
    variables = {**model.variables, "CRASHLAB_DATA": tmp_path}
    subprocess.run([PYTHON, "worker.py"], cwd=project, env=variables, check=True)
    capsule, text = only_capsule(tmp_path)
    assert (capsule.start.kind, "bob" in text) == ("graph", False)
    replayed = replay(capsule, project, PYTHON)
    assert replayed.same_crash, replayed.stderr


def test_a_graph_run_is_replayed_without_its_postgresql(project, model, postgres_url, tmp_path):
    variables = {**model.variables, "CRASHLAB_DATA": tmp_path, "DATABASE": postgres_url}
    subprocess.run([PYTHON, "remembering.py"], cwd=project, env=variables, check=True)
    capsule, _ = only_capsule(tmp_path)
    replayed = replay(capsule, project, PYTHON)
    assert (replayed.status, replayed.same_crash, replayed.stopped) == (1, True, ()), replayed.stderr
    assert "('from ann / noted / boom', {'text': 'from ann'}, 'AIMessage')" in replayed.stderr


def test_a_flask_request_is_captured_with_what_its_threads_asked(project, model, tmp_path):
    variables = {**model.variables, "CRASHLAB_DATA": tmp_path}
    subprocess.run([PYTHON, "web.py"], cwd=project, env=variables, check=True)
    capsule, _ = only_capsule(tmp_path)
    assert [json.loads(reply.text)["said"] for reply in capsule.replies] == ["many0"]
    replayed = replay(capsule, project, PYTHON)
    assert (replayed.status, replayed.same_crash) == (1, True), replayed.stderr
