import pytest

from crashlab.runtime.capsules import secrecy
from crashlab.runtime.capsules.matching import Request

URL = "https://models.test/v1/chat/completions"
TOOL = {"name": "route", "parameters": {"properties": {"desk": {"type": "string"}}}}
ASKED = {
    "model": "small",
    "max_tokens": 100,
    "tools": [TOOL],
    "messages": [{"role": "user", "content": "Ann owes Bo, as of 2026-01-02T03:04:05Z, on 9f86d081884c7d65"}],
}


def saying(content):
    return {"messages": [{"role": "user", "content": content}]}


def distance(changes, url=URL):
    body = {name: value for name, value in {**ASKED, **changes}.items() if value is not None}
    return Request("POST", url, body).distance(Request("POST", URL, ASKED))


@pytest.mark.parametrize(
    "changes",
    [
        saying("Ann owes Bo, as of 2027-11-12T13:14:15Z, on 2c26b46b68ffc68f"),
        saying([{"type": "text", "text": ASKED["messages"][0]["content"]}]),
        {"stream": False, "n": 1, "temperature": 0.7, "service_tier": "auto"},
        {"max_tokens": None, "max_completion_tokens": 100},
        {"tools": [{"type": "function", "function": {**TOOL, "strict": False}}]},
    ],
)
def test_new_ids_and_another_sdk_ask_the_same(changes):
    assert distance(changes) > distance({}) == 0


@pytest.mark.parametrize(
    "changes",
    [
        saying("Bo owes Ann, as of 2026-01-02T03:04:05Z, on 9f86d081884c7d65"),
        {"model": "large"},
        {"max_tokens": 400},
        {"max_tokens": None},
        {"stream": True},
        {"temperature": 0},
        {"response_format": {"type": "json_object"}},
        {"tools": [{**TOOL, "parameters": {"properties": {"desk": {"type": "string", "enum": ["fees"]}}}}]},
    ],
)
def test_what_steers_the_model_asks_something_else(changes):
    assert distance(changes) is None


def test_a_service_is_asked_something_else_by_any_new_parameter():
    def search(query):
        return Request("GET", f"https://news.test/search?{query}", None)

    assert search("n=4&q=wind").distance(search("q=wind&n=4")) is not None
    assert search("q=wind&n=4&page=2").distance(search("q=wind&n=4")) is None


def test_a_key_that_a_model_streams_in_bits_is_removed(monkeypatch):
    monkeypatch.setenv("SCATTERED_API_KEY", "Zq8Lr2Vx7Tn4Bw9Ks1Hd")
    bits = ("It is ", "Zq8Lr2V", "x7Tn4Bw", "9Ks1Hd", ".")
    pieces = [b'data: {"delta": {"content": "%s"}}\n\n' % bit.encode() for bit in bits]
    first, *rest = secrecy.body(pieces)["body"]
    assert first == 'data: {"delta": {"content": "It is [redacted]."}}\n\n'
    assert rest == ['data: {"delta": {"content": ""}}\n\n'] * 4
