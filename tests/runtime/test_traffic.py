import json
import os
import subprocess
import sys
from pathlib import Path

import brotli  # noqa: F401  # As a client would have.
import pytest

from crashlab.runtime.traffic import Exchange
from tests.support import ROOT, environment

TEXT = "data: one\n\ndata: two\n\n"
WHOLE = ["hi", 200, TEXT, False]
HEARD = {
    "plain": [WHOLE, WHOLE],  # Asked once more, to load the client.
    "chunks": [WHOLE],
    **{coding + framing: [WHOLE] for coding in ("gzip", "br", "zstd") for framing in ("", "-chunks")},
    "empty": [["hi", 204, "", False]],
    "moved": [["hi", 307, "", False], WHOLE],
    "cut": [["hi", 200, TEXT, True]],
    "stalls": [["hi", 200, TEXT, True]],
    "silent": [["hi", None, "", True]],
    "refused": [["hi", None, "", True]],
}


@pytest.fixture(scope="module", params=["current", "old"])
def seen(request):
    old = ("httpx==0.24.1", "urllib3==1.26.20", "requests==2.28.2", "aiohttp==3.9.5")
    python = environment("3.10", *old) if request.param == "old" else sys.executable
    command = [python, Path(__file__).parent / "programs" / "tapped.py"]
    variables = {**os.environ, "PYTHONPATH": str(ROOT / "src"), "NO_PROXY": "127.0.0.1"}
    return json.loads(subprocess.run(command, env=variables, stdout=subprocess.PIPE, check=True).stdout)


def test_the_app_sees_the_same_with_listeners_even_if_one_fails(seen):
    assert seen["tapped"] == seen["plain"]


def test_each_exchange_is_heard_once_and_decompressed(seen):
    assert seen["exchanges"] == {key: HEARD[key.partition("/")[2]] for key in seen["plain"]}


def test_a_body_that_the_client_decompressed_is_left_as_it_is():
    exchange = Exchange("aiohttp", "GET", "http://127.0.0.1/", [], None)
    exchange.decompressed = True
    exchange.follow(print, keep=100)
    exchange.receive_head(200, "OK", [("Content-Encoding", "br")])
    exchange.receive(b"hello")  # To brotli, this is the start of a valid stream.
    assert exchange.content() == ([], [b"hello"])


def test_answers_give_the_app_what_the_network_did(seen):
    assert seen["answered"] == seen["plain"]
