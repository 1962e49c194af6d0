"""`crashlab rules test`."""

from pathlib import Path

import pytest
from click.testing import CliRunner

from crashlab.api import rule_tests
from crashlab.cli import main

REPRO = "import json, lib\njson.loads('0', parse_int=lib.work)\n"


@pytest.fixture
def proof(shop, index):
    index.publish("lib", "1.0", "def work(_):\n    raise ValueError('no size')")
    shop.script(REPRO, "lib==1.0", name=".rules/no-size/case/repro.py")
    return shop.script("", name=".rules/no-size/case/fixed.py").parent


def run(proof, *arguments):
    return CliRunner().invoke(main, ["rules", "test", "--rules", str(proof.parent.parent), *arguments])


def test_a_proof_is_captured_before_its_rule_exists_and_passes_once_it_does(shop, proof, tmp_path):
    assert "write it with --capture" in run(proof).output
    assert run(proof, "--capture").exit_code == 0
    captured = (proof / "crash.txt").read_text()
    for path in ("/srv/app/main.py", "/usr/local/lib/python3.", "/srv/app/.venv/lib/python3."):
        assert f'File "{path}' in captured
    assert str(tmp_path) not in captured

    shop.rule("no-size", "")
    result = run(proof, "no-size")
    assert (result.exit_code, result.output) == (0, "passed  no-size/case\n1 passed\n")


@pytest.mark.parametrize(
    ("file", "old", "new", "reason"),
    [
        (
            "crash.txt",
            "ValueError: no size",
            "ValueError: no colour",
            "but crash.txt has ValueError: no colour",
        ),
        ("repro.py", "lib.work", "int", "repro.py passes"),
        ("fixed.py", "# ///\n", "# ///\n1 / 0", "fixed.py ends in ZeroDivisionError"),
        ("fixed.py", "[]", "['absent']", "Cannot build"),
        ("../rule.toml", "ValueError", "KeyError", "not among the findings"),
    ],
)
def test_a_proof_that_does_not_hold_fails(shop, proof, file, old, new, reason):
    run(proof, "--capture")
    shop.rule("no-size", "")
    (proof / file).write_text((proof / file).read_text().replace(old, new))
    result = run(proof)
    assert result.exit_code == 1
    assert reason in result.output


def test_a_proof_may_be_in_an_area_import_stand_ins_and_give_its_fix_as_a_diff(shop, proof):
    shop.rule("no-size", "")
    rules = proof.parent.parent
    (proof / "fixed.py").unlink()
    (proof / "repro.py").write_text(
        (proof / "repro.py").read_text().replace("import json,", "from stand_ins.shop import json\nimport")
    )
    (rules / "stand_ins").mkdir()
    (rules / "stand_ins" / "shop.py").write_text("import json\n")
    (proof / "fix.diff").write_text("@@ -1 +1 @@\n-json.loads('0', parse_int=lib.work)\n+json.loads('0')\n")
    (rules / "tools").mkdir()
    moved = proof.parent.rename(rules / "tools" / "no-size") / proof.name
    assert run(proof, "--capture").output == "passed  no-size/case: wrote crash.txt\n1 passed\n"

    (moved / "fix.diff").write_text("@@ -1 +1 @@\n-absent\n+present\n")
    assert "fix.diff does not apply: its hunk for line 1" in run(proof).output


def test_a_proof_that_needs_a_database_gets_its_url_or_is_skipped(shop, proof, monkeypatch):
    (proof / "case.json").write_text('{"needs": "PostgreSQL"}')
    shop.script("import os\nraise ValueError(os.environ['DATABASE_URL'])", name=proof / "repro.py")
    monkeypatch.delenv("DATABASE_URL", raising=False)
    result = run(proof, "--capture")
    assert (result.exit_code, result.output.splitlines()[-1]) == (0, "1 skipped")
    assert "DATABASE_URL is not set" in result.output

    monkeypatch.setenv("DATABASE_URL", "the-server")
    run(proof, "--capture")
    assert "ValueError: the-server" in (proof / "crash.txt").read_text()


def test_consecutive_samples_cover_every_proof():
    proofs = [Path(name) for name in "abcdefg"]
    samples = [rule_tests.sample_proofs(proofs, 3, day) for day in (700, 701, 702)]
    assert [len(sample) for sample in samples] == [3, 3, 3]
    assert {proof for sample in samples for proof in sample} == set(proofs)
    assert rule_tests.sample_proofs(proofs, 99, 1) == proofs


def test_an_unknown_rule_and_a_wheel_are_explained(proof, monkeypatch, tmp_path):
    unknown = run(proof, "absent")
    assert unknown.exit_code == 2
    assert "no proof for absent" in unknown.output
    monkeypatch.setattr(rule_tests, "BUILT_IN_PROOFS", tmp_path / "only-toml")
    assert "holds no proofs" in CliRunner().invoke(main, ["rules", "test"]).output
