"""An agent whose errors quote its secrets. Usage: leaky.py crashlab|sentry|otlp|none [DSN]"""

import os
import subprocess
import sys
import warnings
from typing import TypedDict
from urllib.parse import quote, urlsplit

import httpx

route, dsn = [*sys.argv[1:], None][:2]
if route == "crashlab":
    import crashlab

    crashlab.init(dsn, values=True, heartbeat=None)

from dotenv import load_dotenv  # noqa: E402
from langgraph.graph import START, StateGraph  # noqa: E402

load_dotenv(".env")
VAULT_TOKEN = os.environ.pop("VAULT_TOKEN", "")


class State(TypedDict):
    access_token: str
    note: str


def sync(state):
    password = os.environ.get("CRM_PASSWORD", "")
    request = httpx.Request("GET", "http://127.0.0.1/leads?token=leak-query&max_tokens=100")
    request.headers["X-Api-Key"] = "leak-header"
    if "crashlab.runtime.session" in sys.modules:  # Only the recorder can know what the app sets itself.
        os.environ["SESSION_TOKEN"] = session = "-".join(["leak", "fetched", "3"])
        warnings.warn(f"slow login with {session}", stacklevel=1)
    try:
        raise subprocess.CalledProcessError(
            1, ["crm", "--password", "leak-option", "host=db password=leak-libpq"]
        )
    except subprocess.CalledProcessError as error:
        database = urlsplit(os.environ.get("CRM_URL", "")).password or ""
        values = [password, quote(password, safe=""), VAULT_TOKEN, database]
        raise PermissionError(f"Refused {request.url} {request.headers.raw} after trying {values}") from error


def main():
    graph = StateGraph(State).add_node(sync).add_edge(START, "sync").compile()
    graph.invoke({"access_token": "leak-state", "note": "x" * 215 + os.environ.get("CRM_PASSWORD", "") * 9})


if route == "sentry":
    import sentry_sdk

    sentry_sdk.init(dsn, auto_enabling_integrations=False, shutdown_timeout=60)
if route == "otlp":
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor

    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter(timeout=60)))
    with provider.get_tracer("app").start_as_current_span("run"):
        main()
main()
