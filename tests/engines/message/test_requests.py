"""Requests that fail, under clients that no proof uses."""

import socket
import threading
import traceback
import urllib.request

import pytest

import crashlab
from tests.support import proof

SURE = {
    "requests.exceptions.HTTPError: 401 Client Error: Unauthorized for url: https://a.test/q": "credentials",
    "httpx.HTTPStatusError: Client error '429 Too Many Requests' for url 'https://a.test/q'": "rate",
    "botocore.errorfactory.ThrottlingException: An error occurred (ThrottlingException) when calling the "
    "Converse operation: Too many tokens, please wait before trying again.": "rate",
    "groq.APIStatusError: Error code: 413 - tokens per minute (TPM): Limit 6000, Requested 9000": "oversized",
    "groq.RateLimitError: Rate limit reached on tokens per minute: Limit 60, Used 50, Requested 20": "rate",
    "cohere.ApiError: status_code: 402, body: Please add a payment method": "billing",
    "cohere.ApiError: status_code: 404, body: model 'command-z' was not found": "model",
    "groq.BadRequestError: Error code: 400 - property 'store' is unsupported": "parameter",
    "google.genai.errors.ClientError: 400 FAILED_PRECONDITION. User location is not supported": "region",
    "urllib.error.URLError: certificate verify failed: certificate has expired (_ssl.c:1129)": "certificate",
    "requests.exceptions.ProxyError: OSError('Tunnel connection failed: 407 Authentication')": "proxy",
    "ValueError: Single '}' encountered in format string": "template",
}
LOOK_ALIKES = [
    "fastapi.exceptions.HTTPException: 401: Invalid API key",
    "AssertionError: expected 200, got status 401",
    "subprocess.CalledProcessError: Command 'x' returned non-zero exit status 401.",
    "RuntimeError: 402 files are missing",
    "stripe.error.CardError: status 402: Your card has insufficient funds.",
    "redis.exceptions.AuthenticationError: Authentication required.",
    "litellm.exceptions.AuthenticationError: litellm.AuthenticationError: No module named 'boto3'",
    "huggingface_hub.errors.RepositoryNotFoundError: 401 Client Error. Repository Not Found for url: x",
    "anthropic.BadRequestError: Error code: 400 - thinking budget exceeded max_tokens",
    "openai.BadRequestError: Error code: 400 - {'failed_generation': 'Your balance is too low'}",
    "openai.BadRequestError: Error code: 400 - Invalid value for model input: tool 'x' not found",
    "openai.BadRequestError: Error code: 400 - Unknown parameter: 'input[1].status'.",
    "openai.RateLimitError: Error code: 429 - You exceeded your current quota. See error-code#token-limit",
    "anthropic.RateLimitError: Error code: 429 - rate_limit_error: Extra usage is required for long context",
    "openai.InternalServerError: Error code: 500 - certificate verify failed: self-signed certificate",
    "httpx.HTTPStatusError: Client error '429 Too Many Requests' for url 'https://a.test/v1/completions'",
    "OutputParserException: Could not parse LLM output: rate limit exceeded, status 429",
    "psycopg_pool.PoolTimeout: couldn't get a connection after 30.00 sec",
]


def first_cause(text, project=None):
    return crashlab.diagnose(text, project=project).findings[0]


@pytest.mark.parametrize(("text", "kind"), SURE.items())
def test_the_error_alone_is_enough(text, kind):
    found = first_cause(text)
    assert (found.story, found.certainty) == (f"message.{kind}", "likely")


@pytest.mark.parametrize("text", LOOK_ALIKES)
def test_a_look_alike_gets_no_sure_answer(text):
    found = first_cause(text)
    assert found.engine != "message" or found.certainty == "possible"


def answer_once(server, reply):
    with server.accept()[0] as connection:
        connection.recv(65536)
        connection.sendall(reply)


@pytest.mark.parametrize(
    ("scheme", "reply", "kind", "certainty"),
    [
        ("http", b"HTTP/1.1 401 Unauthorized\r\n\r\n", "credentials", "likely"),
        ("http", b"HTTP/1.1 502 Bad Gateway\r\n\r\n", "server", "possible"),
        ("http", b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{", "cut-off", "likely"),
        ("http", b"", "dropped", "possible"),
        ("https", b"HTTP/1.1 400 Bad Request\r\n\r\n", "plaintext", "likely"),
    ],
)
def test_a_real_server_fails_the_standard_client(scheme, reply, kind, certainty):
    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=answer_once, args=(server, reply), daemon=True).start()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        url = f"{scheme}://127.0.0.1:{server.getsockname()[1]}"
        with pytest.raises(Exception) as raised, opener.open(url) as response:
            response.read()
    getattr(raised.value, "close", list)()
    found = first_cause("".join(traceback.format_exception(raised.value)))
    assert (found.story, found.certainty) == (f"message.{kind}", certainty)


def test_a_json_example_in_any_template_is_known():
    with pytest.raises(KeyError) as raised:
        'Answer as {\n  "city": "..."} for {0}'.format("Oslo")  # noqa: F524
    assert first_cause("".join(traceback.format_exception(raised.value))).story == "message.template"


def test_the_project_shows_where_a_refused_parameter_is_set(tmp_path):
    refused = proof("max-tokens-sent-to-reasoning-model")
    refused.write(tmp_path)
    found = first_cause(refused.crash, tmp_path)
    assert "max_tokens=" in refused.repro.split("\n")[found.location.line - 1]
    assert found.fixes[0].text.endswith(
        f"main.py:{found.location.line}. In its place, send max_completion_tokens."
    )
