"""Files, pipes and input past the limits."""

import gzip
import io
import json
import random
import subprocess
import sys

import pytest

from crashlab.model import InputError
from crashlab.readers import limits, read_stream, read_text, repeats
from crashlab.readers.scanning import parting, passages
from tests.readers.forms import NOISE, only, traceback_of
from tests.support import ROOT, crashlab

TRACE = traceback_of("ValueError: café closed", ("/home/zoë/main.py", 3, "main"))
CAUSE = "\nThe above exception was the direct cause of the following exception:\n\n"


def read(data):
    return read_stream(io.BytesIO(data))


@pytest.mark.parametrize(
    "data",
    [
        TRACE.encode("cp1252"),
        (TRACE + NOISE).encode("utf-16")[:-1],
        TRACE.encode() + "INFO déjà vu\n".encode("cp1252") + "INFO │".encode()[:-1],
        TRACE.replace("\n", "\r").encode(),
        TRACE.replace("\n", "\r\r\n").encode(),
        b"\0" * 5000 + TRACE.encode(),
        NOISE.encode() + b"\xff\xfe\x00 stray bytes\n" + TRACE.encode(),
        gzip.compress(NOISE.encode()) + gzip.compress(TRACE.encode()) + b"\0" * 100,
        gzip.compress((TRACE + NOISE * 20_000).encode())[:-500],
        b"x" * 3_000_000 + b"\n" + TRACE.encode(),
    ],
    ids=[
        "cp1252",
        "utf-16-cut-short",
        "mixed",
        "cr",
        "crcrlf",
        "hole",
        "stray",
        "gzip-members",
        "gzip-cut-short",
        "long-harmless-line",
    ],
)
def test_an_unusual_file_reads_as_a_clean_one(data):
    assert read(data) == read_text(TRACE)


def test_the_command_shares_a_log_among_the_cores_and_loses_nothing(tmp_path):
    others = [traceback_of(f"KeyError: 'id{at}'", ("/srv/app/db.py", 9, "load")) for at in range(100)]
    quiet = NOISE * (11_000 // len(NOISE))
    text = "".join(quiet + TRACE + quiet + other for other in others * 2) + "langgraph==0.2.61\n"
    expected = [(crash.fingerprint, crash.count, {"langgraph": "0.2.61"}) for crash in read_text(text)]
    assert [count for _, count, _ in expected] == [200] + [2] * 100

    log = tmp_path / "app.log"
    # Only the first can be read from its middle.
    for data in (text.encode(), text.replace("\n", "\r\n").encode("utf-16")):
        log.write_bytes(data)
        report = json.loads(crashlab("diagnose", log, "--format=json").stdout)
        found = [each["crash"] for each in report["diagnoses"]]
        assert [(each["fingerprint"], each["count"], each["packages"]) for each in found] == expected

    log.write_text(text + CAUSE.join([TRACE] * 201), "utf-8")
    refused = crashlab("diagnose", log)
    assert refused.returncode == 2
    assert "200 levels" in refused.stderr


def test_a_log_is_parted_only_between_its_passages():
    pastes = [path.read_bytes() for path in sorted((ROOT / "tests" / "data" / "pastes").iterdir())]
    quiet = NOISE.encode() * (9000 // len(NOISE))
    log = quiet.join(paste for paste in pastes if paste.endswith(b"\n"))
    whole = list(passages([log]))
    cuts = {start + (parting(log[start : start + 40_000]) or -start) for start in range(0, len(log), 2999)}
    assert len(cuts) > 20
    for cut in cuts:
        assert [*passages([log[:cut]]), *passages([log[cut:]])] == whole


def test_repeats_are_counted_past_the_passages_that_are_remembered(monkeypatch):
    monkeypatch.setattr(repeats, "_WAITING_PASSAGES", 1)
    monkeypatch.setattr(repeats, "_REMEMBERED_PASSAGES", 1)
    lines = [f"{name}Error: no\n{NOISE * 1000}" for name in ("Key", "Key", "Value", "Type", "Key", "Type")]
    counts = {crash.exception.name: crash.count for crash in read_text("".join(lines) * 2)}
    assert counts == {"KeyError": 6, "TypeError": 4, "ValueError": 2}


def test_a_pipe_with_progress(tmp_path):
    log = tmp_path / "app.log.gz"
    log.write_bytes(gzip.compress((NOISE * 20_000 + TRACE).encode()))
    size = log.stat().st_size
    steps = []
    with log.open("rb") as file:
        assert read_stream(file, lambda *step: steps.append(step)) == read_text(TRACE)
    assert steps[-1] == (size, size)

    cat = [sys.executable, "-c", "import sys; sys.stdout.buffer.write(open(sys.argv[1], 'rb').read())", log]
    with subprocess.Popen(cat, stdout=subprocess.PIPE, bufsize=0) as process:
        assert read_stream(process.stdout, lambda *step: steps.append(step)) == read_text(TRACE)
    assert steps[-1] == (size, None)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf \r\n", "empty"),
        (gzip.compress(b""), "empty"),
        (random.Random(0).randbytes(100_000), "binary"),
        (b"\0" * 100_000, "binary"),
        (b"\x7fELF\x02\x01\x01" + bytes(range(256)), "binary"),
        (b"\x89PNG\r\n\x1a\n", "an image"),
        (b"PK\x03\x04", "a zip archive"),
        (b"\x1f\x8b\x08\x00" + b"\xff" * 100, "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_files(data, reason):
    with pytest.raises(InputError, match=reason) as refusal:
        read(data)
    assert refusal.value.next_step


def distinct_errors():
    letters = random.Random(0)
    return "".join(f"KeyError: '{''.join(letters.choices('ghijklmnop', k=9))}'\n" for _ in range(5100))


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: "x" * 3_000_000, "longer than 1 MiB"),
        (lambda: TRACE + "x" * 3_000_000 + repr(TRACE), "longer than 1 MiB"),
        (lambda: traceback_of("OSError", *[("a.py", 1, "f")] * 20_001), "20,000 frames"),
        (lambda: traceback_of("OSError", *[("a.py", 1, "f")] * 150_000), "longer than 4 MiB"),
        (lambda: CAUSE.join([TRACE] * 201), "200 levels"),
        (lambda: "| ExceptionGroup: g (1 sub-exception)\n+-+------ 1 ------\n" * 500, "200 levels"),
        (distinct_errors, "5,000 different crashes"),
    ],
)
def test_limits(make, reason):
    with pytest.raises(InputError, match=reason):
        read_text(make())


def test_a_huge_message_keeps_its_ends():
    message = only(traceback_of("ValueError: start " + "word " * 100_000 + "end")).exception.message
    assert (message[:5], message[-3:]) == ("start", "end")
    assert len(message) < limits.MESSAGE_CHARACTERS + 10


def test_lone_surrogates():
    assert only("ValueError: bad \ud800 text").exception.message == "bad ? text"


@pytest.mark.timeout(120)
@pytest.mark.parametrize(
    "unit",
    [
        " ",
        "a",
        "a.",
        "1.",
        "[",
        "(",
        '"',
        "\\",
        "_ ",
        "-",
        "|",
        "`",
        "**",
        "<a ",
        '{"a":',
        "Error: ",
        'File "',
        "a.py:1 ",
        "/a",
        "`a.py ",
        "<pre></b>",
        "|a.py|-|\n",
    ],
)
def test_repetitive_lines_take_linear_time(unit):
    """With a quadratic pattern anywhere, one of these would run for minutes."""
    run = unit * (60_000 // len(unit))
    text = f'{run}\n{TRACE.replace("step()", run)}\nKeyError: {run} end\n  File "{run}", line 1\nE   {run}\n'
    assert "ValueError" in [crash.exception.type for crash in read_text(text)]


def test_the_manual_states_the_limits():
    manual = (ROOT / "docs" / "inputs.md").read_text()
    for limit in (limits.FRAMES, limits.EXCEPTIONS, limits.NESTING, limits.GROUPS, limits.MESSAGE_LINES):
        assert f"{limit:,}" in manual
