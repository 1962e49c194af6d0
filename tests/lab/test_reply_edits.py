import json

import pytest

from crashlab.lab.reply_edits import cuts, finer, mends
from crashlab.lab.reply_parts import ReplyParts
from crashlab.lab.reply_search import _fewest
from crashlab.readers import ExceptionTree, assemble
from crashlab.readers.capsules import Reply

SCHEMA = {"properties": {"allowed": {"type": "boolean"}}}
REQUEST = {"model": "m", "messages": ["Pick fees or housing"], "response_format": {"schema": SCHEMA}}


def said(text):
    body = {"choices": [{"message": {"content": text}}], "usage": {}}
    return Reply(method="POST", url="/chat", request=REQUEST, status=200, body=(json.dumps(body),))


def first_mend(reply, error):
    parts, crash = ReplyParts(reply), assemble(ExceptionTree(*error.split(": ", 1)))
    return parts.edited(next(mends(parts, reply, crash, {"housing"}))).text


@pytest.mark.parametrize(
    ("text", "error", "mended"),
    [
        ('Sure!\n```json\n{"a": 1}\n```', "JSONDecodeError: Expecting value", {"a": 1}),
        ('{"a": [1, 2], "b": "cut, o', "JSONDecodeError: Unterminated string", {"a": [1, 2]}),
        ('{"a": [1,],}', "JSONDecodeError: Expecting value", {"a": [1]}),
        ('[{"k": 1}, {}]', "KeyError: 'k'", [{"k": 1}, {"k": 1}]),
        ('{"Item": 3}', "KeyError: 'items'", {"Item": 3, "items": 3}),
        ('{"desk": "Dorms"}', "KeyError: 'dorms'", {"desk": "housing"}),
        ('{"n": "12"}', "TypeError: can't compare 'str' and 'int'", {"n": 12}),
        ('{"n": "six"}', "ValueError: invalid literal for int() with base 10: 'six'", {"n": "1"}),
        (None, "AttributeError: 'NoneType' object has no attribute 'allowed'", {"allowed": False}),
    ],
)
def test_the_error_says_how_to_mend_a_reply(text, error, mended):
    assert json.loads(json.loads(first_mend(said(text), error))["choices"][0]["message"]["content"]) == mended


def test_a_streamed_text_is_mended_as_one():
    events = [
        {"choices": [{"index": 0, "delta": {"content": piece}}]} for piece in ('[{"k"', ": 1}, {", "}]")
    ]
    body = (*(f"data: {json.dumps(event)}\n\n" for event in events), "data: [DONE]\n\n")
    *sent, end = (
        first_mend(Reply(method="POST", url="/chat", body=body), "KeyError: 'k'").strip().split("\n\n")
    )
    pieces = [json.loads(event.removeprefix("data: "))["choices"][0]["delta"]["content"] for event in sent]
    assert (pieces, end) == (['[{"k": 1}, {"k": 1}]', "", ""], "data: [DONE]")


def test_cuts_come_down_to_one_item_and_then_to_one_field():
    parts = ReplyParts(said(json.dumps([{"n": n, "unit": "lb" if n == 5 else "kg"} for n in range(9)])))

    def passes(edits):
        return "lb" not in parts.edited(edits).text

    [item] = _fewest(next(cuts(parts)), passes)
    [field] = _fewest(finer(parts, item), passes)
    assert field.path[-2:] == (5, "unit")
