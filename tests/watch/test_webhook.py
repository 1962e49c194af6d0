from urllib.parse import urlencode

import pytest

from crashlab.model import InputError
from crashlab.watch import Delivery, read_delivery, verify_signature
from tests.outside.feeds import traceback

SECRET = "a shared secret"


def delivery_of(github, number, **options):
    body, headers = github.webhook(number, SECRET, **options)
    assert verify_signature(SECRET, body, headers["X-Hub-Signature-256"])
    return read_delivery(headers["X-GitHub-Event"], body)


def test_only_the_right_signature_passes(github):
    body, headers = github.webhook(github.open_issue("text"), SECRET)
    signature = headers["X-Hub-Signature-256"]
    assert not verify_signature(SECRET, body + b" ", signature)
    assert not verify_signature("another", body, signature)
    assert not any(verify_signature(SECRET, body, given) for given in (None, "", "sha256=é", signature[7:]))
    assert not verify_signature("", body, github.webhook(1, "")[1]["X-Hub-Signature-256"])


def test_a_delivery_is_handled_once_however_often_or_late_it_comes(github, watch):
    delivery = delivery_of(github, github.open_issue("An early draft."))
    github.edit_issue(1, body=traceback())
    assert len(watch(delivery=delivery, comment=True).issues) == 1
    assert watch(delivery=delivery, comment=True).issues == watch(comment=True).issues == []
    assert len(github.comments(1)) == 1


def test_a_delivery_does_not_move_our_place_past_other_issues(github, watch):
    github.open_issue(traceback())
    watch(delivery=delivery_of(github, github.open_issue(traceback())))
    assert [issue.name for issue in watch().issues] == ["acme/agent#1"]


def test_a_server_with_older_state_does_not_undo_what_another_published(
    github, watch, site, data, monkeypatch
):
    github.open_issue(traceback(), title="Old title")
    watch()
    github.edit_issue(1, title="New title")
    monkeypatch.setenv("CRASHLAB_DATA", f"{data}-of-another-server")
    watch()
    monkeypatch.setenv("CRASHLAB_DATA", str(data))
    watch(delivery=delivery_of(github, github.open_issue(traceback())))
    assert "New title" in (site / "reports/acme/agent/1.html").read_text()
    assert (site / "reports/acme/agent/2.html").exists()


def test_a_deletion_withdraws_the_report(github, watch, site):
    delivery = delivery_of(github, github.open_issue(traceback()), action="deleted")
    watch()
    github.delete_issue(1)
    watch(delivery=delivery)
    assert not (site / "reports/acme/agent/1.html").exists()


def test_our_own_comments_pull_requests_and_other_events_ask_for_nothing(github, watch):
    github.open_issue(traceback())
    watch(comment=True)
    assert delivery_of(github, 1, comment=github.comments(1)[0]) is None
    assert delivery_of(github, 1, comment=github.add_comment(1, "Thanks")) == Delivery("acme/agent", 1)
    assert delivery_of(github, github.open_issue(traceback(), pull_request=True)) is None
    assert read_delivery("ping", b"{}") is None


def test_a_repository_that_is_not_watched_is_ignored(github, watch):
    watch(delivery=Delivery("acme/other", 1))
    assert github.exchanges == []


def test_a_form_is_read_like_json(github):
    body, _ = github.webhook(github.open_issue("text"), SECRET)
    assert read_delivery("issues", urlencode({"payload": body}).encode()) == Delivery("acme/agent", 1)


@pytest.mark.parametrize("body", [b"", b"\xff", b"[]", b'{"issue": 1}', b"payload=", b"[" * 100_000], ids=len)
def test_a_body_that_is_no_event_is_refused(body):
    with pytest.raises(InputError):
        read_delivery("issues", body)


def test_the_signature_in_githubs_docs_passes():
    signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    assert verify_signature("It's a Secret to Everybody", b"Hello, World!", signature)
