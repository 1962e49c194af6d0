import difflib

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from crashlab.catalog.diffs import patched

PROGRAMS = st.lists(st.sampled_from(["a\n", "b\n", "\n", "-- c\n", "@@ -1 +1 @@\n"]), min_size=1, max_size=12)


@given(PROGRAMS, PROGRAMS, st.integers(0, 3))
def test_a_diff_gives_what_it_was_made_from(old, new, context):
    assume(old != new)
    diff = "".join(difflib.unified_diff(old, new, "repro.py", "fixed.py", n=context))
    assert patched("".join(old), diff) == "".join(new)


def test_a_hunk_may_have_moved_and_lost_its_trailing_spaces():
    assert patched("new\nx\n\na\nx\n", "@@ -1,3 +1,3 @@\n x\n\n-a\n+b\n") == "new\nx\n\nb\nx\n"


def test_a_last_line_needs_no_line_end():
    assert patched("a", "@@ -1 +1 @@\n-a\n\\ No newline at end of file\n+b\n") == "b\n"


@pytest.mark.parametrize(
    ("diff", "complaint"),
    [("print(1)\n", "not a unified diff"), ("@@ -1 +1 @@\n-c\n+b\n", "line 1 does not fit")],
)
def test_a_diff_that_does_not_fit_is_refused(diff, complaint):
    with pytest.raises(ValueError, match=complaint):
        patched("a\n", diff)
