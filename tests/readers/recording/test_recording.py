"""Events and files of events, whole and damaged."""

import io
import json

import pytest

from crashlab.frameworks.recordings import read_recording, read_recordings
from crashlab.model import InputError
from crashlab.readers.recording import is_recording

EVENT = {
    "crashlab": "event",
    "version": 1,
    "kind": "crash",
    "python": "3.12.1",
    "packages": {"langchain_core": "1.2.7"},
    "exception": {
        "type": "KeyError",
        "message": "'x'",
        "frames": [["/srv/app/main.py", 3, "work", "d['x']"]],
    },
}
LINE = json.dumps(EVENT) + "\n"


def read(content):
    return read_recordings(io.BytesIO(content))


def test_an_event_becomes_a_crash_with_observed_versions():
    crash = read_recording({**EVENT, "a field of a later release": 1})

    assert (crash.exception.headline, crash.exception.frames[0].line) == ("KeyError: 'x'", 3)
    assert crash.environment.packages["langchain-core"].basis == "observed"
    assert crash.fingerprint


def test_secrets_are_removed_from_facts_whatever_the_sender_did():
    key = "sk-ant-" + "a1" * 20
    call = {"tool": "t", "outcome": "swallowed", "error": {"type": "ValueError", "message": key}}
    crash = read_recording({**EVENT, "tool_calls": [call]})

    assert "ValueError: [redacted]" in str(crash.facts)
    assert key not in str(crash)


def nested(depth):
    exception = {"type": "E"}
    for _ in range(depth):
        exception = {"type": "E", "cause": exception}
    return exception


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": 2}, "Upgrade crashlab"),
        ({"version": "1"}, "no format version"),
        ({"exception": None}, "holds no crash"),
        ({"exception": {"type": 3}}, "malformed"),
        ({"run": {"steps": [{"number": 1}] * 2000}}, "malformed"),
        ({"exception": nested(600)}, "malformed|nested"),
        ({"exception": nested(20_000)}, "malformed|nested"),
    ],
)
def test_an_unusable_event_is_refused_with_the_reason(change, words):
    with pytest.raises(InputError, match=words):
        read_recording({**EVENT, **change})


@pytest.mark.parametrize(
    "section",
    [
        {"run": {}},
        {"run": {"loop": {"limit": 1, "repeats": True}, "steps": [{"number": 0}]}},
        {
            "variable": {
                "name": "v",
                "raised": True,
                "run_config": True,
                "withheld": True,
                "handoffs_in_node": 9,
            }
        },
        {"request": {}},
        {"mutations": [{"channel": "c"}], "tool_calls": [{"tool": "t", "outcome": "swallowed"}]},
    ],
)
def test_a_sparse_section_is_read(section):
    assert read_recording({**EVENT, **section}).exception.name == "KeyError"


@pytest.mark.parametrize(
    "content",
    [
        (LINE * 2).encode(),
        (LINE * 2).replace("\n", "\r\n").encode("utf-8-sig"),
        (LINE * 2).encode("utf-16"),
        (json.dumps(EVENT, indent=2) + "\n\n" + LINE.strip()).encode(),
        (LINE * 2 + LINE[:60]).encode(),
        json.dumps([EVENT, EVENT]).encode(),
        f"From production:\n```json\n{LINE * 2}```\n".encode(),
    ],
)
def test_a_file_is_read_in_any_ordinary_form(content):
    [crash] = read(content)

    assert is_recording(content[:512])
    assert crash.count == 2


def test_other_json_is_no_recording_and_half_an_event_is_refused():
    assert not is_recording(b'{"level": "error", "crashlab": "event"}')
    with pytest.raises(InputError, match="cut off"):
        read(LINE[:60].encode())
