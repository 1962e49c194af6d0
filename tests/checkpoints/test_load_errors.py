"""The errors that real savers raise on the torn stores must lead to `verify`."""

import pytest

from crashlab.api.diagnosing import diagnose

from .programs import app
from .stores import run_on, torn_threads


@pytest.mark.parametrize("reader", ["old", "current"])
def test_each_load_error_is_recognised_and_names_the_command(torn, reader):
    threads = torn_threads(torn)
    if reader == "old":
        tracebacks = run_on("2.0.21", *(["load_error", torn, name] for name in threads))
    else:
        with app.saver_for(torn) as saver:
            tracebacks = [app.load_error(saver, name) for name in threads]
    for about, traceback in zip(threads.values(), tracebacks, strict=True):
        expected = about[f"load_on_{reader}"]["list_history"]
        assert (traceback is None) == (expected == "ok")
        if traceback:
            assert expected.removeprefix("raises ") in traceback
            report = diagnose(traceback)
            assert report.findings[0].rule in ("list-mutated-while-packed", "checkpoint-bytes-damaged")
            assert "crashlab checkpoints verify" in " ".join(str(report).split())
