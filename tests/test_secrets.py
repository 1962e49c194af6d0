"""A real app's secrets reach nothing that crashlab writes. Each of them has "leak-" in it."""

import gzip
import json
import os
import shutil
import subprocess
import sys
from contextlib import closing
from http.server import BaseHTTPRequestHandler

import pytest
from click.testing import CliRunner

from crashlab.cli import main
from crashlab.report import FORMATS
from tests.monitor.harness import Server, Webhook, until, write_rule
from tests.outside.fixtures import data, github  # noqa: F401
from tests.outside.github import REPOSITORY
from tests.outside.web import serving
from tests.support import ROOT, crashlab

PASSWORD = "leak-d0tenv/+é"
VARIABLES = {"VAULT_TOKEN": "leak-vault-7", "CRM_URL": "postgresql://crm:leak-url-9@127.0.0.1/crm"}


def assert_clean(*texts):
    """There is no secret in them, and the evidence is still there."""
    whole = "\n".join(texts)
    assert "leak-" not in whole, whole[max(whole.find("leak-") - 200, 0) :][:400]
    assert "max_tokens=100" in whole.replace("\\_", "_")


def contents(folder):
    for path in filter(os.path.isfile, folder.rglob("*")):
        content = path.read_bytes()
        yield (gzip.decompress(content) if path.suffix == ".gz" else content).decode(errors="replace")


@pytest.fixture
def app(tmp_path):
    (folder := tmp_path / "app").mkdir()
    shutil.copy(ROOT / "tests" / "runtime" / "programs" / "leaky.py", folder / "main.py")
    (folder / ".env").write_text(f"CRM_PASSWORD='{PASSWORD}'\n", encoding="utf-8")
    return folder


@pytest.fixture
def rules(tmp_path):
    """A rule whose title quotes the error, as alerts and comments then do."""
    write_rule(tmp_path / "rules", "crm-refuses", "PermissionError")
    rule = tmp_path / "rules" / "crm-refuses" / "rule.toml"
    text = rule.read_text().replace("The cause of PermissionError", "The CRM refused {what}")
    rule.write_text(text.replace("[[symptom]]", "[[symptom]]\nmessage = 'Refused (?P<what>.*)'"))
    return tmp_path / "rules"


def crash(app, *arguments, **variables):
    command = [sys.executable, "main.py", *arguments]
    result = subprocess.run(
        command, cwd=app, env=os.environ | variables, capture_output=True, encoding="utf-8"
    )
    assert "leak-header" in result.stderr, result.stderr
    return result.stderr


def test_the_spool(app, data):  # noqa: F811
    class Away(BaseHTTPRequestHandler):
        def do_POST(self):
            self.send_error(503)

    with serving(Away) as url:
        crash(app, "crashlab", url.replace("//", "//key@") + "/1", **VARIABLES)
    spooled = list(contents(data / "spool"))
    assert_clean(*spooled)
    [event] = (each for each in map(json.loads, spooled) if each["kind"] == "crash")
    assert event["run"]["values"]["access_token"] == "[redacted]"


def test_a_kept_recording_and_the_diagnosis_under_the_traceback(app, data):  # noqa: F811
    diagnosis = crash(app, "crashlab", **VARIABLES).partition("crashlab: diagnosis")[2]
    assert_clean(diagnosis)
    assert_clean(*contents(data / "crashes"))


def test_the_monitors_database_alerts_pages_and_log(app, rules, tmp_path):
    with Webhook() as webhook:
        server = Server(tmp_path / "monitor", "--rules", rules, "--alert", webhook.url)
        try:
            with closing(server.ready().http):
                own, sentry, otlp = projects = [server.project() for _ in range(3)]
                crash(app, "crashlab", own.dsn, **VARIABLES)
                # These two tell the server nothing of the app's variables, so they are given none.
                (app / ".env").unlink()
                crash(app, "sentry", sentry.dsn)
                headers = f"Authorization=Bearer%20{otlp.key}"
                crash(app, "otlp", OTEL_EXPORTER_OTLP_ENDPOINT=server.url, OTEL_EXPORTER_OTLP_HEADERS=headers)
                for project in projects:
                    [group] = project.diagnosed()
                    assert_clean(
                        json.dumps(project.detail(group)), project.get(f"/groups/{group['id']}").text
                    )
                    assert_clean(json.dumps(until(lambda project=project: webhook.about(project))))
        finally:
            server.kill()
    assert_clean(*contents(tmp_path / "monitor"))


def run(app, *script):
    options = ("--python", sys.executable, "--values", "--format", "json")
    return crashlab("run", *options, *script, cwd=app, env=os.environ | VARIABLES).stdout


def test_run(app):
    assert_clean(run(app, "main.py", "none"))


def test_run_with_a_child_that_prints_a_secret_from_dotenv(app):
    (app / "parent.py").write_text(
        "import subprocess, sys\nsys.exit(subprocess.call([sys.executable, 'main.py', 'none']))\n"
    )
    assert_clean(run(app, "parent.py"))


def test_reports_the_site_comments_and_the_watch_state(app, rules, github, data, tmp_path, monkeypatch):  # noqa: F811
    for name, value in (VARIABLES | {"CRM_PASSWORD": PASSWORD}).items():
        monkeypatch.setenv(name, value)
    paste = "Traceback" + crash(app, "none").partition("Traceback")[2]
    (file := tmp_path / "crash.txt").write_text(paste, encoding="utf-8")
    for format in FORMATS:
        arguments = ["diagnose", str(file), "--project", str(app), "--rules", str(rules), "--format", format]
        assert_clean(CliRunner().invoke(main, arguments).output)

    github.open_issue(f"```\n{paste}```", title=f"Login with {PASSWORD} fails, --token leak-title-1")
    options = ["--once", "--comment", "--rules", str(rules), "--site", str(tmp_path / "site")]
    assert_clean(CliRunner().invoke(main, ["watch", REPOSITORY, *options]).output)
    [comment] = github.comments(1)
    assert_clean(comment["body"])
    assert_clean(*contents(tmp_path / "site"))
    assert_clean(*contents(data / "watch"))
