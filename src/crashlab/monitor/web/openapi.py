"""The API's operations, from which come both its routes and its OpenAPI description."""

import re
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import Struct
from starlette.responses import Response

from crashlab.api import Conclusion
from crashlab.version import __version__

from ..store.groups import Selection
from . import json_api
from .auth import Visit
from .context import Context, StatusChange

_REFERENCE = "#/components/schemas/{name}"
_REFUSALS = {
    400: "The request is not valid.",
    401: "The token or key is missing, unknown or revoked.",
    403: "The key belongs to another project.",
    404: "It does not exist, or the token does not reach it.",
    409: "The group holds another crash, or none of its events names a release.",
    413: "The body is too large, before or after decompression.",
    415: "The content type or encoding is not supported.",
    429: "The project is over its rate limit. See Retry-After.",
    503: "The database is unavailable. Nothing was acknowledged.",
}
_INGEST = {
    "/api/{project}/crashlab/": ("Send an event of crashlab.init(dsn)", "application/json"),
    "/api/{project}/envelope/": ("Send a Sentry envelope", "application/x-sentry-envelope"),
    "/api/{project}/store/": ("Send a bare Sentry event", "application/json"),
    "/v1/traces": ("Export OTLP spans", "application/x-protobuf", "application/json"),
    "/v1/metrics": ("Export OTLP metrics, which are dropped", "application/x-protobuf", "application/json"),
    "/v1/logs": ("Export OTLP logs", "application/x-protobuf", "application/json"),
}


class Operation(Struct):
    method: str
    path: str
    summary: str
    endpoint: Callable[[Context, Visit], Response]
    reply: Any
    query: tuple[type[Struct], ...] = ()
    body: type[Struct] | None = None
    refusals: tuple[int, ...] = ()


_GROUP = "/api/v1/groups/{id:int}"
OPERATIONS = (
    Operation("GET", "/api/v1/projects", "List projects", json_api.list_projects, json_api.ProjectList),
    Operation(
        "GET",
        "/api/v1/groups",
        "List groups",
        json_api.list_groups,
        json_api.GroupList,
        (Selection, json_api.Paging),
    ),
    Operation("GET", _GROUP, "Get a group with its report", json_api.get_group, json_api.GroupDetail),
    Operation(
        "PATCH",
        _GROUP,
        "Resolve, mute or reopen",
        json_api.change_group,
        json_api.GroupDetail,
        body=StatusChange,
        refusals=(409,),
    ),
    Operation(
        "PUT",
        f"{_GROUP}/conclusion",
        "Give a group what `crashlab prove` showed",
        json_api.conclude_group,
        json_api.GroupDetail,
        body=Conclusion,
        refusals=(409,),
    ),
    Operation(
        "GET", "/api/v1/alerts", "List alerts and their deliveries", json_api.list_alerts, json_api.AlertList
    ),
    Operation(
        "POST",
        "/api/v1/diagnose",
        "Diagnose a traceback",
        json_api.diagnose,
        json_api.Report,
        body=json_api.Paste,
    ),
)


def description(context: Context, visit: Visit) -> Response:
    shapes = list(dict.fromkeys(shape for each in OPERATIONS for shape in (each.reply, each.body) if shape))
    references, components = msgspec.json.schema_components(shapes, ref_template=_REFERENCE)
    content = {
        shape: {"application/json": {"schema": schema}}
        for shape, schema in zip(shapes, references, strict=True)
    }
    paths: dict[str, dict[str, Any]] = {}
    for each in OPERATIONS:
        path = each.path.replace(":int", "")
        operation = _operation(
            path, each.summary, "token", content[each.reply], (400, 401, 404, *each.refusals, 503)
        )
        operation["operationId"] = each.endpoint.__name__
        operation["parameters"] += [parameter for shape in each.query for parameter in _query(shape)]
        if each.body:
            operation["requestBody"] = {"required": True, "content": content[each.body]}
        paths.setdefault(path, {})[each.method.lower()] = operation
    for path, (summary, *media_types) in _INGEST.items():
        operation = _operation(path, summary, "dsnKey", None, (400, 401, 403, 413, 415, 429, 503))
        operation["requestBody"] = {"required": True, "content": {name: {} for name in media_types}}
        paths[path] = {"post": operation}
    paths["/metrics"] = {"get": _operation("", "Prometheus metrics", "token", {"text/plain": {}}, (401, 503))}
    paths["/healthz"] = {"get": _operation("", "Whether the server has its database", None, None, (503,))}
    schemes = {
        "token": {"type": "http", "scheme": "bearer", "description": "From `crashlab tokens create`."},
        "dsnKey": {"type": "http", "scheme": "bearer", "description": "The part of a DSN before the @."},
    }
    document = {
        "openapi": "3.1.0",
        "info": {"title": "crashlab monitor", "version": __version__},
        "servers": [{"url": context.address_for(visit.request)}],
        "paths": paths,
        "components": {"schemas": components, "securitySchemes": schemes},
    }
    return json_api.reply(document)


def _operation(
    path: str, summary: str, scheme: str | None, content: Any, refusals: tuple[int, ...]
) -> dict[str, Any]:
    done = {"description": "Done."} | ({"content": content} if content else {})
    return {
        "summary": summary,
        "security": [{scheme: []}] if scheme else [],
        "parameters": [
            {"name": name, "in": "path", "required": True, "schema": {"type": "integer"}}
            for name in re.findall(r"{(\w+)}", path)
        ],
        "responses": {"200": done} | {str(status): {"description": _REFUSALS[status]} for status in refusals},
    }


def _query(shape: type[Struct]) -> list[dict[str, Any]]:
    return [
        {"name": field.name, "in": "query", "schema": msgspec.json.schema(field.type)}
        for field in msgspec.structs.fields(shape)
    ]
