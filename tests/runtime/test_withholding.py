"""What leaves the machine by default, beside what `crashlab run` reads."""

import ast
import json

import pytest

from crashlab.api import diagnose_crashes
from crashlab.frameworks.recordings import read_recording
from tests.runtime.launching import PROGRAMS, launch_reporting, script

PROGRAM = PROGRAMS / "quoting.py"
KEPT = {
    node.name: node.decorator_list[0].args[0].value
    for node in ast.parse(PROGRAM.read_text()).body
    if isinstance(node, ast.FunctionDef) and node.decorator_list
}


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    """By scenario, the local event and the one that is sent."""
    _, local, sent = launch_reporting(tmp_path_factory.mktemp("quoting"), PROGRAM)
    assert [event for event in sent if "zq" in json.dumps(event.get("silent", "")).lower()] == []
    by_id = {event["id"]: event for event in sent}
    return {event["exception"]["notes"][-1]: (event, by_id[event["id"]]) for event in local}


@pytest.mark.parametrize("name", KEPT)
def test_the_text_is_withheld_and_the_rest_is_kept(events, name):
    sent = events[name][1]
    assert "zq" not in json.dumps(sent).lower()
    shown = []
    for raised in read_recording(sent).exceptions:
        shown += [f"{raised.name}: {raised.message}", *raised.notes, *(frame.code for frame in raised.frames)]
    assert KEPT[name] in "\n".join(shown)


def test_the_launcher_has_the_error_as_it_was_printed(events):
    assert events["reply_as_a_key"][0]["exception"]["message"] == "'zqroute'"


def test_a_crash_stays_in_its_group_unless_that_was_named_after_a_text(events):
    for name in KEPT.keys() - {"reply_that_is_run_from_a_file"}:
        local, sent = map(read_recording, events[name])
        if "<withheld>" not in sent.exception.message or name in ("invalid_field", "output_parser"):
            assert local.fingerprint == sent.fingerprint, name


def test_carets_line_up_and_the_project_gives_a_line_back(events, tmp_path):
    local, sent = map(read_recording, events["in_the_middle_of_a_prompt"])
    frame = sent.exception.frames[-1]
    assert frame.code[slice(*frame.carets)] == "row['first name']"
    (tmp_path / PROGRAM.name).write_text("# Moved by a line.\n" + PROGRAM.read_text())
    [diagnosis] = diagnose_crashes([sent], project=tmp_path)
    assert diagnosis.crash.exception.frames == local.exception.frames


def test_values_send_all(tmp_path):
    program = script(tmp_path, 'int("not a number".upper())')
    _, [local], [sent] = launch_reporting(tmp_path, program, values=True)
    assert sent["exception"] == local["exception"]
