"""When a difference counts, on runs whose endings are given."""

import pytest

from crashlab.lab.bench import Bench, Setup
from crashlab.lab.sameness import signature
from crashlab.lab.trial import Trial, printed_crashes

CRASH, PASS = Trial(1, "", printed_crashes(1, "it broke", "")), Trial(0, "", ())


@pytest.fixture
def sides():
    """A bench with a flip that has just enough runs."""
    control = Setup("control", "python", "3.10", None, {}, None, trials=[CRASH] * 6)
    bench = Bench(control, None, None, 1, print)
    bench.target = signature(CRASH.crashes[0])
    good, bad = control.varied("python", "python", "3.11"), bench.control_as("python", "python", "3.10")
    for _ in range(4):
        bench.count_traced(good, PASS, "passes")
    bench.count_traced(bad, CRASH, "same-crash")
    assert not bench.differ(good, bad)
    bench.count_traced(good, PASS, "passes")
    bench.count_traced(bad, CRASH, "same-crash")
    assert bench.differ(good, bad)
    return bench, good, bad


def test_a_traced_run_that_ends_like_the_other_side_raises_the_bar(sides):
    bench, good, bad = sides
    bench.count_traced(good, CRASH, "passes")
    assert (bench.steady, bench.differ(good, bad), bench.outcome(good)) == (False, False, "passes")


def test_a_pass_of_the_control_under_another_name_raises_the_bar(sides):
    bench, good, bad = sides
    bench.control_as("package", "lib", "1.0").trials.append(PASS)
    assert (bench.steady, bench.differ(good, bad)) == (False, False)
