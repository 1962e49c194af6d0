"""Four bugs, reported by the unmodified Sentry SDK among things that are not crashes."""

import logging
import os
import sys
import traceback
import uuid

import sentry_sdk
from sentry_sdk.integrations.logging import LoggingIntegration

sentry_sdk.init(
    sys.argv[1],
    release="1.4.0",
    traces_sample_rate=1.0,
    auto_enabling_integrations=False,
    integrations=[LoggingIntegration(event_level=logging.ERROR)],
)


def call_model(api_key):
    error = PermissionError(f"Bad key {api_key}")
    error.__notes__ = [f"During task with name 'model' and id '{uuid.uuid4()}'"]
    raise error


def agent():
    try:
        call_model(os.environ["THE_KEY"])
    except PermissionError as error:
        raise RuntimeError("The agent failed") from error


def weather():
    try:
        return {}["city"]
    except KeyError as error:
        raise LookupError("The tool failed") from error


def tools():
    try:
        return weather()
    except LookupError as error:
        if sys.version_info < (3, 11):
            raise
        failures = [error]
    raise ExceptionGroup("unhandled errors in a TaskGroup", failures)  # noqa: F821


with sentry_sdk.start_span(**{"op" if sentry_sdk.VERSION < "2" else "name": "run"}):
    sentry_sdk.capture_message("starting")
    for work in (agent, agent, agent, tools):
        try:
            work()
        except Exception:
            sentry_sdk.capture_exception()
try:
    int("logged")
except ValueError:
    logging.getLogger("app").error("It failed: %s", traceback.format_exc())
for name in ("ann", "bob"):
    logging.getLogger("app").error("The order of %s failed", name)
sentry_sdk.flush(60)
