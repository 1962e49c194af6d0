"""Errors and lost ContextVars in plain Python, on the oldest interpreter and the newest."""

import pytest

from crashlab.frameworks.recordings import read_recordings
from tests.runtime.launching import diagnosis_of, finished, launch, proven, script, told
from tests.support import interpreter

HEAD = """\
import asyncio, contextvars, logging, multiprocessing, sys, threading
from concurrent.futures import ThreadPoolExecutor
tenant = contextvars.ContextVar("tenant")
def read(): return tenant.get()
def fail(): raise ValueError("broken")
async def later(function): return function()
"""


@pytest.fixture(scope="module", params=["3.10", "3.15"])
def python(request):
    return interpreter(request.param)


@pytest.fixture
def crashes(python, tmp_path):
    return lambda source: launch(tmp_path, script(tmp_path, HEAD + source), python=python)[1]


@pytest.mark.parametrize(
    ("source", "mechanism"),
    [
        ("fail()", "uncaught"),
        ("sys.excepthook = lambda *_: None\nfail()", "uncaught"),
        ("try: fail()\nexcept ValueError: sys.exit(1)", "uncaught"),
        ("threading.Thread(target=fail).start()", "thread"),
        (
            "loop = asyncio.new_event_loop()\nkept = loop.create_task(later(fail))\n"
            "loop.run_until_complete(asyncio.sleep(0))",
            "task",
        ),
        (
            "async def main():\n asyncio.create_task(later(fail)); await asyncio.sleep(0)\n"
            "asyncio.run(main())",
            "task",
        ),
        (
            "if __name__ == '__main__': multiprocessing.get_context('fork').Process(target=fail).start()",
            "process",
        ),
        (
            "if __name__ == '__main__': multiprocessing.get_context('spawn').Process(target=fail).start()",
            "process",
        ),
    ],
)
def test_an_error_is_reported_once(crashes, source, mechanism):
    [event] = crashes(source)

    assert (event["mechanism"], event["exception"]["message"]) == (mechanism, "broken")
    assert event["exception"]["frames"][-1][1:] == [5, "fail", 'def fail(): raise ValueError("broken")']
    assert not [frame for frame in event["exception"]["frames"] if "/crashlab/runtime/" in frame[0]]


@pytest.mark.parametrize(
    "source",
    [
        "raise KeyboardInterrupt",
        "sys.exit(3)",
        "raise asyncio.CancelledError",
        "class GraphInterrupt(Exception): pass\nraise GraphInterrupt",
        "try: fail()\nexcept ValueError: logging.exception('handled')",
        "try: fail()\nexcept ValueError: sys.exit(0)",
    ],
)
def test_control_flow_and_handled_errors_are_not_crashes(crashes, source):
    assert crashes(source) == []


@pytest.mark.parametrize(
    ("source", "cause", "words"),
    [
        (
            "tenant.set(1)\nThreadPoolExecutor().submit(read).result()",
            "contextvar-lost-in-thread",
            "set at main.py:7, and lost at the submit to a thread pool at main.py:8",
        ),
        (
            "tenant.set(1)\nthreading.Thread(target=read).start()",
            "contextvar-lost-in-thread",
            "lost at the start of a thread at main.py:8",
        ),
        (
            "ThreadPoolExecutor().submit(read).result()\ntenant.set(1)",
            "contextvar-never-set",
            "no value at the submit to a thread pool at main.py:7 either. Its set() at main.py:8",
        ),
        (
            "async def main():\n await asyncio.create_task(later(lambda: tenant.set(1)))\n"
            " await asyncio.to_thread(read)\nasyncio.run(main())",
            "contextvar-never-set",
            "never set",
        ),
        (
            "user = contextvars.ContextVar('user', default=None)\nuser.set('a')\n"
            "ThreadPoolExecutor().submit(lambda: user.get().upper()).result()",
            None,
            "user was set at main.py:8, and lost",
        ),
        ("tenant.set(1)\nThreadPoolExecutor().submit(fail).result()", None, "left behind tenant"),
        # Its threads are not the recorder's, so neither cause is proven or ruled out.
        ("from multiprocessing.pool import ThreadPool\ntenant.set(1)\nThreadPool(1).apply(read)", None, ""),
    ],
)
def test_a_variable_is_followed_across_handoffs(crashes, source, cause, words):
    [event] = crashes(source)
    diagnosis = diagnosis_of(event)

    assert proven(diagnosis) == cause
    assert words in told(diagnosis)


def test_an_error_in_a_process_pool_keeps_the_workers_frames(crashes):
    [event] = crashes("if __name__ == '__main__':\n with multiprocessing.Pool(1) as pool: pool.apply(fail)")
    assert diagnosis_of(event).crash.exception.frames[-1].function == "fail"


def test_an_odd_exception_is_recorded_without_its_secrets(crashes):
    key = "sk-ant-" + "a1" * 20
    source = f"""\
class Mute(Exception):
    def __str__(self): raise TypeError
first, second = Mute(), ValueError("\\ud800 {key} " + "x" * 100_000)
first.__cause__, second.__cause__ = second, first
raise first"""
    [event] = crashes(source)

    assert event["exception"]["cause"]["message"].startswith("? [redacted] xxx")
    assert len(event["exception"]["cause"]["message"]) < 20_000
    assert key not in str(event)


def test_a_hard_crash_is_read_from_the_dump(python, tmp_path):
    program = script(tmp_path, "import ctypes\ndef poke(): ctypes.string_at(0)\npoke()")
    result, _ = launch(tmp_path, program, python=python)
    with (tmp_path / "events.jsonl").open("rb") as file:
        [crash] = read_recordings(file)

    assert result.returncode == -11
    assert "Segmentation fault" in crash.exception.message
    assert [frame.function for frame in crash.exception.frames] == ["<module>", "poke", "string_at"]
    assert crash.environment.python.value.startswith("3.")


@pytest.mark.parametrize(
    "source",
    [
        "import helper, __main__; print(sys.argv, sys.path[0], __file__, __spec__, __main__.read is read)",
        "ThreadPoolExecutor().submit(fail).result()",
        "def broken(:",
        "raise KeyboardInterrupt",
        "sys.exit('a message')",
        "print(type(asyncio.base_events.__loader__), type(logging.__spec__.loader))",
    ],
)
def test_a_launched_program_behaves_as_it_does_alone(python, tmp_path, source):
    script(tmp_path, "", "helper.py")
    script(tmp_path, HEAD + source)
    alone = finished([python, "main.py", "-o", "x"], cwd=tmp_path)
    launched, _ = launch(tmp_path, "main.py", "-o", "x", python=python)

    assert (launched.returncode, launched.stdout, launched.stderr) == (
        alone.returncode,
        alone.stdout,
        alone.stderr,
    )


def test_a_launched_module_can_import_crashlab_and_none_of_its_dependencies(python, tmp_path):
    source = """
        import importlib.util, sys
        import crashlab

        crashlab.init()
        print(sys.argv[1:], __spec__.name, importlib.util.find_spec("msgspec"), crashlab.protect().on[0])
        raise ValueError
    """
    script(tmp_path, source, "app.py")
    result, events = launch(tmp_path, "-m", "app", "--flag", python=python)

    assert result.stdout == "['--flag'] app None async-run-config\n"
    assert len(events) == 1
