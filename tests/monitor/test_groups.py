"""The life of a group, on both databases."""

import time
from contextlib import closing

import pytest
import sqlalchemy as sa

from crashlab.monitor.store import schema
from crashlab.monitor.store.database import Database
from crashlab.monitor.store.retention import prune
from crashlab.monitor.store.schema import DAY, HOUR, hour_of
from tests.monitor.harness import envelope, event, until


@pytest.fixture
def project(project_on_each_database):
    return project_on_each_database


def kinds(project):
    return [alert["kind"] for alert in project.alerts()]


def give_a_past(project, group, hourly):
    """Make it so that the group has been crashing at this rate for a day."""
    now = time.time()
    older = schema.groups.update().where(schema.groups.c.id == group["id"])
    project.server.sql(older.values(first_seen=now - 2 * DAY, quiet_until=0))
    rows = [
        {"group_id": group["id"], "hour": hour_of(now) - n * HOUR, "events": hourly} for n in range(2, 25)
    ]
    project.server.sql(schema.group_counts.insert().values(rows))


def test_one_bug_is_one_group_whatever_its_ids(project):
    for call in ("call_Ab12Cd34Ef56", "call_Zy98Xw76Vu54", "call_Qq11Rr22Ss33"):
        project.crash(f"No result for {call}")
    project.crash("No result for call_Ab12Cd34Ef56", function="other_agent")
    assert [(group["place"], group["count"]) for group in project.groups()] == [
        ("agent.py in other_agent", 1),
        ("agent.py in work", 3),
    ]


def test_a_resent_event_counts_once_in_its_own_project(project):
    once, other = event(), project.server.project()
    for body in (envelope(once, once), envelope(once)):
        assert project.post("envelope", body).status_code == 200
    other.post("envelope", envelope(once))
    assert [group["count"] for group in (*project.groups(), *other.groups())] == [1, 1]


def test_mere_repeats_count_once_and_date_their_group(project):
    project.crash(times=3, timestamp=time.time() - 60)
    [before] = project.groups()
    once, twice = event(), event()
    for body in (envelope(once), envelope(once, event()), envelope(twice, twice)):
        assert project.post("envelope", body).status_code == 200
    project.crash(timestamp=time.time() - 30)
    [group] = project.groups()
    assert group["count"] == sum(events for _, events in project.detail(group)["hourly"]) == 7
    assert (group["first_seen"], group["last_seen"] > before["last_seen"]) == (before["first_seen"], True)


def test_ten_thousand_equal_crashes_send_one_alert_and_keep_a_few_samples(project, webhook):
    project.crash("none left", "OutOfStock", times=10_000)
    [group] = project.diagnosed()
    detail = project.detail(group)
    assert group["count"] == sum(events for _, events in detail["hourly"]) == 10_000
    assert detail["report"]["diagnoses"][0]["crash"]["count"] == 10_000
    assert len(detail["samples"]) == 3
    [alert] = until(lambda: webhook.about(project))
    assert kinds(project) == ["new"]
    assert alert["title"] == f"[{project.name}] New crash: OutOfStock: none left"
    assert alert["message"].splitlines()[-3:] == [
        "Cause (likely): The cause of OutOfStock",
        "Fix: Mend OutOfStock.",
        f"Report: {project.server.url}/groups/{group['id']}",
    ]


def test_a_group_is_diagnosed_again_only_for_better_evidence(project):
    def stored():
        query = sa.select(schema.reports.c.diagnosed_at).where(schema.reports.c.group_id == group["id"])
        return project.server.sql(query)

    def packages():
        return project.detail(group)["report"]["diagnoses"][0]["crash"]["packages"]

    project.crash()
    [group] = project.diagnosed()
    first = stored()
    project.crash(times=5)
    project.crash(function="a_later_group")
    project.diagnosed(2)
    assert stored() == first
    project.crash(modules={"LangGraph": "1.0.7"})
    assert until(packages) == {"langgraph": "1.0.7"}
    project.crash()
    assert packages() == {"langgraph": "1.0.7"}


def test_a_resolved_group_that_returns_is_a_regression(project, webhook):
    project.crash(modules={"langgraph": "1.0.7"})
    [group] = project.diagnosed()
    assert project.set_status(group, "resolved")["status"] == "resolved"
    project.crash(times=2, modules={"langgraph": "1.2.0"})
    [group] = project.groups(status="regressed")
    assert (group["status"], group["regressed"], group["count"]) == ("open", True, 3)
    until(lambda: any("Regression" in alert["title"] for alert in webhook.about(project)))
    assert kinds(project) == ["new", "regression"]
    assert project.detail(group)["report"]["diagnoses"][0]["crash"]["packages"] == {"langgraph": "1.2.0"}


def test_a_crash_from_before_the_fix_is_counted_but_is_no_regression(project):
    project.crash()
    project.set_status(project.groups()[0], "resolved")
    late = envelope(event(timestamp=1000.0)).replace("{}", '{"sent_at": 4600.0}', 1)
    project.post("envelope", late).raise_for_status()
    assert [(group["status"], group["count"]) for group in project.groups()] == [("resolved", 2)]


@pytest.mark.parametrize(
    ("hourly", "status", "alerts"),
    [(1, "open", ["new", "spike"]), (100, "open", ["new"]), (1, "muted", ["new"])],
)
def test_a_spike_is_a_rise_over_the_usual_rate(project, webhook, hourly, status, alerts):
    project.crash()
    [group] = project.diagnosed()
    give_a_past(project, group, hourly)
    project.set_status(group, status)
    for _ in range(3):
        project.crash(times=60)
    assert kinds(project) == alerts
    assert project.groups()[0]["status"] == status
    until(lambda: len(webhook.about(project)) == len(alerts))


def test_a_burst_that_spans_two_hours_in_an_old_group_is_a_spike(project):
    def crash(age, times):
        events = [event(timestamp=1e9 - age, environment="production") for _ in range(times)]
        project.post("envelope", envelope(*events).replace("{}", '{"sent_at": 1e9}', 1)).raise_for_status()

    crash(3 * DAY, 1)
    crash(HOUR, 30)
    assert kinds(project) == ["new"]
    crash(0, 30)
    assert kinds(project) == ["new", "spike"]
    assert project.alerts()[1]["detail"] == (
        "60 events in this hour and the last, against 0.0 an hour before. From environment production."
    )


def test_an_error_message_without_a_traceback_is_a_group(project):
    for name in ("ann", "bob"):
        entry = {"message": "The order of %s failed", "params": [name]}
        project.post("envelope", envelope({"level": "error", "logentry": entry})).raise_for_status()
    [group] = project.diagnosed()
    assert (group["title"], group["count"], group["kind"]) == ("The order of ann failed", 2, "crash")
    assert "logging.exception" in group["findings"][0]["to_confirm"]


def test_events_are_filtered_by_environment_and_release(project):
    project.crash("both", release="shop@1.0", environment="staging")
    project.crash("both", release="shop@1.1", environment="production", times=2)
    project.crash("staged", release="shop@1.1", environment="staging")
    project.crash("bare")

    def titles(**filters):
        return [group["title"].partition(": ")[2] for group in project.groups(**filters)]

    assert [(group["first_release"], group["environments"]) for group in project.groups()] == [
        (None, []),
        ("shop@1.1", ["staging"]),
        ("shop@1.0", ["production", "staging"]),
    ]
    assert titles(environment="production") == titles(release="shop@1.0") == ["both"]
    assert titles(environment="staging", release="shop@1.1") == ["staged"]
    assert titles(environment="\0") == titles(kind="stall") == []
    assert len(titles(kind="crash")) == 3
    assert project.detail(project.groups()[2])["releases"] == {"shop@1.1": 2, "shop@1.0": 1}
    assert "2 failures in 24 hours" in project.get(f"/projects/{project.id}", environment="production").text


def test_a_group_shows_the_packages_that_changed_with_its_first_release(project):
    def run(release, environment, **packages):
        beat = {"instance": release, "interval": 3600, "packages": packages}
        project.runtime("heartbeat", release=release, environment=environment, **beat).raise_for_status()

    run("1.0", "production", langgraph="1.0.7", httpx="0.28", retired="1")
    run("1.1", "staging", langgraph="1.2.0", httpx="0.28")
    project.crash(release="1.2", environment="production", modules={"LangGraph": "1.2.0", "httpx": "0.28"})
    project.crash("in the first", release="1.0", environment="production")
    first, later = map(project.detail, project.groups())
    assert first["package_changes"] is None
    assert later["package_changes"] == {
        "since": "1.0",
        "packages": [
            {"package": "langgraph", "before": "1.0.7", "after": "1.2.0"},
            {"package": "retired", "before": "1", "after": None},
        ],
    }


@pytest.mark.parametrize("new", ["shop@1.4.1", "9fde2d6", None])
def test_resolved_in_the_next_release_is_quiet_for_old_instances_only(project, new):
    project.runtime("heartbeat", instance="canary", interval=3600, release="shop@1.6.0")
    for release in ("shop@1.4.0", "shop@1.5.0"):
        project.crash(release=release)
    [group] = project.groups()
    assert project.set_status(group, "resolved", in_next_release=True)["in_next_release"]
    for old in ("shop@1.4.0", "shop@1.6.0", "shop@1.3.0", "shop@1.3.0"):
        project.crash(release=old)
    assert (project.groups()[0]["status"], kinds(project)) == ("resolved", ["new"])
    project.post("envelope", envelope(event(release=new), event(release="shop@1.4.0"))).raise_for_status()
    [group] = project.groups(status="regressed")
    assert (group["count"], group["in_next_release"], kinds(project)) == (8, False, ["new", "regression"])
    assert project.alerts()[1]["detail"] == (f"From release {new}." if new else "")


def test_without_releases_there_is_no_next_one(project):
    project.crash()
    path = f"/api/v1/groups/{project.groups()[0]['id']}"
    for status, refusal in (("resolved", 409), ("muted", 400)):
        reply = project.request("PATCH", path, json={"status": status, "in_next_release": True})
        assert reply.status_code == refusal
    assert project.groups()[0]["status"] == "open"


def test_a_released_group_of_a_runaway_graph_keeps_its_graph_and_no_other(project):
    def run_away(edges, **run):
        exception = {"type": "GraphRecursionError", "message": "Recursion limit of 25 reached"}
        run |= {"nodes": ["a", "b"], "edges": edges}
        project.runtime("crash", exception=exception, run=run).raise_for_status()
        return [group["count"] for group in project.groups()][::-1]

    ring, knot = [["a", "b"], ["b", "a"]], [["a", "b"], ["b", "b"]]
    run_away(ring)
    project.server.sql(
        schema.groups.update().where(schema.groups.c.project_id == project.id).values(variant="")
    )
    assert run_away(knot) == [1, 1]
    assert run_away(ring, name="agent") == [2, 1]
    assert run_away(ring, name="agent", tools=["search"]) == [3, 1]
    assert run_away(ring, name="agent", tools=["refund"]) == [3, 1, 1]
    assert run_away(ring, name="agent") == [4, 1, 1]


def test_health_and_guards_follow_the_unresolved_groups(project):
    def heard():
        return project.runtime("heartbeat", instance="web-1", interval=3600).json()

    assert project.summary()["score"] is None
    assert heard() == {"guards": []}
    project.crash("none left", "OutOfStock")
    [group] = project.diagnosed()
    summary = project.summary()
    assert summary["score"] == summary["dimensions"]["control-flow"] < 50
    assert summary["dimensions"]["dependencies"] is None
    assert heard() == {"guards": ["thread-context"]}
    project.set_status(group, "muted")
    assert heard() == {"guards": ["thread-context"]}
    project.set_status(group, "resolved")
    assert heard() == {"guards": []}
    assert [score for _, score in project.summary()["score_history"]] == [100, summary["score"], 100]


def test_guard_actions_add_up_and_a_resent_one_counts_once(project):
    for event_id, count in (("a" * 32, 2), ("a" * 32, 2), ("b" * 32, 5)):
        project.runtime("guard", id=event_id, guard="thread-context", count=count).raise_for_status()
    assert project.summary()["guard_actions"] == {"thread-context": 7}


def test_a_missed_heartbeat_alerts_once_and_a_clean_exit_never(project, webhook):
    now = time.time()
    project.runtime("heartbeat", instance="leaver", interval=0.2, stopping=True, time=now)
    project.runtime("heartbeat", instance="leaver", interval=0.2, time=now - 5)
    project.runtime("heartbeat", instance="steady", interval=3600)
    project.runtime("heartbeat", instance="victim", interval=0.2)
    [alert] = until(lambda: webhook.about(project))
    assert alert["title"].endswith("Missed heartbeat")
    assert alert["message"].startswith("victim missed 3 heartbeats")
    assert project.summary()["instances"] == {"alive": 1, "missing": 1, "stopped": 1}
    project.runtime("heartbeat", instance="victim", interval=3600)
    assert project.summary()["instances"] == {"alive": 2, "stopped": 1}
    assert kinds(project) == ["heartbeat"]


def test_search_filters_and_pages(project):
    project.crash("Größe 100% wrong", function="measure")
    project.crash("none left", "OutOfStock")
    project.crash("unrelated")
    newest, _, oldest = project.diagnosed(3)
    project.set_status(newest, "muted")

    def titles(**filters):
        return [group["title"].partition(": ")[2] for group in project.groups(**filters)]

    assert titles(q="GRÖSSE measure") == titles(q="%") == ["Größe 100% wrong"]
    assert titles(q="cause of") == titles(cause="known") == titles(severity="critical") == ["none left"]
    assert titles(cause="unknown", status="open") == ["Größe 100% wrong"]
    assert titles(q="\0nothing") == []
    first = project.get("/api/v1/groups", limit=2).json()
    project.crash("arrives between the pages")
    last = project.get(first["next"]).json()
    assert ([group["id"] for group in last["groups"]], last["next"]) == ([oldest["id"]], None)
    assert "none left" in project.get(f"/projects/{project.id}", sort="count", period="30d").text


def test_retention_drops_silent_groups_and_old_samples(project):
    project.crash("still happens", times=2)
    project.crash("none left", "OutOfStock")
    silent, live = project.diagnosed(2)
    long_ago = time.time() - 40 * DAY
    sql = project.server.sql
    sql(schema.groups.update().where(schema.groups.c.id == silent["id"]).values(last_seen=long_ago))
    sql(schema.samples.update().where(schema.samples.c.group_id == live["id"]).values(at=long_ago))
    sql(schema.group_counts.insert().values(group_id=live["id"], hour=hour_of(long_ago), events=9))
    sql(schema.receipts.insert().values(digest=project.name.encode(), hour=hour_of(long_ago)))
    with closing(Database.open(project.server.location)) as database:
        prune(database, 30)
    [kept] = project.groups()
    assert (kept["id"], kept["count"], project.detail(kept)["samples"]) == (live["id"], 2, [])
    assert project.detail(kept)["report"]
    assert project.summary()["guards"] == []
    for table in (schema.group_counts, schema.receipts):
        assert sql(table.select().where(table.c.hour < time.time() - 31 * DAY)) == []


def test_a_logged_error_costs_less_health_than_a_crash(project, webhook):
    project.post("envelope", envelope({"message": "The order of ann failed"})).raise_for_status()
    assert project.diagnosed()[0]["findings"][0]["severity"] == "low"
    assert project.summary()["score"] > 95
    assert "New logged error: The order" in until(lambda: webhook.about(project))[0]["title"]
    project.crash()
    project.diagnosed(2)
    assert project.summary()["score"] < 80
