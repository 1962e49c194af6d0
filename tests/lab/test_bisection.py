import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crashlab.lab.bisection import nearest_flip, next_distance
from crashlab.lab.significance import RACE_LEVEL, chance_of_clean_runs, rate_interval, runs_to_screen

OUTCOMES = {"x": "same-crash", ".": "passes", "o": "other-crash", "?": "inconclusive"}


def search(line, thorough=True):
    seen = {}
    while distance := next_distance(seen, len(line), thorough=thorough):
        assert distance not in seen
        seen[distance] = OUTCOMES[line[distance - 1]]
    return nearest_flip(seen), len(seen)


@given(st.integers(0, 3000), st.integers(1, 3000))
def test_a_boundary_is_found_in_logarithmically_many_releases(crashing, passing):
    flip, tried = search("x" * crashing + "." * passing, thorough=False)
    assert flip == (crashing, crashing + 1)
    assert tried <= 1.5 * math.log2(crashing + passing) + 2


@pytest.mark.parametrize(
    ("line", "flip"),
    [
        ("xx?o?.....", (2, 6)),
        ("?xx?x..", (5, 6)),
        ("x" * 20 + "..." + "o" * 200, (20, 21)),
        ("x" * 20 + "?" * 500 + "." * 20, (20, 521)),
        ("xxx....xxxxxxxxxxxx...", (3, 4)),
        ("oooo" + "." * 8 + "o" * 4, (0, 5)),
    ],
)
def test_murky_releases_are_stepped_over(line, flip):
    found, tried = search(line)
    assert found == flip
    assert tried <= 4 * math.log2(len(line))


@given(st.text("x.o?", max_size=400), st.booleans())
def test_any_history_gives_a_real_pair_and_a_short_search(line, thorough):
    (bad, good), tried = search(line, thorough)
    assert bad == 0 or line[bad - 1] == "x"
    assert good is None or (line[good - 1] == "." and bad < good)
    assert tried <= 6 * len(line).bit_length() + 6


def test_fishers_test_matches_the_textbook():
    # The lady tasting tea: four of four against none of four.
    assert chance_of_clean_runs(4, 4, 4) == pytest.approx(1 / 70)
    assert chance_of_clean_runs(0, 9, 9) == 1


def test_luck_cannot_pass_for_a_fix_of_a_one_in_three_crash():
    # However many runs the control has, this many clean ones in a row are needed.
    needed = next(clean for clean in range(99) if chance_of_clean_runs(1000, 3000, clean) < RACE_LEVEL)
    assert (2 / 3) ** needed < 2e-5
    assert (2 / 3) ** runs_to_screen(10, 30) < 0.02


def test_the_interval_of_a_rate():
    assert rate_interval(10, 30) == pytest.approx((0.192, 0.512), abs=0.001)
