"""The GitHub watcher inside a server: polls and webhooks become jobs, which run one at a time."""

import hashlib
import logging
import os

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from crashlab.model import InputError
from crashlab.report import printable
from crashlab.watch import Delivery, Outcome, Watcher, WatchSettings, read_delivery, verify_signature

from .ingest import read_body
from .jobs import Jobs, Runner

_POLL = "github-poll"
_READ = "github-read"
_log = logging.getLogger("crashlab")


class Watching:
    """Servers with the same repositories and site share a queue, so each poll happens once among them."""

    def __init__(self, settings: WatchSettings) -> None:
        self._watcher = Watcher(settings)
        self._secret = os.environ.get("CRASHLAB_GITHUB_WEBHOOK_SECRET", "")
        task = (sorted(map(str.lower, settings.repositories)), settings.site, settings.dry_run)
        self._queue = f"github-{hashlib.sha256(repr(task).encode()).hexdigest()[:16]}"
        self._noted: set[str] = set()

    def attach(self, jobs: Jobs, runner: Runner, seconds: float) -> Route:
        """Schedule the polls. The result is the webhook's route."""
        jobs.define(_POLL, lambda: self._pass(None))
        jobs.define(_READ, lambda repository, number: self._pass(Delivery(repository, number)))
        jobs.listen(self._queue, exclusive=True)
        runner.every(seconds, self._queue, _POLL)

        async def webhook(request: Request) -> Response:
            body = await read_body(request)
            return await run_in_threadpool(self._receive, jobs, request, body)

        return Route("/github/webhook", webhook, methods=["POST"])

    def _receive(self, jobs: Jobs, request: Request, body: bytes) -> Response:
        if not verify_signature(self._secret, body, request.headers.get("x-hub-signature-256")):
            raise HTTPException(401, "The signature does not match CRASHLAB_GITHUB_WEBHOOK_SECRET.")
        try:
            delivery = read_delivery(request.headers.get("x-github-event", ""), body)
        except InputError as error:
            raise HTTPException(400, str(error)) from error
        # GitHub waits ten seconds and does not resend, so the work is committed now and done later.
        if delivery:
            with jobs.transaction() as transaction:
                transaction.enqueue(self._queue, _READ, *delivery)
        return JSONResponse({"queued": delivery is not None}, 202 if delivery else 200)

    def _pass(self, delivery: Delivery | None) -> None:
        try:
            outcome = self._watcher.poll() if delivery is None else self._watcher.handle(delivery)
        except InputError as error:
            outcome = Outcome(problems=[error])
        for line in (*outcome.issues, *outcome.comments, *sorted(set(outcome.notes) - self._noted)):
            _log.info("%s", printable(str(line)))
        self._noted.update(outcome.notes)
        for problem in outcome.problems:
            _log.error("%s", printable(str(problem)))
