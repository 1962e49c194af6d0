"""An error that no rule knows, in a line that reads a key which a known fault damages."""

from pathlib import Path

import crashlab
from tests.frameworks.projects import crash_of, verdict

PROGRAM = (Path(__file__).parent / "programs" / "doubled_list.py").read_text()


def verdict_on(source, project):
    (project / "main.py").write_text(source)
    return verdict(project, {}, crash_of(project))


def test_the_fault_is_offered_as_possible(tmp_path):
    assert verdict_on(PROGRAM, tmp_path) == [("subgraph-doubles-add-reduced-history", "possible")]


def test_a_fault_in_another_key_is_not(tmp_path):
    source = PROGRAM.replace('[price] = result["prices"]', '[first, second] = result["names"]')
    (tmp_path / "main.py").write_text(source)
    [finding] = crashlab.diagnose(crash_of(tmp_path), project=tmp_path).findings
    assert (finding.rule, finding.origin.path[0].code) == (None, 'return {"names": ["tea"]}')
