"""Scripts that do not crash the same way each time."""

import pytest

# A fixed sequence, so that the tests are repeatable, with which no schedule of runs can fall in step.
DRAW = """\
import fcntl, os, random
with open(os.environ["COUNTER"], "a") as counter:
    fcntl.flock(counter, fcntl.LOCK_EX)
    counter.write(".")
    counter.flush()
    run = counter.tell()
draw = random.Random(run).random()
"""


@pytest.fixture
def counted(tmp_path):
    return {"variables": {"COUNTER": str(tmp_path / "counter")}, "live": True}


def test_failing_one_time_in_three_proves_nothing(shop, index, counted):
    for minor in range(9):
        index.publish("lib", f"1.{minor}", "def work(draw):\n    assert draw > 1 / 3")
    script = shop.script(f"{DRAW}import lib\nlib.work(draw)", "lib==1.4")
    same = shop.write("fix.py", script.read_text() + "\n# No change.")

    diagnosis = shop.prove(script, fixes=(same,), **counted)

    assert [finding.certainty for finding in diagnosis.findings] == ["possible"]
    assert (diagnosis.boundaries, diagnosis.divergence) == ((), None)
    assert {row.outcome for row in diagnosis.experiments} == {"same-crash"}
    control = diagnosis.experiments[0]
    assert 0 < control.crashes < control.trials
    assert "intermittent" in control.note


def test_a_real_fix_of_a_race_is_proven_with_its_confidence(shop, counted):
    script = shop.script(f"{DRAW}assert draw > 0.6")
    diagnosis = shop.prove(script, fixes=(shop.script(DRAW, name="fix.py"),), **counted)
    [row] = [row for row in diagnosis.experiments if row.kind == "fix"]
    assert (row.outcome, row.crashes) == ("passes", 0)
    assert row.trials >= 10
    assert row.note.startswith("p = ")
    assert diagnosis.findings[0].certainty == "proven"


def test_a_crash_that_goes_away_by_itself_proves_nothing(shop, counted, monkeypatch):
    # Waiting for it to come back would take most of a hundred runs.
    monkeypatch.setattr("crashlab.lab.bench._PATIENCE", 1)
    script = shop.script(f"{DRAW}assert run > 6")
    diagnosis = shop.prove(script, fixes=(shop.script("", name="fix.py"),), jobs=1, **counted)
    assert [finding.certainty for finding in diagnosis.findings] == ["possible"]
    assert [row.outcome for row in diagnosis.experiments if row.kind == "fix"] == ["inconclusive"]


def test_copies_that_collide_are_run_one_at_a_time(shop, counted):
    body = """\
import time
lock = open(os.environ["COUNTER"] + ".lock", "w")
fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
# The first of the parallel runs to get here holds on until the others have started.
while 3 <= run <= 5 and os.path.getsize(os.environ["COUNTER"]) < 6:
    time.sleep(0.01)
raise ValueError("the real crash")
"""
    diagnosis = shop.prove(shop.script(DRAW + body), jobs=2, **counted)
    assert "one at a time" in diagnosis.experiments[0].note
    assert {row.outcome for row in diagnosis.experiments} == {"same-crash"}
