"""The functions that a web server calls, and how objects get to them."""

from crashlab.code.call_trace import Call, path_of
from crashlab.code.concurrency import hand_over
from crashlab.code.definitions import Function
from crashlab.code.interpreter import Interpreter
from crashlab.code.library import Library
from crashlab.code.program import Assembly
from crashlab.code.scope import Scope
from crashlab.code.values import MISSING, Value, members
from crashlab.frameworks.support import Support

_WEB_FRAMEWORKS = (
    "fastapi",
    "flask",
    "starlette",
    "quart",
    "sanic",
    "litestar",
    "aiohttp",
    "django",
    "ninja",
    "chainlit",
)


_ROUTE_MAKERS = ("FastAPI", "Starlette", "Route", "add_api_route", "add_url_rule", "path")


class Handlers(Assembly):
    def __init__(self, interpreter: Interpreter) -> None:
        super().__init__(interpreter)
        for definition in interpreter.definitions:
            if any(path_of(each).partition(".")[0] in _WEB_FRAMEWORKS for each in definition.decorators):
                self.handlers.add(definition)
        for call in interpreter.trace.calls(*_ROUTE_MAKERS):
            if call.is_from(*_WEB_FRAMEWORKS):
                given = [each for value in (*call.args, *call.kwargs.values()) for each in members(value)]
                self.handlers.update(each.definition for each in given if isinstance(each, Function))


def _run_in_threadpool(call: Call, scope: Scope) -> Value:
    if not call.is_from("starlette", "fastapi"):
        return MISSING
    return hand_over(call, "thread", call.args, call.kwargs, scope)


SUPPORT = Support(
    Library(
        packages=("fastapi", "flask"),
        local_calls=("FastAPI",),
        caching_decorators=("cache_resource",),
        injectors=("Depends",),
        shared_attributes=("state", "session_state"),
    ),
    {"run_in_threadpool": _run_in_threadpool},
    Handlers,
)
