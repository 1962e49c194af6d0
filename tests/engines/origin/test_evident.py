"""What is wrong with a reply, from the traceback alone."""

import pytest

import crashlab
from tests.support import proof, proofs

FORMER_RULES = {
    "think-tags-before-json-output": ("think block", "likely"),
    "model-answers-in-prose-instead-of-json": ("with text", "likely"),
    "max-tokens-truncates-structured-output": ("token limit", "possible"),
    "model-output-misses-schema": ("schema Move", "possible"),
    "streamed-tool-calls-joined-into-one": ("joined", "possible"),
    "error-body-returned-with-status-200": ("no completion", "possible"),
    "stream-chunk-without-choices": ("no choices", "likely"),
    "stream-chunk-without-delta": ("no delta", "likely"),
    "library-trips-over-empty-field-in-reply": ("cached_tokens empty", "possible"),
}
CRASH = 'Traceback (most recent call last):\n  File "/srv/main.py", line 9, in <module>\n    {}\n{}\n'
NO_ITEM = "IndexError: list index out of range"
NOT_JSON = "ValidationError: 1 validation error for A\n  Invalid JSON: expected value at line 1 column 1 "


@pytest.mark.parametrize(
    "former", [each for each in proofs() if each.rule in FORMER_RULES], ids=lambda each: each.name
)
def test_a_proof_gets_its_own_flaw(former):
    words, certainty = FORMER_RULES[former.rule]
    first = crashlab.diagnose(former.crash).findings[0]
    assert words in first.title and first.certainty == certainty


@pytest.mark.parametrize(
    ("code", "error", "words", "certainty"),
    [
        ("choice = chunk.choices[0]", NO_ITEM, "no choices", "likely"),
        ("call = part.choices[0].delta.tool_calls[0]", NO_ITEM, "no choices", "possible"),
        ('text = data["choices"][0]["message"]', "KeyError: 'choices'", "no completion", "possible"),
        ("A.model_validate_json(r.output_text)", NOT_JSON + "[input_value='```json']", "fence", "likely"),
        ("A.model_validate_json(page.text)", NOT_JSON + "[input_value='Not Found']", "not known", "possible"),
        ('first = question["choices"][0]', NO_ITEM, "not known", "possible"),
        ("move.delta.x", "AttributeError: 'NoneType' object has no attribute 'x'", "not known", "possible"),
    ],
)
def test_the_failing_line_tells_a_reply_from_other_data(code, error, words, certainty):
    first = crashlab.diagnose(CRASH.format(code, error)).findings[0]
    assert words in first.title and first.certainty == certainty


def test_a_low_limit_in_the_project_settles_a_reply_that_ends_early(tmp_path):
    cut = proof("max-tokens-truncates-structured-output")
    cut.write(tmp_path)
    first = crashlab.diagnose(cut.crash, project=tmp_path).findings[0]
    assert "token limit" in first.title and first.certainty == "likely"
