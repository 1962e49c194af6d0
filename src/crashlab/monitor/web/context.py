"""What every endpoint works with."""

from collections.abc import Mapping
from typing import Any, TypeVar
from urllib.parse import urlsplit

import msgspec
import sqlalchemy as sa
from starlette.exceptions import HTTPException
from starlette.requests import Request

from ..jobs import Jobs, SharedCatalog, request_diagnosis
from ..store import groups, projects
from ..store.access import Grant

_Shape = TypeVar("_Shape")
LARGEST_ID = 2**62


class StatusChange(msgspec.Struct):
    """With `in_next_release`, only a release that is not yet known can bring a resolved group back."""

    status: groups.Status
    in_next_release: bool = False

    def __post_init__(self) -> None:
        if self.in_next_release and self.status != "resolved":
            raise ValueError("in_next_release goes with the status resolved")


class Context:
    """`address` is the public one, if it was configured. Every link begins with its path, `prefix`."""

    def __init__(self, jobs: Jobs, catalog: SharedCatalog, address: str | None) -> None:
        self.jobs = jobs
        self.database = jobs.database
        self.catalog = catalog
        self.address = address
        self.prefix = urlsplit(address or "").path

    def address_for(self, request: Request) -> str:
        return self.address or f"{request.url.scheme}://{request.url.netloc}"

    def set_status(self, request: Request, grant: Grant, change: StatusChange) -> None:
        with self.jobs.transaction() as transaction:
            group = requested_group(transaction.connection, request, grant)
            if change.in_next_release and not groups.seen_in(transaction.connection, [group.id], "release"):
                raise HTTPException(409, "No event of this group names a release, so none is the next.")
            groups.set_status(
                transaction.connection, group, change.status, awaits_release=change.in_next_release
            )
            # While it was resolved, it was left out when the catalog changed.
            if group.status == "resolved":
                request_diagnosis(transaction, group.id)


def path_id(request: Request) -> int:
    if (number := int(request.path_params["id"])) > LARGEST_ID:
        raise HTTPException(404)
    return number


def requested_project(connection: sa.Connection, request: Request, grant: Grant) -> projects.Project:
    found = projects.visible(connection, grant, only=path_id(request))
    if not found:
        raise HTTPException(404, "There is no such project.")
    return found[0]


def requested_group(connection: sa.Connection, request: Request, grant: Grant) -> groups.Group:
    """A group in another project is as absent as one that never was."""
    group = groups.find(connection, grant, path_id(request))
    if group is None:
        raise HTTPException(404, "There is no such group. It may have outlived the retention period.")
    return group


def parameters(values: Mapping[str, Any], shape: type[_Shape]) -> _Shape:
    """Read a query or a form. A field that was left empty counts as absent."""
    try:
        return msgspec.convert(
            {name: value for name, value in values.items() if value != ""}, shape, strict=False
        )
    except msgspec.ValidationError as error:
        raise HTTPException(400, f"{error}.") from error
