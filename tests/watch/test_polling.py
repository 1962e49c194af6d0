import shutil
import sqlite3
from contextlib import closing

import pytest

from crashlab.model import InputError
from tests.outside.feeds import rule_text, traceback, write_rule
from tests.outside.github import REPOSITORY

DAY = 24 * 3600


def names(outcome):
    return [issue.name for issue in outcome.issues]


def published(site):
    return sorted(path.relative_to(site / "reports").as_posix() for path in site.glob("reports/*/*/*.html"))


def test_the_first_run_reads_the_open_issues_that_hold_a_crash(github, watch):
    github.page_size = 2
    github.open_issue(traceback())
    github.open_issue(traceback(), pull_request=True)
    github.open_issue("A feature request.")
    github.open_issue(traceback(), state="closed", updated_at="2020-01-01T00:00:00Z")
    github.add_comment(github.open_issue(None), traceback("KeyError: 'total'"))
    assert names(watch()) == ["acme/agent#1", "acme/agent#5"]
    assert names(watch()) == []


def test_a_quiet_repository_costs_only_304s(github, watch):
    github.open_issue(traceback())
    watch()
    watch()
    github.exchanges.clear()
    assert watch().files_changed == 0
    assert [request.status for request in github.exchanges] == [304, 304]


def test_an_empty_repository_is_watched_for_its_first_issue(github, watch, site):
    assert names(watch()) == names(watch()) == []
    assert github.exchanges[-1].status == 304
    assert (site / "index.html").exists()
    github.open_issue(traceback())
    assert names(watch()) == ["acme/agent#1"]


def test_only_what_changed_is_read_again(github, watch):
    for _ in range(2):
        github.add_comment(github.open_issue(traceback()), "Me too.")
    watch()
    github.edit_issue(2, body=traceback("KeyError: 'total'"))
    github.open_issue(traceback(), state="closed")
    github.exchanges.clear()
    assert names(watch()) == ["acme/agent#2", "acme/agent#3"]
    assert [request.path for request in github.requests("GET", "/comments")] == [
        "/repos/acme/agent/issues/2/comments"
    ]


def test_an_edit_within_the_same_second_is_seen(github, watch):
    github.open_issue("Log to follow.", updated_at="2026-01-01T00:00:00Z")
    watch()
    watch()
    github.edit_issue(1, body=traceback(), updated_at="2026-01-01T00:00:00Z")
    assert names(watch()) == ["acme/agent#1"]


def test_issues_that_share_a_cause_are_linked(github, watch):
    github.add_repository("acme/other")
    github.open_issue(traceback())
    github.open_issue(traceback("KeyError: 'total'"))
    github.open_issue(traceback(function="close"), repository="acme/other")
    outcome = watch(REPOSITORY, "acme/other")
    assert [issue.same_cause for issue in outcome.issues] == [("acme/other#1",), (), ("acme/agent#1",)]


def test_an_issue_that_github_fails_on_is_not_lost_and_holds_up_no_other(github, watch):
    github.add_comment(github.open_issue(traceback()), "Me too.")
    github.open_issue(traceback())
    github.fail("GET", "/issues/1/comments", 502, times=4)
    assert names(watch(failing=True)) == ["acme/agent#2"]
    assert names(watch()) == ["acme/agent#1"]


def test_a_missing_repository_holds_up_no_other(github, watch):
    github.open_issue(traceback())
    assert names(watch("acme/typo", REPOSITORY, failing=True)) == ["acme/agent#1"]


def test_a_rate_limit_is_respected_across_restarts(github, watch, sleepless):
    github.open_issue(traceback())
    github.fail("GET", "/issues", 429, {"Retry-After": 3000})
    watch(failing=True)
    github.exchanges.clear()
    watch(failing=True)
    assert github.exchanges == []
    sleepless.sleep(3000)
    assert names(watch()) == ["acme/agent#1"]


def test_deleted_transferred_and_emptied_issues_leave_the_site(github, watch, site):
    github.add_repository("acme/other")
    for _ in range(4):
        github.open_issue(traceback())
    watch(REPOSITORY, "acme/other")
    github.delete_issue(1)
    github.transfer_issue(2, "acme/other")
    github.edit_issue(3, body="Never mind.")
    watch(REPOSITORY, "acme/other")
    assert published(site) == ["acme/agent/4.html", "acme/other/1.html"]
    assert not (site / "reports/acme/agent/1.json").exists()


def test_a_closed_issue_keeps_its_report_until_it_is_deleted(github, watch, site, sleepless):
    github.open_issue(traceback())
    watch()
    github.edit_issue(1, state="closed")
    watch()
    assert "closed" in (site / "reports/acme/agent/1.html").read_text()
    github.delete_issue(1)
    sleepless.sleep(8 * DAY)
    watch()
    assert published(site) == []


def test_lost_state_loses_no_report_and_keeps_no_deleted_one(github, watch, site, data):
    for _ in range(3):
        github.open_issue(traceback())
    watch()
    github.edit_issue(1, state="closed")
    watch()
    shutil.rmtree(data)
    assert watch().files_changed == 0
    shutil.rmtree(data)
    github.delete_issue(2)
    watch()
    assert published(site) == ["acme/agent/1.html", "acme/agent/3.html"]


def test_an_outage_with_no_state_leaves_the_site_alone(github, watch, site, data):
    github.open_issue(traceback())
    watch()
    shutil.rmtree(data)
    github.fail("GET", REPOSITORY, 503, times=4)
    watch(failing=True)
    assert published(site) == ["acme/agent/1.html"]


def test_a_renamed_repository_keeps_its_report_urls(github, watch, site):
    github.open_issue(traceback())
    watch()
    github.rename(REPOSITORY, "acme/renamed")
    github.open_issue(traceback(), repository="acme/renamed")
    watch(comment=True)
    assert published(site) == ["acme/agent/1.html", "acme/agent/2.html"]
    assert len(github.comments(2)) == 1


def test_a_new_repository_under_an_old_name_starts_afresh(github, watch, site):
    github.open_issue(traceback())
    github.open_issue(traceback())
    watch(comment=True)
    github.add_repository(REPOSITORY)
    github.open_issue(traceback())
    watch(comment=True)
    assert published(site) == ["acme/agent/1.html"]
    assert len(github.comments(1)) == 1


def test_a_private_repository_is_published_only_by_name(github, watch, site):
    github.add_repository("acme/secret", private=True)
    github.open_issue(traceback(), repository="acme/secret")
    github.open_issue(traceback())

    def mentions():
        return [path for path in site.rglob("*.*") if "acme/secret" in path.read_text()]

    outcome = watch(REPOSITORY, "acme/secret", comment=True)
    assert "--publish-private acme/secret" in outcome.notes[0]
    assert mentions() == []
    assert "reports.example" not in github.comments(1, "acme/secret")[0]["body"]
    watch(REPOSITORY, "acme/secret", publish_private=("Acme/Secret",))
    assert published(site) == ["acme/agent/1.html", "acme/secret/1.html"]
    watch(REPOSITORY, "acme/secret")
    assert mentions() == []


@pytest.mark.parametrize("token", ["stand-in-token", None])
def test_a_repository_that_turns_private_leaves_the_site(github, watch, site, token):
    github.open_issue(traceback())
    watch(token=token)
    github.repositories[REPOSITORY].private = True
    watch(token=token, failing=token is None)
    assert published(site) == []


def test_a_new_rule_reaches_issues_that_did_not_change(github, watch, rules):
    github.open_issue(traceback("VaultError: ledger one is sealed"))
    assert "cause not known" in str(watch().issues[0])
    write_rule(rules, "sealed-vault", rule_text(type="VaultError"))
    assert str(watch().issues[0]) == "acme/agent#1: likely: The ledger one was sealed"


def test_newer_or_damaged_state_is_refused(watch, data):
    watch()
    path = data / "watch" / "state.sqlite3"
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="newer crashlab"):
        watch()
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(InputError, match="can be deleted"):
        watch()


def test_a_retired_api_version_withdraws_no_report(github, watch, site):
    github.open_issue(traceback())
    watch()
    github.retired_versions.add(github.exchanges[0].headers["x-github-api-version"])
    [problem] = watch(failing=True).problems
    assert "Upgrade crashlab" in problem.next_step
    assert (site / "reports/acme/agent/1.html").exists()


def test_a_limit_reached_without_a_token_does_not_hold_for_one(github, watch):
    github.open_issue(traceback())
    github.fail("GET", "/agent", 403, {"Retry-After": 3000})
    for _ in range(2):
        watch(token=None, failing=True)
    assert len(github.exchanges) == 1
    assert len(watch().issues) == 1
