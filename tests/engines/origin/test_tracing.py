import json
from pathlib import Path

import pytest

import crashlab
from crashlab import readers
from crashlab.engines import Means
from crashlab.engines.origin import ENGINE
from crashlab.frameworks.source import read_source
from crashlab.model import Case

from .apps import apps, crash_of

SAMPLES = sorted(Path(__file__).parents[2].glob("data/origins/*/case.json"))


def examined(text, folder):
    return ENGINE.examine(
        Case(crash=readers.read_text(text)[0]), Means(source=read_source(folder))
    ).hypotheses


@pytest.mark.parametrize("app", list(apps()), ids=lambda app: app.name)
def test_a_value_is_traced_to_its_birth(app, tmp_path, monkeypatch):
    text, births = crash_of(app, tmp_path, monkeypatch)
    found = examined(text, tmp_path)
    told = str([(each.title, [item.text for item in each.evidence[2:]]) for each in found] or text[-300:])
    if app.kind == "none":
        assert all(each.standing == "open" for each in found), told
        return
    assert found, told
    origin = found[0].origin
    assert (origin.kind, (origin.file, origin.line) in births) == (app.kind, True), told
    assert found[0].standing == {"likely": "met", "possible": "open"}[app.certainty], told


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.parent.name)
def test_a_sample_gets_its_origin_from_the_traceback_and_the_source(path):
    expected = json.loads(path.read_text("utf-8"))
    report = crashlab.diagnose(path.with_name("crash.txt").read_text("utf-8"), project=path.with_name("app"))
    origin = report.diagnoses[0].findings[0].origin
    assert origin.kind == expected["origin_kind"]
    assert {"file": origin.file, "line": origin.line} in expected["origin"]
