"""Processes that are killed, and a database that goes away."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import sqlalchemy as sa

from crashlab.monitor.jobs.alerts import MOST_ATTEMPTS
from crashlab.monitor.jobs.queue import OUTAGE_PAUSE_SECONDS
from crashlab.monitor.store import schema
from tests.monitor.harness import envelope, event, until


def deliveries(project):
    return [delivery for alert in project.alerts() for delivery in alert["deliveries"]]


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_kill_9_under_load_loses_no_acknowledged_event(launch, request, database, own_webhook):
    url = request.getfixturevalue("postgres_url") if database == "postgresql" else None
    server = launch("serve", "--alert", own_webhook.url, database_url=url).ready()
    project, acknowledged, unanswered, enough = server.project(), [], [], threading.Event()
    project.command("alert", f"{own_webhook.url}/of-the-project")

    def send_until_it_dies(sender):
        while True:
            crash = event(function=f"agent_{sender % 4}", release=f"1.{sender}")
            try:
                project.post("envelope", envelope(crash)).raise_for_status()
            except httpx.TransportError:
                return unanswered.append(crash)
            acknowledged.append(crash)
            if len(acknowledged) >= 300:
                enough.set()

    with ThreadPoolExecutor(8) as pool:
        senders = pool.map(send_until_it_dies, range(8))
        enough.wait(120)
        server.kill()
        list(senders)
    project.server = launch("serve", "--alert", own_webhook.url, database_url=url).ready()

    def counted():
        return sum(group["count"] for group in project.groups())

    before = counted()
    assert before >= len(acknowledged) >= 300
    # Each is known as a repeat, so the count was not made up by events that were never acknowledged.
    project.post("envelope", envelope(*acknowledged)).raise_for_status()
    assert counted() == before
    project.post("envelope", envelope(*unanswered)).raise_for_status()
    assert counted() == len(acknowledged) + len(unanswered)
    project.diagnosed(4)
    until(lambda: [delivery["state"] for delivery in deliveries(project)] == ["sent"] * 8)


def test_two_servers_and_two_workers_outlive_a_worker_and_their_database(
    launch, postgres, postgres_url, own_webhook
):
    # All four start at once on an empty database. At first only the victim can deliver alerts.
    victim = launch("worker", "--alert", own_webhook.url, folder="c", database_url=postgres_url)
    servers = [launch("serve", folder=name, database_url=postgres_url) for name in "ab"]
    # PostgreSQL lets the name of the database come from the environment.
    host, _, name = postgres_url.rpartition("/")
    bystander = launch("worker", folder="d", database_url=host, env={"PGDATABASE": name})
    for process in (*servers, victim, bystander):
        process.ready()
    assert sum("DSN" in server.output for server in servers) == 1
    project = servers[0].project()

    def send(server, *events):
        project.server = server
        return project.post("envelope", envelope(*events))

    own_webhook.gate.clear()
    crashes = [event(function=f"agent_{chr(97 + index)}") for index in range(20)]
    for server in servers:
        send(server, *crashes).raise_for_status()
    until(lambda: own_webhook.begun)
    victim.kill()
    own_webhook.gate.set()
    heir = launch("worker", "--alert", own_webhook.url, folder="e", database_url=postgres_url)
    until(lambda: [delivery["state"] for delivery in deliveries(project)] == ["sent"] * 20)
    assert len({alert["message"] for alert in own_webhook.accepted}) == len(own_webhook.accepted) == 20
    assert [group["count"] for group in project.diagnosed(20)] == [1] * 20
    assert any("Taking over" in process.output for process in (*servers, bystander, heir))

    postgres.stop()
    try:
        late = event("while the database was away")
        for server in servers:
            refused = send(server, late)
            assert (refused.status_code, refused.headers["Retry-After"]) == (503, "5")
            for path in ("/healthz", "/api/v1/groups", "/"):
                assert project.request("GET", path).status_code == 503
    finally:
        postgres.start()
    for server in servers:
        until(lambda server=server: send(server, late).status_code == 200)
        assert server.http.get("/healthz").status_code == 200
    assert project.diagnosed(21)[0]["count"] == 1
    until(lambda: len(own_webhook.accepted) == 21)


def test_a_failing_delivery_shows_is_retried_and_survives_a_restart(launch, own_webhook):
    own_webhook.status = 500
    server = launch("serve", "--alert", own_webhook.url).ready()
    project = server.project()
    project.crash()
    [failing] = until(lambda: [each for each in deliveries(project) if each["attempts"] >= 2])
    assert failing["state"] == "sending"
    assert "500" in failing["error"]
    assert "1 alert has failed" in project.get("/").text
    assert "retrying" in project.get("/alerts", failing="true").text

    server.process.terminate()
    assert server.process.wait(60) == 0
    own_webhook.status = 200
    project.server = server = launch("serve", "--alert", own_webhook.url).ready()
    assert "DSN" not in server.output
    until(lambda: deliveries(project)[0]["state"] == "sent")
    assert len(own_webhook.accepted) == 1
    assert "has failed" not in project.get("/").text

    server.sql(schema.deliveries.update().values(state="failed", attempts=MOST_ATTEMPTS, error="Refused"))
    assert "Try again" in project.get("/alerts").text
    assert project.request("POST", f"/deliveries/{failing['id']}/retry").status_code == 303
    until(lambda: len(own_webhook.accepted) == 2)


def test_an_alert_is_not_sent_again_while_its_delivery_cannot_be_recorded(project, webhook):
    # Like a full disk, this fails the write with an OperationalError and leaves reads alone.
    refuse = (
        "CREATE TRIGGER refuse BEFORE UPDATE ON deliveries WHEN NEW.state = 'sent' "
        "BEGIN SELECT json('not JSON'); END"
    )
    project.server.sql(sa.text(refuse))
    try:
        project.crash()
        until(lambda: webhook.about(project))
        time.sleep(OUTAGE_PAUSE_SECONDS / 2)
        assert {delivery["state"] for delivery in deliveries(project)} == {"sending"}
    finally:
        project.server.sql(sa.text("DROP TRIGGER refuse"))
    until(lambda: {delivery["state"] for delivery in deliveries(project)} == {"sent"})
    assert len(webhook.about(project)) == 1
