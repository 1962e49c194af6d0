import json
import re
import subprocess
import sys
import time

import httpx
import pytest
from click.testing import CliRunner

from crashlab.cli import main
from tests.outside import openapi
from tests.outside.feeds import traceback
from tests.outside.github import DROP, REPOSITORY, TOKEN, github_stand_in
from tests.support import DATA, case, crashlab

WATCH = [sys.executable, "-m", "crashlab", "watch", REPOSITORY]


def watch_once(*options):
    result = crashlab("watch", REPOSITORY, "--once", *options)
    assert result.returncode == 0, result.stderr
    return result


def test_from_an_issue_to_a_report_in_a_bucket_and_one_comment(github, s3):
    bucket, site_url = s3.new_prefix()
    options = ("--site", bucket, "--site-url", site_url, "--comment")
    watch_once(*options)

    github.open_issue((DATA / "pastes" / "issue-body.md").read_text(), title="The agent stops")
    assert "acme/agent#1: likely" in watch_once(*options).stdout
    [comment] = github.comments(1)
    link = re.search(r"\[Full report\]\((.+)\)", comment["body"])[1]

    def served_cause():
        page, document = httpx.get(link), httpx.get(link.removesuffix(".html") + ".json")
        assert page.headers["content-type"] == "text/html; charset=utf-8"
        assert document.headers["content-type"] == "application/json"
        rule = document.json()["diagnoses"][0]["findings"][0]["rule"]
        assert rule in page.text
        return rule

    assert served_cause() == case("hitl-async-python-310").parent.name
    assert "3.10" in comment["body"]

    first_text, other = comment["body"], case("thread-pool-drops-context")
    github.edit_issue(1, body=f"Wrong log, sorry:\n```\n{(other / 'crash.txt').read_text()}```")
    watch_once(*options)
    assert served_cause() == other.parent.name
    [edited] = github.comments(1)
    assert edited["id"] == comment["id"]
    assert link in edited["body"] != first_text

    assert "Site updated" not in watch_once(*options).stderr
    assert [request.method for request in github.exchanges if request.body] == ["POST", "PATCH"]
    index, feed = httpx.get(f"{site_url}/index.html"), httpx.get(f"{site_url}/atom.xml")
    style = httpx.get(f"{site_url}/" + re.search(r'"(assets/.+?)"', index.text)[1])
    assert index.headers["cache-control"] == "public, max-age=60"
    assert feed.headers["content-type"].startswith("application/atom+xml")
    assert link in feed.text
    assert style.headers["content-type"].startswith("text/css")
    assert "immutable" in style.headers["cache-control"]
    assert set(map(openapi.validate, github.exchanges)) == {
        "repos/get",
        "users/get-authenticated",
        "issues/list-for-repo",
        "issues/list-comments",
        "issues/create-comment",
        "issues/update-comment",
    }


def test_the_rarer_exchanges_also_fit_githubs_description(github, watch):
    github.login, github.page_size = "github-actions[bot]", 2
    github.add_repository("acme/other")
    for pull_request in (False, False, False, True):
        github.open_issue(traceback(), pull_request=pull_request)
    watch(comment=True)
    github.delete_issue(1)
    github.transfer_issue(2, "acme/other")
    github.rename(REPOSITORY, "acme/renamed")
    watch(REPOSITORY, "acme/typo", failing=True)
    assert {exchange.status for exchange in github.exchanges} == {200, 201, 301, 403, 404, 410}
    assert {"issues/get", "apps/list-repos-accessible-to-installation"} <= set(
        map(openapi.validate, github.exchanges)
    )
    wrong = github.exchanges[0]
    del wrong.reply["owner"]
    with pytest.raises(Exception, match="'owner' is a required property"):
        openapi.validate(wrong)


def test_being_killed_between_posting_and_recording_yields_no_second_comment(github, rules):
    github.open_issue(traceback())
    options = ["--once", "--comment", "--rules", rules]

    def kill():
        process.kill()
        return DROP

    github.fail("POST", "/comments", kill, carried_out=True)
    with subprocess.Popen([*WATCH, *options]) as process:
        assert process.wait() != 0
    assert len(github.comments(1)) == 1
    watch_once(*options)
    assert len(github.comments(1)) == len(github.requests("POST")) == 1


def test_watching_continuously_outlasts_a_failed_pass(github, rules):
    github.fail("GET", "/issues", 422)
    with subprocess.Popen([*WATCH, "--comment", "--interval", "0.2", "--rules", rules]) as process:
        try:
            github.open_issue(traceback())
            deadline = time.monotonic() + 120
            while not github.comments(1) and process.poll() is None and time.monotonic() < deadline:
                time.sleep(0.05)
        finally:
            process.kill()
    assert len(github.comments(1)) == 1


def test_enterprise_with_only_the_base_dependencies(monkeypatch, rules, site):
    extras = ("tuf", "starlette", "sqlalchemy", "dbos", "apprise", "obstore", "cryptography")
    program = f"import sys; sys.modules.update(dict.fromkeys({extras})); import crashlab.cli as c; c.main()"
    with github_stand_in("/api/v3") as enterprise:
        for name, value in enterprise.environment.items():
            monkeypatch.setenv(name, value)
        enterprise.open_issue(traceback())
        options = ["--once", "--comment", "--site", site, "--rules", rules, "--format", "json"]
        output = subprocess.check_output([sys.executable, "-c", program, "watch", REPOSITORY, *options])
    assert json.loads(output)["diagnoses"][0]["findings"][0]["rule"] == "sealed-ledger"
    assert len(enterprise.comments(1)) == 1
    assert (site / "reports/acme/agent/1.json").exists()


def test_a_dry_run_prints_the_comment(github, rules):
    github.open_issue(traceback())
    result = CliRunner().invoke(main, ["watch", REPOSITORY, "--dry-run", "--rules", str(rules)])
    assert "would post this comment" in result.output
    assert "**Fix:** Open a new ledger" in result.output
    assert (result.exit_code, github.comments(1)) == (0, [])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["agent"], "OWNER/REPO"),
        (["acme/.."], "OWNER/REPO"),
        (["acme/typo"], "404"),
        (["acme/typo", "--once"], "404"),
        ([REPOSITORY, "--site-url", "https://reports.example"], "without --site"),
        ([REPOSITORY, "--site", "out", "--site-url", "reports.example"], "https://HOST/PATH"),
        ([REPOSITORY, "--site", "gs://bucket"], "s3://BUCKET"),
        ([REPOSITORY, "--publish-private", "acme/other"], "not watched"),
        ([REPOSITORY, "--format", "json"], "--once"),
    ],
)
def test_unusable_arguments_exit_2(github, arguments, message):
    result = CliRunner().invoke(main, ["watch", *arguments])
    assert result.exit_code == 2
    assert message in result.output


def test_a_wrong_token_exits_2_without_showing_it(github, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", f"wrong-{TOKEN}")
    result = CliRunner().invoke(main, ["watch", REPOSITORY])
    assert result.exit_code == 2
    assert "GITHUB_TOKEN" in result.output
    assert TOKEN not in result.output
