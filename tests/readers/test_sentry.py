import json
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tools import tool
from langgraph.errors import GraphInterrupt
from sentry_sdk.utils import event_from_exception

from crashlab.model import InputError
from crashlab.readers import read_exception
from crashlab.readers.sentry import EnvelopeHeader, SentryEvent, event_payloads


def caught(work):
    try:
        work()
    except BaseException as error:
        return error
    raise AssertionError("it did not raise")


def wrapped():
    try:
        int("x")
    except ValueError as error:
        raise RuntimeError("The agent failed") from error


def wrapped_over_lines():
    try:
        int("x")
    except ValueError as error:
        raise RuntimeError(
            "The agent failed",
        ) from error


def during_handling():
    try:
        int("x")
    except ValueError:
        {}["city"]


def compiled():
    exec(compile("1 / 0", "<string>", "exec"))


def in_another_process():
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        pool.submit(json.loads, "[1").result()


def read(event, header=None):
    return SentryEvent(json.dumps(event).encode(), header)


@pytest.mark.parametrize("labelled", [True, False], ids=["with links", "without, as in sentry-sdk 2"])
@pytest.mark.parametrize("work", [wrapped, wrapped_over_lines, during_handling, compiled, in_another_process])
def test_an_event_reads_like_the_exception_itself(work, labelled):
    error = caught(work)
    event, _ = event_from_exception(error)
    for value in () if labelled else event["exception"]["values"]:
        del value["mechanism"]
    crash, direct = read(event).crash(), read_exception(error)

    def outline(crash):
        return [
            (each.type, each.message, each.link, [(frame.file, frame.line) for frame in each.frames])
            for each in crash.exceptions
        ]

    assert outline(crash) == outline(direct)
    assert read(event).likeness == crash.fingerprint == direct.fingerprint


def test_a_traceback_in_a_logged_message_is_a_crash_and_other_messages_are_not():
    text = "".join(traceback.format_exception(caught(wrapped)))
    crash = read({"logentry": {"formatted": f"Failed: {text}"}, "modules": {"Foo_Bar": "1.0"}}).crash()
    assert crash.exception.type == "ValueError"
    assert crash.environment.packages["foo-bar"].value == "1.0"
    assert read({"message": "ValueError: is only mentioned", "level": "info"}).likeness is None


def test_only_a_list_with_the_sdk_in_it_is_the_whole_installation():
    def environment(modules):
        return read({"exception": [{"type": "E"}], "modules": modules}).crash().environment

    assert environment({"sentry_sdk": "3.1.0"}).exhaustive
    assert not environment({"langgraph": "1.0.7"}).exhaustive


@pytest.fixture
def far_from_utc(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    "moment",
    ["2001-09-09T01:46:40.5Z", "2001-09-09T01:46:40.500000000", "2001-09-09T03:46:40.5+02:00", 1e9 + 0.5],
)
def test_each_form_of_a_time_is_read_and_one_without_a_zone_is_in_utc(moment, far_from_utc):
    event = read({"timestamp": moment}, EnvelopeHeader(sent_at=moment))
    assert event.at == event.sent_at == 1e9 + 0.5


@pytest.mark.parametrize("field", ["timestamp", "message", "logentry", "modules", "contexts"])
@pytest.mark.parametrize("value", [7.5e300, "text", ["a"], {"runtime": "edge"}])
def test_an_odd_field_beside_the_exception_does_not_cost_the_crash(field, value):
    values = [None, {"type": "ValueError", "module": "__builtins__"}, {}]
    event = read({"exception": {"values": values}, field: value})
    assert ([raised.type for raised in event.crash().exceptions], event.at) == (["ValueError"], 0)


@pytest.mark.parametrize(
    ("runtime", "python"),
    [
        ({"name": "PyPy", "version": "3.10.14"}, "3.10.14"),
        ({"name": "ruby", "version": "3.3.0"}, None),
        ({"version": "1.4.0"}, None),
    ],
)
def test_only_the_version_of_a_python_is_taken_for_one(runtime, python):
    assert read({"contexts": {"runtime": runtime}}).python == python


def test_an_interrupt_is_a_crash_if_the_app_caught_it_but_not_if_a_callback_saw_it_pass():
    passing = []

    class Reporter(BaseCallbackHandler):
        """As the LangChain integration of sentry-sdk 2.20 does."""

        def on_tool_error(self, error, **_):
            passing.append(event_from_exception(error)[0])

    @tool
    def approve():
        """Ask a person."""
        raise GraphInterrupt()

    swallowed = caught(lambda: approve.invoke({}, {"callbacks": [Reporter()]}))
    assert [read(event).likeness for event in passing] == [None]
    assert read(event_from_exception(swallowed)[0]).likeness


def test_items_end_by_their_length_or_at_the_line():
    body = b'{}\r\n{"type":"event","length":3}\n1\n2\n\n{"type":"log"}\n9\n{"type":"event"}\n3'
    assert list(event_payloads(body)) == [b"1\n2", b"3"]
    with pytest.raises(InputError, match="not as long as it says"):
        list(event_payloads(b'{}\n{"type":"event","length":9}\n1'))


def logged(template, *params, **fields):
    return read({"level": "error", "logentry": {"message": template, "params": params}} | fields)


def test_error_messages_are_grouped_by_their_template_and_logger():
    ann, bob = (logged("The order of %s failed", name) for name in ("ann", "bob"))
    assert [each.crash().exception.headline for each in (ann, bob)] == [
        "The order of ann failed",
        "The order of bob failed",
    ]
    assert ann.likeness == bob.likeness == ann.crash().fingerprint
    assert logged("The order of %s failed", "ann", logger="billing").likeness != ann.likeness
    assert logged("Error: %s", "no stock").likeness != logged("Error: %s", "no card").likeness
    assert logged("Waited %999999999d s", 3).crash().exception.message == "Waited 3 s"
    assert logged("The order failed", level="warning").likeness is None
    assert read({"message": " "}).likeness is None


def test_a_message_with_a_stack_ends_at_the_call_that_logged():
    files = ["/srv/app/orders.py", *["/usr/lib/python3.12/logging/__init__.py"] * 2]
    thread = {"current": True, "stacktrace": {"frames": [{"abs_path": file} for file in files]}}
    crash = logged("The order failed", threads={"values": [thread]}).crash()
    assert [frame.file for frame in crash.stack()] == files[:1]
    assert logged("The order failed", threads="odd").crash().stack() == ()
