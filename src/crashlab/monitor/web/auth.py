"""Who is asking, and whether a form really came from our own page."""

import hmac
import secrets
from collections.abc import Awaitable, Callable
from urllib.parse import parse_qsl

from msgspec import Struct
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from ..ingest import read_body
from ..store import access
from ..store.access import Grant
from .context import Context

SESSION_COOKIE = "crashlab_session"
SIGN_IN_COOKIE = "crashlab_sign_in"
FORM_BYTES = 4 << 20


class Visit(Struct):
    """An authenticated request. `body` was read for it, and `csrf` goes into the forms of the reply."""

    request: Request
    grant: Grant
    csrf: str
    body: bytes = b""

    @property
    def form(self) -> dict[str, str]:
        return form_fields(self.body)


def protected(
    context: Context, endpoint: Callable[[Context, Visit], Response]
) -> Callable[[Request], Awaitable[Response]]:
    """Run an endpoint, in a thread, for the bearer of a token or a session."""

    async def guarded(request: Request) -> Response:
        visit = await run_in_threadpool(_identify, context, request)
        if request.method not in ("GET", "HEAD"):
            visit.body = await read_body(request, FORM_BYTES)
            # A browser adds cookies to any request by itself, but never a token.
            if _bearer(request) is None:
                check_form(request, visit.form, visit.csrf)
        return await run_in_threadpool(endpoint, context, visit)

    return guarded


def form_fields(body: bytes) -> dict[str, str]:
    try:
        return dict(parse_qsl(body.decode(errors="replace"), max_num_fields=20))
    except ValueError:
        raise HTTPException(400, "The form has too many fields.") from None


def csrf_token(cookie: str) -> str:
    """Only someone who can read the cookie, or our pages, can know this."""
    return hmac.new(cookie.encode(errors="replace"), b"crashlab form", "sha256").hexdigest() if cookie else ""


def check_form(request: Request, form: dict[str, str], expected: str) -> None:
    # A neighbouring subdomain or port can plant cookies, so the browser's word on the origin counts too.
    ours = request.headers.get("sec-fetch-site", "same-origin") in ("same-origin", "none")
    if not (ours and expected and hmac.compare_digest(form.get("csrf", "").encode(), expected.encode())):
        raise HTTPException(
            403, "The form has expired, or came from another site. Reload the page and try again."
        )


def new_sign_in_cookie() -> str:
    return secrets.token_urlsafe(32)


def set_cookie(context: Context, request: Request, response: Response, name: str, value: str) -> None:
    """An empty value removes the cookie."""
    response.set_cookie(
        name,
        value,
        max_age=access.SESSION_SECONDS if value else 0,
        path=context.prefix or "/",
        secure=context.address_for(request).startswith("https:"),
        httponly=True,
        samesite="lax",
    )


def _bearer(request: Request) -> str | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def _identify(context: Context, request: Request) -> Visit:
    token, session = _bearer(request), request.cookies.get(SESSION_COOKIE, "")
    grant = None
    if token is not None or session:
        with context.database.read() as connection:
            if token is not None:
                grant = access.grant_of(connection, "access", token)
            else:
                grant = access.grant_of_session(connection, session)
    if grant is None:
        raise HTTPException(401, "The token is missing, unknown or revoked.", {"WWW-Authenticate": "Bearer"})
    return Visit(request, grant, csrf_token(session))
