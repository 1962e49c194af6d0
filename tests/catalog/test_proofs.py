import re

import pytest

import crashlab
from tests.catalog.proofs import LEVELS, confidently_wrong, findings, is_cause, label
from tests.support import DATA, case, cases

UNFILLED = re.compile(r"<[a-z_]+>(?!`)|\{[a-z_]+[|:}]")
RUN_CONFIG_CAUSES = [
    "async-run-config-before-python-311",
    "thread-pool-drops-run-config",
    "node-called-outside-graph",
]


@pytest.mark.parametrize("folder", cases(), ids=lambda folder: folder.name)
def test_true_cause_comes_first_and_no_wrong_one_is_likely(folder, tmp_path):
    decidable_from = label(folder)["decidable_from"]
    decided = False
    for level in LEVELS:
        found = findings(folder, level, tmp_path)
        decided = decided or level == decidable_from
        assert not confidently_wrong(folder, found), level
        assert is_cause(folder, found[0]) or not decided, level
        for finding in found:
            assert not UNFILLED.search(f"{finding.title} {finding.explanation}")
            assert finding.to_confirm
    assert decidable_from == "check" or any(is_cause(folder, finding) for finding in found)


def diagnose_case(name):
    return crashlab.diagnose((case(name) / "crash.txt").read_text(encoding="utf-8")).findings


def test_one_message_has_three_causes():
    names = ["hitl-async-python-310", "thread-pool-drops-context", "node-called-outside-graph"]
    verdicts = [[(finding.rule, finding.certainty) for finding in diagnose_case(name)] for name in names]
    assert verdicts == [[(rule, "likely")] for rule in RUN_CONFIG_CAUSES]


def test_python_310_is_blamed_and_the_popular_fix_is_warned_against():
    [finding] = diagnose_case("hitl-async-python-310")
    assert "Python 3.10" in finding.title
    assert "copy_context()" in finding.does_not_help[0]


def test_the_message_alone_lists_the_causes_with_what_tells_them_apart():
    found = crashlab.diagnose("RuntimeError: Called get_config outside of a runnable context").findings
    assert {finding.rule for finding in found} >= set(RUN_CONFIG_CAUSES)
    assert {finding.certainty for finding in found} == {"possible"}
    assert len({finding.to_confirm for finding in found}) == len(found)


def test_a_torn_checkpoint_warns_that_upgrading_hides_the_damage():
    [finding] = diagnose_case("list-grows-while-msgpack-packs")
    assert "mutated during packing" in finding.explanation
    assert "hides the stored damage" in finding.does_not_help[0]


def test_an_error_line_without_a_type_is_possible():
    first = crashlab.diagnose("Error in thread 48: unpack(b) received extra data.").findings[0]
    assert (first.rule, first.certainty) == ("list-mutated-while-packed", "possible")


@pytest.mark.parametrize("paste", sorted((DATA / "pastes").iterdir()), ids=lambda path: path.name)
def test_every_form_of_a_paste_ranks_the_same_cause_first(paste):
    [diagnosis] = crashlab.diagnose(paste.read_bytes()).diagnoses
    # The condensed chain may have left out a thread, so it cannot be more than possible.
    certainty = "possible" if paste.name == "condensed-chain.txt" else "likely"
    assert (diagnosis.findings[0].rule, diagnosis.findings[0].certainty) == (RUN_CONFIG_CAUSES[0], certainty)


def test_cutting_the_graph_frames_off_does_not_mean_that_there_was_no_graph():
    lines = (case("thread-pool-drops-context") / "crash.txt").read_text().splitlines()
    start = next(number for number, line in enumerate(lines) if "in measure" in line)
    found = crashlab.diagnose("\n".join(lines[start:])).findings
    assert {finding.certainty for finding in found} == {"possible"}
    assert "thread-pool-drops-run-config" in [finding.rule for finding in found]


@pytest.mark.parametrize("folder", cases(), ids=lambda folder: folder.name)
def test_a_cut_paste_never_gets_a_wrong_cause_as_likely(folder):
    lines = (folder / "crash.txt").read_text(encoding="utf-8").splitlines()
    frames = [number for number, line in enumerate(lines) if line.startswith('  File "')]
    if "During handling" in "".join(lines) or not frames:
        # Cut above, the later exception of such a chain is a crash of its own.
        frames = [0]
    for start in {frames[-1], frames[len(frames) // 2], frames[0]}:
        assert not confidently_wrong(
            folder, crashlab.diagnose("\n".join(lines[start:])).diagnoses[0].findings
        )
