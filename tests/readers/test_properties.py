"""Tracebacks made by the real `traceback` module parse back to the same crash in every form."""

import builtins
import gzip
import io
import linecache
import random
import traceback
from functools import cache

import pytest
from msgspec.structs import replace

from crashlab.model import InputError
from crashlab.readers import read_exception, read_stream, read_text
from tests.readers.forms import LINE_WRAPPERS, TEXT_WRAPPERS, WRAPPERS, coloured, in_a_large_log, only
from tests.support import DATA

FILES = [
    "/srv/app/graph.py",
    "/srv/my app/Zoë/nodes.py",
    "/srv/app/.venv/lib/python3.12/site-packages/langgraph/pregel/main.py",
    r"C:\Users\dev\new app\.venv\Lib\site-packages\httpx\_client.py",
]
MESSAGES = [
    "",
    "plain words",
    "Error code: 400 - {'error': {'message': \"role 'tool' must follow: 'tool_calls'\"}}",
    "2 validation errors for Order\nid\n  Field required [type=missing]\ntotal\n  Input should be a number",
    "naïve → 値 | a & b <c>",
    r"cannot open C:\new\table.txt",
]


class QuotaSpent(Exception):
    """Its name does not give it away as an exception."""


def raised(chance, error):
    """Raise an exception through a few calls in made-up files."""
    call = None
    for depth in range(chance.randint(1, 5)):
        file = chance.choice(FILES).replace(".py", f"_{chance.getrandbits(24)}.py")
        body = chance.choice(["return inner()", "value = (\n        inner(),\n        2,\n    )"])
        source = "\n" * chance.randrange(40) + f"def step_{depth}():\n    {body if call else 'raise error'}\n"
        linecache.cache[file] = (len(source), None, source.splitlines(True), file)
        names = {"inner": call, "error": error}
        exec(compile(source, file, "exec"), names)
        call = names[f"step_{depth}"]
    try:
        call()
    except BaseException as caught:
        return caught


def random_exception(chance, depth=0):
    group = getattr(builtins, "ExceptionGroup", None)
    if group and depth < 2 and chance.random() < 0.35:
        error = group(
            "tasks failed", [random_exception(chance, depth + 1) for _ in range(chance.randint(1, 3))]
        )
    else:
        error = chance.choice([ValueError, RuntimeError, TimeoutError, QuotaSpent])(chance.choice(MESSAGES))
    if group and chance.random() < 0.3:
        error.add_note("During task with name 'tools' and id '5f1c'")
    raised(chance, error)
    if depth < 3 and chance.random() < 0.4:
        setattr(error, chance.choice(["__cause__", "__context__"]), random_exception(chance, depth + 1))
    return error


@cache
def sample(seed):
    error = random_exception(random.Random(seed))
    return error, "".join(traceback.format_exception(error))


@pytest.mark.parametrize("seed", range(60))
def test_text_reads_as_the_exception_that_it_was_printed_from(seed):
    error, text = sample(seed)
    live, printed = read_exception(error), only(text)
    assert live.exceptions == tuple(
        replace(raised, frames=tuple(replace(frame, carets=None) for frame in raised.frames))
        for raised in printed.exceptions
    )
    assert printed.fingerprint == live.fingerprint


@pytest.mark.parametrize("form", WRAPPERS)
def test_each_form_reads_as_the_clean_text(form):
    for seed in range(14):
        text = sample(seed)[1]
        crash = only(WRAPPERS[form](text))
        assert (crash.exceptions, crash.count) == (only(text).exceptions, 1), seed


@pytest.mark.parametrize("form", LINE_WRAPPERS)
def test_forms_combine(form):
    for seed in range(100, 106):
        text = sample(seed)[1]
        outer = TEXT_WRAPPERS[random.Random(seed).choice(["plain", "crlf", "amid-records", "fenced"])]
        assert only(outer(LINE_WRAPPERS[form](coloured(text)))).exceptions == only(text).exceptions, seed


@pytest.mark.parametrize("form", sorted(WRAPPERS.keys() - {"cloudwatch-export"}))
def test_each_form_is_found_in_a_large_log(form):
    for seed in range(200, 203):
        text = sample(seed)[1]
        assert only(in_a_large_log(WRAPPERS[form](text))).exceptions == only(text).exceptions, seed


def outline(crash):
    return [
        (one.type, one.message.split(), [(frame.file, frame.line, frame.function) for frame in one.frames])
        for one in crash.exceptions
    ]


@pytest.mark.parametrize("seed", range(40))
def test_lost_indentation(seed):
    text = sample(seed)[1]
    bare = "\n".join(line.strip() for line in text.splitlines())
    assert outline(only(bare))[0] == outline(only(text))[0]
    assert len(only(bare).exceptions) == len(only(text).exceptions)


@pytest.mark.parametrize("seed", range(40))
def test_flattened_to_one_line(seed):
    # On one line, a message's own bar could not be told from a group's margin.
    text = sample(seed)[1].replace("値 |", "値")
    assert outline(only(" ".join(text.split())))[0] == outline(only(text))[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_encodings(encoding, pack):
    for seed in range(5):
        text = sample(seed)[1]
        assert read_stream(io.BytesIO(pack(text.encode(encoding)))) == read_text(text)


@pytest.mark.parametrize("seed", range(10))
def test_mangled_input_gives_crashes_or_a_refusal(seed):
    chance = random.Random(seed)
    texts = [path.read_bytes() for path in sorted((DATA / "pastes").iterdir())]
    texts += [wrap(sample(seed)[1]).encode() for wrap in WRAPPERS.values()]
    for _ in range(30):
        lines = b"".join(chance.sample(texts, 2)).split(b"\n")
        for _ in range(chance.randrange(20)):
            line = lines.pop(chance.randrange(len(lines)))
            cut = chance.randrange(len(line) + 1)
            lines.insert(chance.randrange(len(lines) + 1), chance.choice([line, line[:cut], line[cut:], b""]))
        try:
            crashes = read_stream(io.BytesIO(b"\n".join(lines)))
        except InputError:
            continue
        for crash in crashes:
            assert [one.link for one in crash.exceptions].count("final") == 1
            assert all(one.frames or not one.gapless for one in crash.exceptions)
