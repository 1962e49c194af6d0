"""Newer openai releases print the status and the body's message, where older ones printed the whole body."""

import ast
import re

import pytest

import crashlab
from tests.catalog.proofs import confidently_wrong
from tests.support import cases

WHOLE_BODY = re.compile(r"(?m)(Error code: \d+) - ([\[{].*[}\]])$")
BARE_STATUS = re.compile(r"(?m)Error code: \d+$")


def shortened(found):
    try:
        body = ast.literal_eval(found[2])
    except (SyntaxError, ValueError):
        return found[0]
    error = body.get("error", body) if isinstance(body, dict) else None
    message = error.get("message") if isinstance(error, dict) else None
    return f"{found[1]} - {message}" if message and isinstance(message, str) else found[1]


def crash_of(folder):
    return (folder / "crash.txt").read_text(encoding="utf-8")


def findings(text):
    return crashlab.diagnose(text).diagnoses[0].findings


@pytest.mark.parametrize(
    "folder",
    [
        each
        for each in cases()
        if "site-packages/openai/" in (text := crash_of(each)) and WHOLE_BODY.search(text)
    ],
    ids=lambda folder: folder.name,
)
def test_a_captured_crash_keeps_its_cause_in_the_short_form(folder):
    whole = crash_of(folder)
    short = WHOLE_BODY.sub(shortened, whole)
    before, after = findings(whole), findings(short)
    assert not confidently_wrong(folder, after)
    if BARE_STATUS.search(short):
        assert after[0].rule
    else:
        assert (after[0].key, after[0].certainty) == (before[0].key, before[0].certainty)


@pytest.mark.parametrize(
    ("line", "rule"),
    [
        ("NotFoundError: Error code: 404 - Resource not found", "azure-endpoint-or-api-version-wrong"),
        ("NotFoundError: Error code: 404 - model 'qwen3' not found", "ollama-model-not-pulled"),
        ("AuthenticationError: Error code: 401 - User not found.", "provider-rejects-api-key"),
        (
            "BadRequestError: Error code: 400 - Billing hard limit has been reached",
            "provider-credit-exhausted",
        ),
        (
            "RateLimitError: Error code: 429 - You exceeded your current quota, please check your plan and "
            "billing details. For more information on this error, read the docs",
            "provider-credit-exhausted",
        ),
        ("UnprocessableEntityError: Error code: 422", "provider-refusal-printed-without-reason"),
    ],
)
def test_a_message_is_known_without_the_code_that_stood_beside_it(line, rule):
    assert findings(f"openai.{line}")[0].rule == rule
