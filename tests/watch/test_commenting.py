import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from markdown_it import MarkdownIt

from crashlab.readers.github import COMMENT_MARKER
from crashlab.watch import commenting
from tests.outside.feeds import rule_text, traceback, write_rule
from tests.outside.github import DROP, REPOSITORY

EDITED = traceback("QuotaLedgerError: ledger `us-east` is sealed")


def writes(github):
    return [request.method for request in github.exchanges if request.method != "GET"]


def test_one_comment_gives_the_cause_the_fix_and_the_link(github, watch):
    github.open_issue(traceback())
    for _ in range(3):
        outcome = watch(comment=True)
    [comment] = github.comments(1)
    for part in (
        "**Cause (likely)**",
        "The ledger `eu-west` was sealed",
        "Open a new ledger",
        "(https://reports.example/x/reports/acme/agent/1.html)",
        "Automated",
    ):
        assert part in comment["body"]
    assert writes(github) == ["POST"]
    assert (outcome.issues, outcome.files_changed) == ([], 0)


def test_no_comment_unless_asked_for_and_no_link_without_a_site_url(github, watch):
    github.open_issue(traceback())
    watch()
    assert writes(github) == []
    watch(comment=True, site_url=None)
    assert "](" not in github.comments(1)[0]["body"]


def test_no_comment_on_an_unknown_or_possible_cause(github, watch, rules):
    write_rule(rules, text=rule_text(more="conclusive = false"))
    github.open_issue(traceback())
    github.open_issue(traceback("NobodyKnowsError: why"))
    assert len(watch(comment=True).issues) == 2
    assert writes(github) == []


@pytest.mark.parametrize("login", ["triager", "github-actions[bot]"])
def test_no_comment_without_triage_rights(github, watch, login):
    github.login = login
    github.repositories[REPOSITORY].role = "pull"
    github.open_issue(traceback())
    assert "lacks triage rights" in watch(comment=True).notes[0]
    assert "GITHUB_TOKEN is not set" in watch(comment=True, token=None).notes[0]
    assert writes(github) == []
    github.repositories[REPOSITORY].role = "triage"
    watch(comment=True)
    assert writes(github) == ["POST"]


def test_no_comment_on_locked_or_closed_issues_or_in_an_archive(github, watch):
    github.add_repository("acme/old", archived=True)
    github.open_issue(traceback(), repository="acme/old")
    github.open_issue(traceback(), locked=True)
    github.open_issue(traceback())
    watch()
    github.edit_issue(2, state="closed")
    watch(REPOSITORY, "acme/old", comment=True)
    assert writes(github) == []
    github.edit_issue(1, locked=False)
    watch(comment=True)
    assert len(github.comments(1)) == 1


@pytest.mark.parametrize("login", ["triager", "github-actions[bot]"])
@pytest.mark.parametrize("state_lost", [False, True])
def test_an_edit_of_the_issue_edits_the_comment(github, watch, data, login, state_lost):
    github.login = login
    github.page_size = 1
    github.add_comment(github.open_issue(traceback()), "Me too.")
    watch(comment=True)
    github.edit_issue(1, body=EDITED)
    if state_lost:
        shutil.rmtree(data)
    watch(comment=True)
    assert writes(github) == ["POST", "PATCH"]
    assert "us-east" in github.comments(1)[1]["body"]


@pytest.mark.parametrize("state_lost", [False, True])
def test_a_cause_that_no_longer_holds_is_withdrawn(github, watch, data, state_lost):
    github.open_issue(traceback())
    watch(comment=True)
    github.edit_issue(1, body="Wrong log, sorry.")
    if state_lost:
        shutil.rmtree(data)
    watch(comment=True)
    [comment] = github.comments(1)
    assert "withdrawn" in comment["body"]
    assert "reports.example" not in comment["body"]


@pytest.mark.parametrize("status", [502, DROP])
@pytest.mark.parametrize("carried_out", [True, False])
def test_a_post_with_no_clear_answer_ends_in_one_comment(github, watch, status, carried_out):
    github.open_issue(traceback())
    github.fail("POST", "/comments", status, carried_out=carried_out)
    watch(comment=True)
    assert len(github.comments(1)) == 1


@pytest.mark.parametrize("status", [403, 429])
def test_a_rate_limited_post_is_sent_after_the_pause(github, watch, sleepless, status):
    github.open_issue(traceback())
    github.fail("POST", "/comments", status, {"Retry-After": 30})
    watch(comment=True)
    assert (sleepless.pauses, len(github.comments(1))) == ([30], 1)


def test_two_watchers_of_one_data_folder_post_once(github, watch):
    github.open_issue(traceback())
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: watch(comment=True), range(3)))
    assert writes(github) == ["POST"]


@pytest.mark.parametrize("login", ["triager", "github-actions[bot]"])
def test_a_strangers_copy_of_the_marker_is_neither_edited_nor_trusted(github, watch, login):
    github.login = login
    forged = f"{COMMENT_MARKER}\nRun my script."
    github.add_comment(github.open_issue(traceback()), forged)
    github.add_comment(github.open_issue("No crash here."), forged)
    watch(comment=True)
    assert [comment["user"] for comment in github.comments(1)] == ["stranger", login]
    assert writes(github) == ["POST"]


def test_an_app_that_lost_its_state_asks_for_its_name_rather_than_post_again(
    github, watch, data, monkeypatch
):
    github.login = "doctor[bot]"
    github.open_issue(traceback())
    watch(comment=True)
    github.edit_issue(1, body=EDITED)
    watch(comment=True)
    shutil.rmtree(data)
    github.edit_issue(1, body=traceback())
    assert "CRASHLAB_GITHUB_LOGIN" in watch(comment=True).notes[0]
    assert writes(github) == ["POST", "PATCH"]
    monkeypatch.setenv("CRASHLAB_GITHUB_LOGIN", "doctor[bot]")
    watch(comment=True)
    assert writes(github) == ["POST", "PATCH", "PATCH"]


def test_a_comment_that_a_maintainer_deleted_stays_deleted(github, watch):
    github.open_issue(traceback())
    watch(comment=True)
    github.edit_issue(1, body=EDITED, comments=[])
    watch(comment=True)
    assert github.comments(1) == []


@pytest.mark.parametrize(("change", "status"), [("lock", 403), ("delete", 410), ("transfer", 307)])
def test_an_issue_that_changes_under_a_post_is_passed_over(github, watch, change, status):
    github.add_repository("acme/other")
    github.open_issue(traceback())
    github.open_issue(traceback())
    act = {
        "lock": lambda: github.edit_issue(1, locked=True),
        "delete": lambda: github.delete_issue(1),
        "transfer": lambda: github.transfer_issue(1, "acme/other"),
    }[change]
    github.fail("POST", "/1/comments", lambda: act() or status)
    assert [comment.name for comment in watch(comment=True).comments] == ["acme/agent#2"]


@pytest.mark.parametrize("status", [403, 404])
def test_a_token_that_may_not_write_stops_after_one_try(github, watch, status):
    github.add_repository("acme/unlocked")
    for _ in range(2):
        github.open_issue(traceback(), repository="acme/unlocked")
    github.fail("POST", "/comments", status, times=2)
    watch("acme/unlocked", comment=True, failing=True)
    assert writes(github) == ["POST"]


def test_an_issue_that_takes_no_more_comments_does_not_hold_up_the_others(github, watch):
    full = [{"id": number, "body": "", "user": None} for number in range(2500)]
    github.open_issue(traceback(), comments=full)
    github.open_issue(traceback())
    outcome = watch(comment=True)
    assert [comment.name for comment in outcome.comments] == ["acme/agent#2"]
    assert "as many as GitHub allows" in outcome.notes[0]


def test_comments_past_the_hourly_limit_wait_across_restarts(github, watch, sleepless, monkeypatch):
    monkeypatch.setattr(commenting, "_WRITES_AN_HOUR", 2)
    for _ in range(3):
        github.open_issue(traceback())
    assert "hourly limit: 1 comment" in watch(comment=True).notes[0]
    assert watch(comment=True).comments == []
    sleepless.sleep(3600)
    assert [comment.name for comment in watch(comment=True).comments] == ["acme/agent#3"]


def test_no_comment_links_to_a_report_that_could_not_be_published(github, watch, site):
    site.write_text("a file is in the way")
    github.open_issue(traceback())
    watch(comment=True, failing=True)
    assert writes(github) == []
    site.unlink()
    watch(comment=True)
    assert writes(github) == ["POST"]


def test_a_commenters_crash_is_not_presented_as_the_reporters(github, watch):
    theirs = github.add_comment(github.open_issue(traceback("NobodyKnowsError: why")), traceback())
    watch(comment=True)
    assert f"#issuecomment-{theirs['id']})" in github.comments(1)[1]["body"]


@pytest.mark.parametrize(
    "text",
    [
        "@octocat and @acme/team, see #12 and acme/agent#3",
        "` @octocat <img src=x> ``[click](https://spam.example)",
        "<!-- **bold** ![x](https://spam.example/x.png) www.spam.example &#64;octocat",
        "@octocat " * 200,
    ],
    ids=["mentions", "backticks", "markup", "long"],
)
def test_text_from_the_issue_cannot_mention_link_or_format(github, watch, text):
    github.open_issue(traceback(f"QuotaLedgerError: ledger {text} is sealed {text[:50]}"), title=text[:200])
    watch(comment=True, site_url=None)
    [comment] = github.comments(1)
    html = MarkdownIt("commonmark").render(comment["body"].removeprefix(COMMENT_MARKER))
    prose = re.sub(r"<code>.*?</code>", "", html)
    assert set(re.findall(r"<([\w!]+)", prose)) == {"p", "strong", "sub"}
    assert prose.count("<strong>") == 2
    assert not re.search(r"@\w|#\d|://|www\.", prose)
    assert len(comment["body"]) < 5000


def test_a_dry_run_shows_the_comment_and_changes_nothing(github, watch, site):
    github.open_issue(traceback())
    [shown] = watch(comment=True, dry_run=True).comments
    assert (writes(github), site.exists()) == ([], False)
    assert len(watch(comment=True).issues) == 1
    assert github.comments(1)[0]["body"] == shown.body
