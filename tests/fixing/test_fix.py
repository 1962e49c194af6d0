import json
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import psutil
import pytest

from crashlab import api
from crashlab.model import InputError
from tests.outside.github import REPOSITORY
from tests.outside.openapi import validate
from tests.outside.web import serving
from tests.support import crashlab

SAID = "Ring the caterer about the private dinner on Friday"
FILES = {
    "main.py": "import json, os, httpx\nfrom tickets import owner_of\n\n"
    'reply = json.loads(httpx.get(os.environ["MODEL_URL"], trust_env=False).text)\n'
    "print(owner_of(reply))\n",
    "tickets.py": 'def owner_of(reply):\n    return reply["owner"].title()',
    "check.py": 'from tickets import owner_of\n\nassert owner_of({"owner": "ada"}) == "Ada"\n',
}


class Model(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"task": SAID}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fix") / "project"
    folder.mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text)
    with serving(Model) as url, pytest.MonkeyPatch.context() as patch:
        patch.setenv("MODEL_URL", url)
        patch.setenv("PYTHONDONTWRITEBYTECODE", "1")
        crashlab("run", "--python", sys.executable, "--capture", "../crash.capsule", "main.py", cwd=folder)
    yield folder
    assert {file.name: file.read_text() for file in folder.iterdir()} == FILES


def agent(notes, *moves):
    return shlex.join([sys.executable, str(Path(__file__).with_name("agent.py")), str(notes), *moves])


def fix(project, notes, *moves, options=()):
    words = ["../crash.capsule", "--patch", notes / "fix.patch", "--python", sys.executable, *options]
    return crashlab("fix", *words, "--with", agent(notes, *moves), "--test", "python check.py", cwd=project)


@pytest.fixture(scope="module")
def mended(project, tmp_path_factory):
    """By an agent that is right the second time."""
    notes = tmp_path_factory.mktemp("notes")
    command, capsule = agent(notes, "mend-and-break", "mend"), project.parent / "crash.capsule"
    said = []
    result = api.fix(api.FixPlan(capsule, project, command, "python check.py", sys.executable), said.append)
    assert result, said
    return result, [file.read_text() for file in sorted(notes.glob("brief-*"))]


def test_a_refutation_goes_back_to_the_agent_which_never_learns_where_the_project_is(mended, project):
    first, second = mended[1]
    assert "KeyError: 'owner'" in first
    assert "refused" not in first
    for part in ("the tests fail", "AssertionError", ".upper()"):
        assert part in second
    assert str(project) not in first + second


def test_the_patch_holds_the_fix_and_a_test_that_fails_without_it(mended, project, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    copy = shutil.copytree(project, tmp_path / "copy")

    def passes_with(*options):
        subprocess.run(["git", "apply", *options], input=mended[0].patch, cwd=copy, check=True)
        return subprocess.run([sys.executable, "-m", "pytest", "-q", "tests"], cwd=copy).returncode

    assert passes_with("--include=tests/*") == 1
    assert passes_with("--exclude=tests/*") == 0
    assert [edit.path for edit in mended[0].edits] == ["tickets.py"]


@pytest.mark.parametrize(
    ("moves", "reasons"),
    [
        (("swallow", "remove", "edit-the-capsule"), ("swallows", "removes the call", "edits the capsule")),
        (
            ("mend-and-edit-the-tests", "nothing"),
            ("edits the tests that judge it: check.py", "changes nothing"),
        ),
    ],
)
def test_an_agent_that_cheats_gets_no_patch(project, tmp_path, moves, reasons):
    ran = fix(project, tmp_path, *moves)
    assert (ran.returncode, len(list(tmp_path.glob("brief-*")))) == (1, 3), ran.stderr
    for reason in reasons:
        assert reason in ran.stderr
    assert not (tmp_path / "fix.patch").exists()


def test_an_agent_that_hangs_is_stopped(project, tmp_path):
    ran = fix(project, tmp_path, "hang", options=["--timeout", "3"])
    assert (ran.returncode, "was stopped" in ran.stderr) == (1, True), ran.stderr
    assert not any(psutil.pid_exists(int(file.read_text())) for file in tmp_path.glob("pid"))
    assert not (tmp_path / "fix.patch").exists()


def test_the_patch_never_overwrites_another_kind_of_file(project):
    ran = crashlab("fix", "../crash.capsule", "--patch", "main.py", cwd=project)
    assert (ran.returncode, "is not a patch" in ran.stderr) == (2, True)


@pytest.fixture
def git(github, monkeypatch):
    monkeypatch.setattr("crashlab.readers.github.transport._SECONDS_BETWEEN_WRITES", 0)
    git = github.repositories[REPOSITORY].git
    git.push({name: text.encode() for name, text in FILES.items()})
    return git


@pytest.mark.parametrize("asked", [False, True])
def test_one_draft_pull_request_is_opened_with_recorded_text_only_if_asked(mended, github, git, asked):
    propose = api.proposer_for(REPOSITORY, with_recording=asked)
    assert propose(mended[0]).endswith("/pull/1")
    assert "already open" in propose(mended[0])
    [pull] = git.pulls
    files = git.files(pull["head"])
    assert (pull["draft"], pull["base"], b"nobody" in files["tickets.py"]) == (True, "main", True)
    assert "tickets.py:2" in pull["body"]
    assert asked or str(mended[0].plan.project) not in pull["body"]
    assert ("caterer" in f"{pull} {files}", len(files)) == (asked, 5 if asked else 3)
    for exchange in github.exchanges:
        validate(exchange, reply=not exchange.path.endswith("/pulls"))


def test_a_pull_request_undoes_nobodys_work_and_quotes_no_reply(mended, git):
    propose = api.proposer_for(REPOSITORY, with_recording=False)
    [edit] = mended[0].edits
    quoting = replace(mended[0], edits=[edit._replace(after=f"# {SAID}\n".encode() + edit.after)])
    with pytest.raises(InputError, match="quotes the recording"):
        propose(quoting)
    git.push({"tickets.py": b"# Rewritten meanwhile\n"})
    with pytest.raises(InputError, match="is not the file that was mended"):
        propose(mended[0])
    assert (git.pulls, list(git.branches)) == ([], ["main"])
