"""What apprise does with our URLs and texts, against a server on loopback."""

import apprise

from crashlab.monitor.jobs import Destination, parse_destinations


def test_a_text_is_split_to_the_length_that_its_service_takes(own_webhook):
    url = f"rocket://{'a' * 17}/{'b' * 48}@127.0.0.1:{own_webhook.server_port}"
    body = "A long cause. " * 100 + "\nReport: http://monitor/groups/1"
    assert Destination(url).send("New crash", body) is None
    texts = [part["text"] for part in own_webhook.accepted]
    assert max(map(len, texts)) <= apprise.Apprise.instantiate(url).body_maxlen < len(body)
    assert "groups/1" in texts[-1]

    own_webhook.accepted.clear()
    Destination(f"{url}?overflow=upstream").send("New crash", body)
    assert len(own_webhook.accepted) == 1


def test_a_slow_answer_is_no_failure(own_webhook):
    own_webhook.delay = apprise.URLBase.socket_read_timeout + 0.2
    assert Destination(own_webhook.url).send("New crash", "boom") is None
    assert Destination(f"{own_webhook.url}?rto=0.1").send("New crash", "boom")


def test_each_url_of_a_list_is_a_destination(own_webhook):
    first, second = f"{own_webhook.url}?ids=1,2", f"{own_webhook.url}/other"
    alone = list(parse_destinations([first, second]))
    assert len(alone) == 2
    assert list(parse_destinations([f"{first},{second}"])) == alone
    assert list(parse_destinations([f"{first},", second])) == alone
