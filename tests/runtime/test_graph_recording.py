"""What the recorder proves about LangGraph runs, and what it must leave unproven."""

import pytest

from tests.runtime.launching import PROGRAMS, RELEASES, by_scenario, launch, proven, python_with, told

FINITE, STUCK = "recursion-limit-below-finite-loop", "router-exit-condition-never-true"
CAUSES = {
    "pool_in_node": "thread-pool-drops-run-config",
    "node_called_directly": "node-called-outside-graph",
    "closure_of_a_node_called_later": None,
    "two_writers": "parallel-writes-without-reducer",
    "one_writer_sent_twice": "parallel-writes-without-reducer",
    "goto_beside_edge": "command-goto-plus-static-edge",
    "dropped_write": "undeclared-state-key-dropped",
    "other_key_dropped": None,
    "swallowed_interrupt": "interrupt-swallowed-by-except",
    "swallowed_interrupt_of_subgraph": "interrupt-swallowed-by-except",
    "honest_pause_then_bug": None,
    "work_list": FINITE,
    "counter_below_bound": FINITE,
    "counter_below_a_distant_bound": FINITE,
    "goto_loop_below_bound": FINITE,
    "long_chain": FINITE,
    "counter_steps_over_bound": STUCK,
    "counter_never_written": STUCK,
    "wording_differs_while_counting": STUCK,
    "wording_of_last_message_differs": STUCK,
    "state_repeats": STUCK,
    "static_edge_beside_router": STUCK,
    "flag_set_at_the_end": None,
    "error_count_rightly_at_zero": None,
    "any_other_wording_leaves": None,
    "router_with_side_effects": None,
    "wrong_history_read_back_async": "state-mutated-in-place",
    "messages_just_grow": None,
    "tool_keeps_failing": "swallowed-tool-error-retried-until-max-turns",
    "wrong_history_read_back": "state-mutated-in-place",
    "wrong_history_never_read": None,
}
ON_3_10 = dict.fromkeys(
    ("async_node_reads_config", "async_node_uses_executor"), "async-run-config-before-python-311"
)
LATER = {"async_node_uses_executor": "thread-pool-drops-run-config"}
WORDS = {
    "pool_in_node": "set for the node fan_out, and lost at the submit to a thread pool at graph_crashes.py:",
    "one_writer_sent_twice": "2 results of each",
    "goto_beside_edge": "choose chose right with Command(goto), and its static edge also ran left",
    "dropped_write": "decide returned 'verdict'",
    "swallowed_interrupt": "in careless caught it",
    "work_list": "after about 50 steps",
    "counter_below_bound": "after about 40 steps",
    "counter_below_a_distant_bound": "after about 120 steps",
    "goto_loop_below_bound": "after about 41 steps",
    "wording_differs_while_counting": "would leave on 'approved'",
    "tool_keeps_failing": "lookup all raised KeyError: 'price'",
    "wrong_history_read_back": "'trail' changed between the end of first and its serialization",
}


@pytest.mark.parametrize("release", RELEASES)
def test_each_crash_gets_its_own_cause_or_none(release, tmp_path):
    result, events = launch(tmp_path, PROGRAMS / "graph_crashes.py", python=python_with(release))
    diagnoses = by_scenario(events)

    assert "not fully recorded" not in result.stderr
    # LangGraph 0.3 runs no node when it has nothing to resume.
    if resumed := diagnoses.pop("resumed_on_a_new_saver", None):
        assert "held no checkpoint of the thread" in told(resumed)
    assert resumed or release.startswith("0.3")
    expected = CAUSES | (ON_3_10 if release.endswith("3.10") else LATER)
    assert {name: proven(diagnosis) for name, diagnosis in diagnoses.items()} == expected
    for name, words in WORDS.items():
        assert words in told(diagnoses[name])

    writers = diagnoses["two_writers"]
    assert {"left", "right"} <= set(writers.findings[0].title.split())
    assert ("__start__", "left") in writers.crash.graph.edges
    assert set(writers.crash.graph.failed) == {"left", "right"}
    assert diagnoses["dropped_write"].crash.graph.path[-2:] == (("decide",), ("use",))
    # The router was not called again to see what it would answer.
    assert "routed 19" in result.stderr
    assert "routed 25" not in result.stderr
    assert "Approved." not in str([event.get("run") for event in events])
