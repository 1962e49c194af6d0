"""An async client says only that it could not connect, whether the server or the process is at fault."""

import pytest

import crashlab
from tests.runtime.launching import diagnosis_of, launch, script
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


@pytest.mark.parametrize(
    ("descriptors", "expected"), [("", (UNREACHABLE, "proven")), ("use_up_descriptors()", (LEAK, "possible"))]
)
def test_a_recording_keeps_the_reason_that_the_client_hides(tmp_path, descriptors, expected):
    source = f"""
        import asyncio, contextlib, os, resource, socket, httpx

        class APIConnectionError(Exception):
            pass

        def use_up_descriptors():
            resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
            with contextlib.suppress(OSError):
                while True:
                    held.append(open(os.devnull))

        async def main():
            with socket.socket() as silent:
                silent.bind(("127.0.0.1", 0))
                url = f"http://127.0.0.1:{{silent.getsockname()[1]}}"
                client = httpx.AsyncClient(trust_env=False)
                with contextlib.suppress(httpx.ConnectError):
                    await client.get(url)
                {descriptors}
                try:
                    await client.get(url)
                except httpx.ConnectError as error:
                    raise APIConnectionError("Connection error.") from error

        held = []
        asyncio.run(main())
    """
    _, [event] = launch(tmp_path, script(tmp_path, source))
    assert [(finding.rule, finding.certainty) for finding in diagnosis_of(event).findings] == [expected]
