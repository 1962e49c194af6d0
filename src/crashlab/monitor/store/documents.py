"""JSON as it is stored: with the version of its format, which every later release must go on reading."""

from typing import TypeVar

import msgspec
import sqlalchemy as sa

from crashlab.model import InputError

from .database import upsert
from .schema import shared

FORMAT = 1
_Value = TypeVar("_Value")


class _Document(msgspec.Struct):
    format: int
    value: msgspec.Raw


def pack(value: object) -> str:
    return msgspec.json.encode({"format": FORMAT, "value": value}).decode()


def unpack(text: str, kind: type[_Value]) -> _Value:
    document = msgspec.json.decode(text, type=_Document)
    if document.format > FORMAT:
        raise InputError(
            f"The database holds a record in format {document.format}; this crashlab reads up to {FORMAT}.",
            "Upgrade crashlab.",
        )
    return msgspec.json.decode(document.value, type=kind)


def share(connection: sa.Connection, name: str, value: object) -> None:
    """Leave a value for the other processes."""
    document = pack(value)
    insert = upsert(connection.dialect.name, shared).values(name=name, document=document)
    connection.execute(insert.on_conflict_do_update(index_elements=["name"], set_={"document": document}))


def shared_value(connection: sa.Connection, name: str, kind: type[_Value]) -> _Value | None:
    text = connection.scalar(sa.select(shared.c.document).where(shared.c.name == name))
    return None if text is None else unpack(text, kind)


def claim(connection: sa.Connection, name: str) -> bool:
    """True for exactly one caller, in the whole life of the database."""
    insert = upsert(connection.dialect.name, shared).values(name=name, document=pack(True))
    return connection.scalar(insert.on_conflict_do_nothing().returning(shared.c.name)) is not None
