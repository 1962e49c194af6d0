"""Graphs that fail without raising, and healthy ones that look alike, under `crashlab run`."""

import gzip
import json
import sys

import pytest

import crashlab
from crashlab.api import run
from crashlab.report import render
from tests.runtime.launching import PROGRAMS, finished, python_with, script, spooling

FAILURES = {
    "tool 'lookup' of long_tool_loop": ("loop", "possible", "returns nothing"),
    "node 'critic' of node_loop": ("loop", "likely", "changes nothing that its route depends on"),
    "tool 'broken' of tool_errors": ("tool-errors", "proven", "raises KeyError"),
    "node 'draft' of cut_reply_in_a_pipeline": ("truncated", "proven", "ran into a limit"),
    "node 'plan' of dropped_write": ("wrong-state", "proven", "returns 'txet'"),
    "node 'review' of swallowed_interrupt": ("wrong-state", "proven", "swallows interrupt()"),
    "key 'trail' of changed_before_it_was_saved": ("wrong-state", "proven", "is mutated"),
    "node 'book' of holds_its_own_lock": ("stall", "proven", "waits for a lock"),
    "node 'convert' of sync_node_of_an_async_graph": ("stall", "proven", "waits for a child process"),
    "node 'fetch' of awaits_a_thread": ("stall", "proven", "waits for an event"),
    "node 'report' of blocks_the_loop": ("stall", "proven", "blocks the event loop"),
    "agent 'saver_hangs'": ("stall", "proven", "sleeps"),
}


@pytest.mark.parametrize("release", ["0.3 on 3.10", "current on 3.15"])
def test_each_failure_has_its_cause_and_no_healthy_graph_has_one(release, capfd, tmp_path):
    with spooling(tmp_path) as sent:
        outcome = run([str(PROGRAMS / "silent_graphs.py")], python=str(python_with(release)))

    printed = capfd.readouterr().err
    assert "internal error" not in printed and "not fully recorded" not in printed
    crash, *silent = outcome.diagnoses
    assert crash.crash.exception.name == "GraphRecursionError"
    found = {each.crash.exception.notes[0]: each for each in silent}
    assert found.keys() == FAILURES.keys()
    for place, (kind, certainty, words) in FAILURES.items():
        cause = found[place].findings[0]
        assert (found[place].crash.kind, cause.certainty) == (kind, certainty), place
        assert words in cause.title
        assert cause.location.file.endswith("silent_graphs.py")
        assert found[place].health.score < 90
    assert (
        " > take (silent_graphs.py:" in found["node 'fetch' of awaits_a_thread"].findings[0].evidence[0].text
    )
    assert "crashlab prove" not in render(silent, "json")
    assert len(sent) > len(FAILURES) and "zqcanary" not in str(sent)


def test_a_run_that_hangs_until_the_exit_counts_as_failed(tmp_path):
    source = """
        import pathlib, threading, time, crashlab
        from langgraph.graph import START, MessagesState, StateGraph
        crashlab.init(stall_after=0.05)
        builder = StateGraph(MessagesState).add_node("hang", lambda state: threading.Event().wait())
        graph = builder.add_edge(START, "hang").compile(name="stuck")
        threading.Thread(target=graph.invoke, args=({"messages": []},), daemon=True).start()
        while not any(pathlib.Path("data").glob("spool/*/*.gz")):
            time.sleep(0.05)
    """
    with spooling(tmp_path):
        finished([sys.executable, script(tmp_path, source)], cwd=tmp_path)
    events = [json.loads(gzip.decompress(file.read_bytes())) for file in tmp_path.glob("data/spool/*/*.gz")]
    assert [event["runs"]["agents"] for event in events if "runs" in event] == [[["stuck", 0, 1]]]


def test_a_pydantic_agent_still_takes_the_name_of_its_variable(tmp_path):
    program = tmp_path / "main.py"
    program.write_text(
        """import asyncio
from pydantic_ai import Agent
stepped, plain = Agent("test"), Agent("test")
async def main():
    async with stepped.iter("Go"):
        pass
    await plain.run("Go")
asyncio.run(main())
assert (stepped.name, plain.name) == ("stepped", "plain")
"""
    )
    outcome = run([str(program)], python=str(python_with("other frameworks")))
    assert (outcome.status, outcome.diagnoses) == (0, [])


@pytest.mark.parametrize("seconds", [0, -1, float("nan")])
def test_stall_after_must_be_positive(seconds):
    with pytest.raises(ValueError, match="stall_after must be a positive number"):
        crashlab.init(stall_after=seconds)
