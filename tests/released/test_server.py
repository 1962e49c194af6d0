"""A monitor's database and an app's spool, after an upgrade. The SQL here speaks the released schema."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import time
import uuid
from contextlib import closing
from datetime import datetime, timedelta
from types import SimpleNamespace
from zlib import crc32

import pytest

from tests.checkpoints.stores import Database
from tests.monitor.harness import Project, Server, Webhook, envelope, until
from tests.support import crashlab

DAY = 86_400
TIMES = {
    "crash_groups": ("first_seen", "last_seen", "resolved_at", "sampled_at", "quiet_until"),
    "samples": ("at",),
    "alerts": ("at",),
    "scores": ("at",),
    "deliveries": ("updated_at",),
    "instances": ("heard_at",),
    "receipts": ("hour",),
    "group_counts": ("hour",),
    "project_counts": ("hour",),
}


def picked(document, *names):
    return {name: document[name] for name in names}


def as_if_stopped_today(database, days, webhook):
    """Keeps retention away from the rows, and points the waiting alert at a webhook that exists."""
    for table, columns in TIMES.items():
        database.sql(
            f"UPDATE {table} SET " + ", ".join(f"{name} = {name} + {days * DAY}" for name in columns)
        )
    destination = hashlib.sha256(webhook.url.encode()).hexdigest()[:16]
    jobs = "crashlab_jobs.workflow_status" if database.is_postgres else "workflow_status"
    database.sql("UPDATE deliveries SET destination = ?", destination)
    database.sql(f"UPDATE {jobs} SET queue_name = ? WHERE status = 'DELAYED'", f"alerts-{destination}")


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def upgraded(request, released, tmp_path_factory):
    """Today's server on the released database, and what the released server said of it."""
    stored, folder = released / "server" / request.param, tmp_path_factory.mktemp("upgraded")
    before = json.loads((stored / "expected.json").read_text())
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    database = Database(url or shutil.copy(stored / "monitor.sqlite", folder))
    if url:
        with database.connect() as connection:
            connection.execute((stored / "monitor.pg.sql").read_bytes())
    days = int((time.time() - before["at"]) // DAY)
    with Webhook() as webhook:
        as_if_stopped_today(database, days, webhook)
        options = ("--rules", released / "rules", "--alert", webhook.url, "--retention-days", 36_500)
        server = Server(folder, *options, database_url=url)
        try:
            with closing(server.ready().http):
                projects = {
                    name: Project(server, old["id"], name, old["key"], old["token"])
                    for name, old in before["projects"].items()
                }
                # Read now, so that the tests which send events need not come last.
                groups = {name: list(map(each.detail, each.groups())) for name, each in projects.items()}
                yield SimpleNamespace(
                    server=server,
                    webhook=webhook,
                    before=before,
                    moved=timedelta(days=days),
                    projects=projects,
                    groups=groups,
                    summary=projects["shop"].summary(),
                )
        finally:
            server.kill()
    assert "Traceback" not in server.output, server.output


def pairs(upgraded):
    """Each group as the released server gave it, and as today's does."""
    for name, project in upgraded.before["projects"].items():
        yield from zip(project["groups"], upgraded.groups[name], strict=True)


def moment(text):
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


def test_groups_keep_their_counts_samples_and_crashes(upgraded):
    assert len(list(pairs(upgraded))) == 9
    for old, new in pairs(upgraded):
        same = ("id", "project", "title", "place", "status", "regressed", "count")
        assert picked(new, *same) == picked(old, *same)
        assert abs(moment(new["first_seen"]) - moment(old["first_seen"]) - upgraded.moved).total_seconds() < 1
        assert [count for _, count in new["hourly"]] == [count for _, count in old["hourly"]]
        for was, sample in zip(old["samples"], new["samples"], strict=True):
            assert picked(sample, *was) == was
        was, crash = (group["report"]["diagnoses"][0]["crash"] for group in (old, new))
        same = ("fingerprint", "python", "packages", "warnings")
        assert picked(crash, *same) == picked(was, *same)
        for frame_was, frame in zip(was["stack"], crash["stack"], strict=True):
            assert picked(frame, *frame_was) == frame_was
        if was["graph"]:
            assert picked(crash["graph"], *was["graph"]) == was["graph"]


def test_samples_give_their_groups_a_release_and_an_environment(upgraded):
    tagged = [(old["samples"][-1]["tags"], new) for old, new in pairs(upgraded)]
    assert any(new["first_release"] for _, new in tagged)
    for tags, new in tagged:
        assert new["first_release"] == tags.get("release")
        assert new["environments"] == ([tags["environment"]] if "environment" in tags else [])


def test_stored_diagnoses_are_shown_whole(upgraded):
    """A resolved group is not diagnosed again, so its report is the stored one."""
    resolved = [(old, new) for old, new in pairs(upgraded) if old["status"] == "resolved"]
    assert [bool(old["findings"][0]["rule"]) for old, _ in resolved] == [False, True, True]
    for old, new in resolved:
        for was, finding in zip(old["findings"], new["findings"], strict=True):
            same = ("rule", "title", "explanation", "severity", "certainty", "does_not_help", "guard")
            assert picked(finding, *same) == picked(was, *same)
            for part in ("evidence", "fixes"):
                assert [each["text"] for each in finding[part]] == [each["text"] for each in was[part]]
    causes = [new["findings"][0]["rule"] for _, new in pairs(upgraded) if "Quota" in new["title"]]
    assert causes == ["sealed-ledger"] * 2


def test_health_and_guards_are_kept(upgraded):
    old, new = upgraded.before["projects"]["shop"]["summary"], upgraded.summary
    same = ("id", "name", "groups", "instances", "guard_actions")
    assert picked(new, *same) == picked(old, *same)
    assert "thread-context" in new["guards"]
    assert new["score"] < 50
    scores = [score for _, score in old["score_history"]]
    assert [score for _, score in new["score_history"]][: len(scores)] == scores


def test_tokens_reach_what_they_did(upgraded):
    server, shop = upgraded.server, upgraded.projects["shop"]
    listed = json.loads(crashlab("tokens", "list", "--format", "json", env=server.env).stdout)["tokens"]
    for was, token in zip(upgraded.before["tokens"]["tokens"], listed, strict=True):
        assert picked(token, *was) == was
    revoked = {"Authorization": f"Bearer {upgraded.before['revoked']}"}
    assert server.http.get("/api/v1/groups", headers=revoked).status_code == 401
    [foreign] = upgraded.groups["support"]
    assert shop.request("GET", f"/api/v1/groups/{foreign['id']}").status_code == 404


def test_the_dashboard_shows_every_group(upgraded):
    shop = upgraded.projects["shop"]
    assert "QuotaLedgerError" in shop.get(f"/projects/{shop.id}").text
    for group in upgraded.groups["shop"]:
        assert group["title"].partition(":")[0] in shop.get(f"/groups/{group['id']}").text


def test_the_waiting_alert_is_delivered_and_no_other_is_repeated(upgraded):
    shop, old = upgraded.projects["shop"], upgraded.before["projects"]["shop"]["alerts"]
    assert [alert["deliveries"][0]["state"] for alert in old] == ["sent"] * 7 + ["sending"]
    until(lambda: [alert["deliveries"][0]["state"] for alert in shop.alerts()[:8]] == ["sent"] * 8)
    same = ("id", "kind", "group")
    assert [picked(alert, *same) for alert in shop.alerts()[:8]] == [picked(alert, *same) for alert in old]
    [alert] = [each for each in upgraded.webhook.about(shop) if "New crash" in each["title"]]
    assert "us-east was sealed" in alert["message"]


def test_a_new_event_joins_its_old_group_and_a_resent_one_counts_once(upgraded):
    shop, sent = upgraded.projects["shop"], upgraded.before["sent"]

    def send():
        shop.post("envelope", envelope(sent["sentry"])).raise_for_status()
        shop.post("/v1/logs", json.dumps(sent["otlp"]), Content_Type="application/json").raise_for_status()
        shop.post("crashlab", json.dumps(sent["crashlab"])).raise_for_status()
        return {group["id"]: group["count"] for group in shop.groups()}

    counts = {group["id"]: group["count"] for group in upgraded.groups["shop"]}
    assert send() == counts
    sent["sentry"]["event_id"] = uuid.uuid4().hex
    sent["otlp"]["resourceLogs"][0]["scopeLogs"][0]["logRecords"][0]["traceId"] = uuid.uuid4().hex
    sent["crashlab"] |= {"id": uuid.uuid4().hex, "time": time.time()}
    assert send() == counts | {group: counts[group] + 1 for group in (1, 2, 3)}
    assert {alert["group"] for alert in shop.alerts() if alert["kind"] == "regression"} == {2, 3}


def test_an_upgraded_app_sends_what_its_spool_held(upgraded, restore):
    project, folder = upgraded.server.project(), restore("app")
    url = f"{upgraded.server.url}/api/{project.id}/crashlab/"
    # The release named these folders after the project's address, and here that is another.
    for old in list(folder.glob("*/1-*")):
        old.rename(old.with_name(f"{project.id}-{crc32(url.encode()):08x}"))
    program = "import crashlab, sys; crashlab.init(sys.argv[1]); sys.stdin.read()"
    command = [sys.executable, "-c", program, project.dsn]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=os.environ | {"CRASHLAB_DATA": str(folder)}):
        groups = project.diagnosed(4)
    assert sorted((group["place"], group["count"]) for group in groups) == [
        ("app.py in <module>", 1),
        ("app.py in <module>", 2),
        ("app.py in lookup", 1),
        ("native.py in embed", 1),
    ]
    assert not list(folder.glob("spool/*/*.gz"))
