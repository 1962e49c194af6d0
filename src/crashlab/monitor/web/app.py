"""The routes, and what applies to all of them."""

import re
from collections.abc import Sequence
from functools import partial
from urllib.parse import quote

import sqlalchemy as sa
from prometheus_client import CollectorRegistry, ProcessCollector
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import Match, Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crashlab.model import InputError
from crashlab.report import script_policy

from ..ingest import Intake, Writer
from ..jobs import Jobs, SharedCatalog
from ..settings import Settings
from ..store.database import OUTAGES
from ..store.schema import shared
from . import pages, project_settings
from .auth import protected
from .context import Context
from .metrics import metrics
from .openapi import OPERATIONS, description
from .rendering import render, styles
from .sign_in import sign_in, sign_out

_FOR_PROGRAMS = re.compile(r"/(?:api/|v1/|github/|metrics|healthz|openapi\.json)")
_DESTINATIONS = "/projects/{id:int}/destinations"
_DESTINATION = _DESTINATIONS + "/{destination:int}"
_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'none'; style-src 'self'; img-src data:; form-action 'self'; "
        b"frame-ancestors 'none'; base-uri 'none'; " + script_policy().encode(),
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


def create_app(
    jobs: Jobs,
    writer: Writer,
    catalog: SharedCatalog,
    settings: Settings,
    address: str | None,
    signed: Sequence[Route] = (),
) -> ASGIApp:
    """`address` is the public one, if it was configured. `signed` are routes that check their own callers."""
    context = Context(jobs, catalog, address)
    counters = CollectorRegistry()
    ProcessCollector(registry=counters)
    guard = partial(protected, context)
    intake = Intake(jobs.database, writer, settings.rate_limit, counters).routes()
    routes = [
        *intake,
        *signed,
        Route("/healthz", partial(_health, context)),
        Route("/login", partial(sign_in, context), methods=["GET", "POST"]),
        Route("/dashboard.css", lambda _: Response(styles(), media_type="text/css")),
        Route("/logout", guard(sign_out), methods=["POST"]),
        Route("/", guard(pages.overview)),
        Route("/projects/{id:int}", guard(pages.project)),
        Route("/projects/{id:int}/settings", guard(project_settings.show)),
        Route(_DESTINATIONS, guard(project_settings.add_destination), methods=["POST"]),
        Route(f"{_DESTINATION}/test", guard(project_settings.try_destination), methods=["POST"]),
        Route(f"{_DESTINATION}/remove", guard(project_settings.remove_destination), methods=["POST"]),
        Route("/groups/{id:int}", guard(pages.group)),
        Route("/groups/{id:int}/status", guard(pages.change_status), methods=["POST"]),
        Route("/alerts", guard(pages.alert_log)),
        Route("/deliveries/{id:int}/retry", guard(pages.retry), methods=["POST"]),
        Route("/diagnose", guard(pages.paste), methods=["GET", "POST"]),
        Route("/metrics", guard(partial(metrics, counters))),
        Route("/openapi.json", guard(description)),
        *(Route(each.path, guard(each.endpoint), methods=[each.method]) for each in OPERATIONS),
    ]
    refuse = partial(_refusal, context)
    handlers = dict.fromkeys([HTTPException, InputError, *OUTAGES], refuse)
    app = Starlette(routes=routes, exception_handlers=handlers)

    async def intake_first(scope: Scope, receive: Receive, send: Send) -> None:
        """Starlette's layers would cost an event as much as reading it does."""
        for route in intake:
            match, found = route.matches(scope)
            if match is Match.FULL:
                request = Request({**scope, **found}, receive)
                try:
                    response = await route.endpoint(request)
                except HTTPException as error:
                    response = await refuse(request, error)
                await response(scope, receive, send)
                return
        await app(scope, receive, send)

    return _Frame(intake_first, context.prefix)


class _Frame:
    """Adds the security headers, and takes off the public address's path unless a proxy already has."""

    def __init__(self, app: ASGIApp, prefix: str) -> None:
        self._app = app
        self._prefix = prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._prefix and f"{scope['path']}/".startswith(f"{self._prefix}/"):
            scope["path"] = scope["path"].removeprefix(self._prefix) or "/"

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        await self._app(scope, receive, send_with_headers)


def _health(context: Context, _: Request) -> Response:
    with context.database.read() as connection:
        connection.execute(sa.select(shared.c.name).limit(1))
    return JSONResponse({"status": "ok"})


async def _refusal(context: Context, request: Request, error: Exception) -> Response:
    if isinstance(error, InputError):
        error = HTTPException(500, str(error))
    elif not isinstance(error, HTTPException):
        error = HTTPException(503, "The database is unavailable.", {"Retry-After": "5"})
    path, query = request.scope["path"], request.url.query
    if _FOR_PROGRAMS.match(path):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    if error.status_code == 401 and not request.headers.get("authorization", "").lower().startswith("bearer"):
        here = f"{path}?{query}" if query else path
        back = f"?next={quote(here)}" if request.method == "GET" and here != "/" else ""
        return RedirectResponse(f"{context.prefix}/login{back}", 303)
    page = render(
        context, "refusal.html", {"status": error.status_code, "reason": error.detail}, error.status_code
    )
    page.headers.update(error.headers or {})
    return page
