"""New rules on a running server, and the GitHub watcher inside it."""

import sqlalchemy as sa

from tests.monitor.harness import until, write_rule
from tests.outside import feeds
from tests.outside.github import REPOSITORY
from tests.outside.web import serving_folder

SECRET = "the secret of the webhook"


def best_rule(project, group):
    return project.detail(group)["findings"][0]["rule"]


def test_a_crash_becomes_diagnosed_after_a_new_rule_is_published(launch, feed, tmp_path):
    feed.publish()
    (tmp_path / "team").mkdir()
    with serving_folder(feed.folder) as url:
        options = ("--feed-interval", 1, "--rules", tmp_path / "team")
        server = launch("serve", *options, env=feed.environment | {"CRASHLAB_FEED_URL": url}).ready()
        project = server.project()
        project.crash("ledger eu-west is sealed", "QuotaLedgerError")
        project.crash("ledger us-east is sealed", "QuotaLedgerError")
        project.crash("none left", "OutOfStock")
        stock, resolved, ledger = project.diagnosed(3)
        project.set_status(resolved, "resolved")
        assert best_rule(project, ledger) is None

        feed.publish({"sealed-ledger": feeds.rule_text(more='guard = "checkpoint-snapshot"')})
        assert until(lambda: best_rule(project, ledger)) == "sealed-ledger"
        assert project.runtime("heartbeat", instance="a", interval=60).json() == {
            "guards": ["checkpoint-snapshot"]
        }
        assert best_rule(project, resolved) is None
        project.set_status(resolved, "open")
        assert until(lambda: best_rule(project, resolved)) == "sealed-ledger"

        feed.expire()
        until(lambda: "The rules stay as they are" in server.output)
        until(lambda: "The rule feed could not be used" in project.get("/").text)
        write_rule(tmp_path / "team", "stock-runs-out", "OutOfStock")
        assert until(lambda: best_rule(project, stock)) == "stock-runs-out"
        assert best_rule(project, ledger) == "sealed-ledger"
        pasted = project.request("POST", "/api/v1/diagnose", json={"text": feeds.traceback()}).json()
        assert pasted["diagnoses"][0]["findings"][0]["rule"] == "sealed-ledger"
    assert [alert["kind"] for alert in project.alerts()] == ["new"] * 3


def test_two_servers_poll_once_between_them_and_take_signed_webhooks(launch, github, tmp_path):
    first = github.open_issue(feeds.traceback())
    options = ("--watch", REPOSITORY, "--comment", "--site", tmp_path / "site", "--interval", 10**9)
    options += ("--rules", feeds.write_rule(tmp_path / "rules"))
    servers = [launch("serve", *options, env={"CRASHLAB_GITHUB_WEBHOOK_SECRET": SECRET}) for _ in range(2)]
    for server in servers:
        server.ready()
    until(lambda: github.comments(first))
    assert (tmp_path / "site" / "index.html").exists()

    def deliver(body, headers):
        return servers[1].http.post("/github/webhook", content=body, headers=headers).status_code

    forged, signed = (github.open_issue(feeds.traceback()) for _ in range(2))
    assert deliver(*github.webhook(forged, "a guess")) == 401
    assert deliver(github.webhook(forged, SECRET)[0], {"X-GitHub-Event": "issues"}) == 401
    body, headers = github.webhook(signed, SECRET)
    assert deliver(body, headers | {"X-GitHub-Event": "ping"}) == 200
    assert deliver(body, headers) == 202
    [comment] = until(lambda: github.comments(signed))
    assert "was sealed" in comment["body"]
    assert (len(github.comments(first)), github.comments(forged)) == (1, [])
    polls = [
        job
        for job in servers[0].sql(sa.text("SELECT name FROM workflow_status"))
        if job.name == "github-poll"
    ]
    assert len(polls) == 1


def test_there_is_no_webhook_without_a_repository_to_watch(server):
    assert server.http.post("/github/webhook", content=b"{}").status_code == 404
