import json
import subprocess
import sys

import pytest

from crashlab.api.issues import is_issue_reference, read_issue
from crashlab.model import InputError
from crashlab.readers.github import COMMENT_MARKER
from tests.outside.feeds import traceback
from tests.outside.github import TOKEN, github_stand_in
from tests.support import DATA, crashlab

FIRST = "acme/agent#1"
SYSTEM_INFO = "\n\n> Python Version:  3.10.13 (main)\n\nPackage Information\n---\n> langgraph: 1.0.7\n"


def fenced(error="KeyError: 'total'", function="book"):
    return f"It fails:\n\n```\n{traceback(error, function)}```\n"


def python_of(crash):
    return crash.environment.python and crash.environment.python.value


@pytest.mark.parametrize(
    "source",
    [
        FIRST,
        "Acme/Agent#1",
        "https://github.example/acme/agent/issues/1",
        "https://github.example/acme/agent/issues/1/",
        "https://github.example/acme/agent/issues/1#issuecomment-5",
        "https://github.example/api/v3/repos/acme/agent/issues/1?x=1",
    ],
)
def test_forms_of_reference(github, source):
    github.open_issue(fenced())
    assert is_issue_reference(source)
    assert [crash.exception.name for crash in read_issue(source)] == ["KeyError"]


def test_files_are_not_references(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs" / "run#1").touch()
    assert not any(map(is_issue_reference, ["logs/run#1", "crash.txt", "-", "a/b/c#1", "a/..#1"]))
    assert is_issue_reference("logs/run#2")


def test_recognising_a_reference_loads_no_http_library():
    code = (
        "import sys, crashlab.api.issues as m; m.is_issue_reference('a/b#1'); print('httpx' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_diagnose_reads_an_issue_as_it_reads_the_same_text(github):
    paste = DATA / "pastes" / "issue-body.md"
    github.open_issue(paste.read_text().replace("\n", "\r\n"))
    reports = [
        json.loads(crashlab("diagnose", source, "--format", "json").stdout) for source in (FIRST, paste)
    ]
    assert reports[0]["diagnoses"][0]["crash"]["packages"]["langgraph"] == "1.0.7"
    assert reports[0] == reports[1]


def test_versions_in_the_body_are_the_reporters_alone(github):
    github.open_issue("It crashes, log to follow." + SYSTEM_INFO)
    github.add_comment(1, fenced("OSError: disk", "save"))
    github.add_comment(1, fenced(), user="reporter")
    reporters, strangers = read_issue(FIRST)
    assert (reporters.exception.name, python_of(reporters)) == ("KeyError", "3.10.13")
    assert (strangers.exception.name, python_of(strangers)) == ("OSError", None)


def test_a_commenters_versions_are_not_the_reporters(github):
    github.open_issue(fenced())
    github.add_comment(1, "Works for me." + SYSTEM_INFO)
    github.add_comment(1, "It goes away on Python 3.12.", user="reporter")
    assert python_of(read_issue(FIRST)[0]) is None
    github.add_comment(1, "Sorry, here it is." + SYSTEM_INFO, user="reporter")
    assert python_of(read_issue(FIRST)[0]) == "3.10.13"


def test_the_bodys_versions_stop_applying_once_the_reporter_has_moved_on(github):
    github.open_issue(fenced() + SYSTEM_INFO)
    github.add_comment(1, "On Python 3.12 I get:\n" + fenced("OSError: disk", "save"), user="reporter")
    _, later = read_issue(FIRST)
    assert (python_of(later), later.environment.packages) == ("3.12", {})


def test_repeats_and_quotes_are_one_crash(github):
    github.page_size = 1
    github.open_issue(fenced(), title="KeyError: 'total'")
    github.add_comment(1, "KeyError: 'total'", user="helper")
    github.add_comment(1, fenced(), user="reporter")
    github.add_comment(1, "Same here.\n" + fenced())
    assert [crash.count for crash in read_issue(FIRST)] == [2]


def test_the_title_gives_its_error_to_frames_that_lack_one(github):
    github.open_issue(fenced(error=""), title="KeyError: 'total'")
    [crash] = read_issue(FIRST)
    assert (crash.exception.headline, crash.exception.frames[-1].function) == ("KeyError: 'total'", "book")


def test_a_title_that_only_looks_like_an_error_gives_way_to_a_traceback(github):
    github.open_issue("See below.", title="Error: cannot book a table")
    github.add_comment(1, fenced(), user="helper")
    assert [crash.exception.name for crash in read_issue(FIRST)] == ["KeyError"]


def test_the_title_is_read_when_it_is_all_there_is(github):
    github.open_issue(None, title="KeyError: 'total'", user=None)
    assert read_issue(FIRST)[0].exception.name == "KeyError"


def test_a_flood_of_crashes_is_cut_with_the_reporters_kept(github):
    github.open_issue("Log to follow.")
    for number in range(30):
        github.add_comment(1, fenced(f"Flood{chr(65 + number % 26)}Error: again"))
    github.add_comment(1, fenced(), user="reporter")
    crashes = read_issue(FIRST)
    assert (len(crashes), crashes[0].exception.name) == (20, "KeyError")


def test_a_marked_comment_is_never_read(github):
    github.open_issue("A question.")
    github.add_comment(1, f"{COMMENT_MARKER}\n{fenced()}")
    with pytest.raises(InputError, match="No crash was found in acme/agent#1"):
        read_issue(FIRST)


def test_broken_text_and_secrets_are_cleaned(github):
    key = "sk-ant-api03-" + "Ab1" * 20
    github.open_issue(fenced(f"ValueError: bad \ud83d key {key}"))
    [crash] = read_issue(FIRST)
    assert key not in crash.exception.message
    assert crash.exception.message.encode().startswith(b"bad")


def test_a_transferred_issue_is_followed(github):
    github.add_repository("acme/other")
    github.open_issue("filler", repository="acme/other")
    github.add_comment(github.open_issue("See below."), fenced())
    github.transfer_issue(1, "acme/other")
    assert read_issue(FIRST)[0].exception.name == "KeyError"


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (FIRST, "deleted"),
        ("acme/agent#2", "404"),
        ("https://github.example/acme/agent", "not a GitHub issue"),
    ],
)
def test_what_cannot_be_read_is_explained(github, source, reason):
    github.delete_issue(github.open_issue("gone"))
    result = crashlab("diagnose", source)
    assert result.returncode == 2
    assert reason in result.stderr
    assert TOKEN not in result.stderr


def test_another_enterprise_host_is_read_without_the_token(github):
    with github_stand_in("/api/v3") as enterprise:
        enterprise.open_issue(fenced())
        assert read_issue(enterprise.url.removesuffix("/api/v3") + "/acme/agent/issues/1")
    assert [request.headers.get("authorization") for request in enterprise.exchanges] == [None]
    assert github.exchanges == []


@pytest.mark.parametrize("deleted", [None, "ghost"])
def test_deleted_accounts_are_not_taken_for_one_person(github, deleted):
    github.add_comment(github.open_issue(SYSTEM_INFO, user=deleted), fenced(), deleted)
    assert [python_of(crash) for crash in read_issue(FIRST)] == [None]
