"""Backups, feeds, rule folders, recordings, watch state and sites, after an upgrade."""

import hashlib
import json
import shutil

import pytest
from click.testing import CliRunner

from crashlab.cli import main
from tests.checkpoints.stores import STORES, Database
from tests.outside.feeds import traceback
from tests.outside.github import REPOSITORY


def run(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def diagnoses(*arguments):
    return json.loads(run("diagnose", *arguments, "--format", "json").stdout)["diagnoses"]


def cause(*arguments):
    return diagnoses(*arguments)[0]["findings"][0]


def test_fingerprints_stay_the_same(released):
    expected = json.loads((released / "fingerprints.json").read_text())
    assert len(expected) == 19
    assert expected == {
        name: [each["crash"]["fingerprint"] for each in diagnoses(released / "pastes" / name)]
        for name in expected
    }


def test_a_kept_recording_is_read(released):
    [recording] = released.glob("app/crashes/*.jsonl")
    [diagnosis] = diagnoses(recording)
    assert diagnosis["title"] == "KeyError: 'customer'"
    assert "lookup" in diagnosis["crash"]["graph"]["nodes"]
    assert "langgraph" in diagnosis["crash"]["packages"]
    assert diagnosis["findings"][0]["dimension"] == "state-and-checkpoints"


@pytest.mark.parametrize(
    ("paste", "rule", "title"),
    [
        ("ledger", "sealed-ledger", "The ledger `eu-west` was sealed"),
        ("year-end", "sealed-ledger-at-year-end", "The year-end job booked into `eu-west` in close_year"),
        (
            "approval",
            "our-approval-step-needs-python-311",
            "Our approval step needs Python 3.11, and this is 3.10",
        ),
    ],
)
def test_a_teams_rules_explain_what_they_did(released, paste, rule, title):
    found = cause(released / "pastes" / f"{paste}.txt", "--rules", released / "rules")
    assert (found["rule"], found["certainty"]) == (rule, "likely")
    assert found["title"].startswith(title)


def test_a_teams_rule_still_checks_source(released, tmp_path, monkeypatch):
    monkeypatch.setenv("CRASHLAB_RULES", str(released / "rules"))
    (project := tmp_path / "project").mkdir()
    (project / "graph.py").write_text(
        "from typing import TypedDict\n"
        "from langgraph.graph import START, StateGraph\n"
        "class State(TypedDict):\n"
        "    total: int\n"
        "def add(state):\n"
        "    return {'totl': 1}\n"
        "graph = StateGraph(State).add_node(add).add_edge(START, 'add').compile()\n"
    )
    report = run("check", project, "--format", "json", status=1).stdout
    rules = [finding["rule"] for finding in json.loads(report)["diagnoses"][0]["findings"]]
    assert "our-state-keys-are-declared" in rules


def test_an_installed_feed_is_in_force_and_goes_on_updating(released, restore):
    restore("feed/subscriber")
    feed, year_end = released / "feed", released / "pastes" / "year-end.txt"
    assert cause(year_end)["rule"] == "sealed-ledger"
    # It is signed with the key that the installed feed has since replaced.
    assert "was refused" in run("rules", "update", "--url", feed / "older", status=2).stderr
    assert "sealed-ledger-at-year-end" in run("rules", "update", "--url", feed / "newer").stdout
    assert cause(year_end)["rule"] == "sealed-ledger-at-year-end"


def test_a_new_subscriber_takes_a_released_feed(released):
    run("rules", "update", "--url", released / "feed" / "newer", "--root", released / "feed" / "1.root.json")
    assert cause(released / "pastes" / "approval.txt")["rule"] == "our-approval-step-needs-python-311"


def test_undo_finds_the_backup_of_a_sqlite_store_and_restores_its_rows(restore):
    folder = restore("repair").resolve()
    store = Database(folder / "store.sqlite")
    torn = Database(shutil.copyfile(STORES / "torn-a.sqlite", folder / "torn.sqlite"))
    # The release named a backup after the store's path, and here that is another.
    digest = hashlib.sha256((folder / "store.sqlite").as_uri().encode()).hexdigest()[:12]
    for file in list(folder.glob("checkpoint-backups/sqlite-*")):
        file.rename(file.with_name(f"sqlite-{digest}-{file.name.rpartition('-')[2]}"))
    assert store.rows() != torn.rows()
    run("checkpoints", "repair", store, "--undo")
    assert store.rows() == torn.rows()


def test_undo_restores_the_rows_of_a_postgresql_store(restore, postgres):
    folder = restore("repair")
    store, torn = Database(postgres.new_database()), Database(postgres.new_database())
    for database, dump in ((store, folder / "store.pg.sql"), (torn, STORES / "torn-a.pg.sql")):
        with database.connect() as connection:
            connection.execute(dump.read_bytes())
    [backup] = folder.glob("checkpoint-backups/postgresql-*.backup")
    assert store.rows() != torn.rows()
    run("checkpoints", "repair", store, "--undo", backup)
    assert store.rows() == torn.rows()


@pytest.fixture
def site(released, tmp_path):
    return shutil.copytree(released / "watch" / "site", tmp_path / "site")


@pytest.fixture
def watch(github, released, site, tmp_path):
    """A pass over the issues as the released watcher left them: 4 is closed, and 5 lost its comment."""
    for issue in json.loads((released / "watch" / "issues.json").read_text()):
        github.open_issue(**issue)
    rule = shutil.copytree(released / "rules" / "sealed-ledger", tmp_path / "rules" / "sealed-ledger")
    options = ("--site", site, "--site-url", "https://reports.example/agent", "--rules", rule.parent)
    return lambda *more: run("watch", REPOSITORY, "--once", *options, *more)


def pages(site):
    return {path.relative_to(site).as_posix() for path in site.rglob("*") if path.is_file()}


def assert_the_site_is_whole(site, released):
    assert pages(site) >= pages(released / "watch" / "site")
    for listing, numbers in {
        "causes/sealed-ledger.html": (1, 4, 5),
        "unexplained.html": (3,),
        "atom.xml": (1, 2, 3, 4, 5),
    }.items():
        for number in numbers:
            assert f"reports/acme/agent/{number}.html" in (site / listing).read_text()
    [closed] = json.loads((site / "reports/acme/agent/4.json").read_text())["diagnoses"]
    assert closed["findings"][0]["rule"] == "sealed-ledger"


def test_the_watcher_goes_on_from_its_state_and_comments_only_on_what_is_new(
    github, released, restore, site, watch
):
    state = Database(restore("watch/data") / "watch" / "state.sqlite3")
    state.sql("UPDATE records SET host = ?", github.url)
    github.open_issue(traceback())
    watch("--comment")
    # Only the state knows that the comment on 5 was deleted.
    assert [len(github.comments(number)) for number in range(1, 8)] == [1, 1, 0, 1, 0, 0, 1]
    assert len(github.requests("POST")) == 1
    assert_the_site_is_whole(site, released)


def test_without_its_state_the_watcher_knows_its_site_and_its_comments(github, released, site, watch):
    github.edit_issue(5, locked=True)
    watch("--comment")
    assert not github.requests("POST")
    assert_the_site_is_whole(site, released)
