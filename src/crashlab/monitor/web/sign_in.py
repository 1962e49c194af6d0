"""Trading a token for a browser session, and ending it."""

import re

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from ..ingest import read_body
from ..store import access
from . import auth
from .auth import SESSION_COOKIE, SIGN_IN_COOKIE, Visit
from .context import Context
from .rendering import render

_FORM_BYTES = 8 << 10
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")


async def sign_in(context: Context, request: Request) -> Response:
    if request.method != "POST":
        return _form(context, request, request.query_params.get("next", "/"))
    form = auth.form_fields(await read_body(request, _FORM_BYTES))
    auth.check_form(request, form, auth.csrf_token(request.cookies.get(SIGN_IN_COOKIE, "")))
    target = form["next"] if _OWN_PATH.fullmatch(form.get("next", "")) else "/"
    session = await run_in_threadpool(_open_session, context, form.get("token", "").strip())
    if session is None:
        return _form(context, request, target, refused=True)
    response = RedirectResponse(context.prefix + target, 303)
    auth.set_cookie(context, request, response, SESSION_COOKIE, session)
    return response


def sign_out(context: Context, visit: Visit) -> Response:
    with context.database.write() as connection:
        access.close_session(connection, visit.request.cookies.get(SESSION_COOKIE, ""))
    response = RedirectResponse(f"{context.prefix}/login", 303)
    auth.set_cookie(context, visit.request, response, SESSION_COOKIE, "")
    return response


def _open_session(context: Context, token: str) -> str | None:
    with context.database.read() as connection:
        grant = access.grant_of(connection, "access", token)
    if grant is None:
        return None
    with context.database.write() as connection:
        return access.open_session(connection, grant)


def _form(context: Context, request: Request, target: str, refused: bool = False) -> Response:
    cookie = request.cookies.get(SIGN_IN_COOKIE) or auth.new_sign_in_cookie()
    values = {"csrf": auth.csrf_token(cookie), "next": target, "refused": refused}
    response = render(context, "login.html", values, 401 if refused else 200)
    auth.set_cookie(context, request, response, SIGN_IN_COOKIE, cookie)
    return response
