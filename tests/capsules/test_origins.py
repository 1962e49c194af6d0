"""Real SDKs. benchmarks/replays.py does the same for every app, many times."""

import shutil
import subprocess
import sys

import pytest

from crashlab.lab.replaying import replay
from crashlab.readers.capsules import open_capsule
from tests.support import DATA, crashlab, environment

ORIGINS = DATA / "origins"


@pytest.fixture(scope="module")
def python():
    return environment("3.12", "anthropic", "fastapi", "mcp", "openai")


def capture(case, python, file):
    command = [sys.executable, "-m", "crashlab", "run", "--python", python, "--capture", file, "main.py"]
    subprocess.run([sys.executable, ORIGINS / "run_case.py", case, *command], capture_output=True)


@pytest.mark.parametrize("name", ["listing-moderator", "quiz-builder"])
def test_an_app_crashes_again_without_its_stand_in_until_it_is_fixed(name, python, tmp_path):
    file, case = tmp_path / "crash.capsule", ORIGINS / name
    capture(case, python, file)
    assert "dummy-key" not in file.read_text()
    capsule, app = open_capsule(file), shutil.copytree(case / "app", tmp_path / "app")
    before = replay(capsule, app, python)
    assert (before.status, before.same_crash, before.stopped) == (1, True, ()), before.stderr
    subprocess.run(["git", "apply", case / "fix.diff"], cwd=app, check=True)
    after = replay(capsule, app, python)
    assert after.status == 0 or after.outran_the_capsule, after.stderr


def test_what_one_release_of_an_sdk_recorded_answers_another(python, tmp_path):
    file, case = tmp_path / "crash.capsule", ORIGINS / "listing-moderator"
    capture(case, environment("3.12", "openai==1.99.9", "fastapi"), file)
    capsule = open_capsule(file)
    assert capsule.packages["openai"] == "1.99.9"
    replayed = replay(capsule, case / "app", python)
    assert (replayed.same_crash, replayed.missed) == (True, ()), replayed.stderr


def test_an_mcp_server_is_replayed_without_being_started(python, project, tmp_path):
    file = tmp_path / "crash.capsule"
    captured = crashlab("run", "--python", python, "--capture", file, "tool_client.py", cwd=project)
    replayed = replay(open_capsule(file), project, python, changes={"tool_server.py": None})
    assert replayed.same_crash, replayed.stderr
    assert "20 sides" in replayed.crashes[0].exception.message
    assert replayed.crashes[0].exception.headline in captured.stderr
