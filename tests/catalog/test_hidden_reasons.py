"""An async client says only that it could not connect, whether the server or the process is at fault."""

import crashlab
from tests.support import proof

LEAK, UNREACHABLE = "unclosed-clients-exhaust-file-descriptors", "provider-unreachable"


def verdicts(tmp_path=None, source=None):
    if source:
        (tmp_path / "main.py").write_text(source)
    report = crashlab.diagnose(proof(LEAK).crash, project=tmp_path)
    return [(finding.rule, finding.certainty) for finding in report.findings]


def test_the_traceback_cannot_tell():
    assert verdicts() == [(UNREACHABLE, "possible"), (LEAK, "possible")]


def test_clients_that_pile_up_come_first(tmp_path):
    assert verdicts(tmp_path, proof(LEAK).repro) == [(LEAK, "possible"), (UNREACHABLE, "possible")]


def test_one_client_cannot_use_up_the_descriptors(tmp_path):
    source = proof(LEAK).repro.replace("{user: Conversation() for user in range(32)}", "{0: Conversation()}")
    assert verdicts(tmp_path, source) == [(UNREACHABLE, "likely")]
