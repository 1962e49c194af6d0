"""Stores for tests: their rows as plain values, and ways to damage them."""

import json
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg

from tests.support import DATA, environment

from .tearing import Tearing, unpack

STORES = DATA / "stores"
EXPECTED = json.loads((STORES / "expected.json").read_text())
APP = Path(__file__).parent / "programs" / "app.py"
RELEASES = {
    "2.0.1": ("0.2.39", "2.0.0", "2.0.1", "0.3.12"),
    "2.0.21": ("0.3.18", "2.0.6", "2.0.18", "0.3.47"),
    "2.1.1": ("0.6.7", "2.0.11", "2.0.23", "0.3.76"),
    "4.1.0": ("1.2.0", "3.1.0", "3.1.0", "1.4.0"),
}
"""By langgraph-checkpoint: the releases of langgraph, the two savers and langchain-core."""


def run_on(release, *actions):
    """Call functions of programs/app.py on an older LangGraph."""
    names = ("langgraph", "langgraph-checkpoint-sqlite", "langgraph-checkpoint-postgres", "langchain-core")
    pins = [f"{name}=={version}" for name, version in zip(names, RELEASES[release], strict=True)]
    pins += [f"langgraph-checkpoint=={release}", "psycopg[binary]"]
    pins += ["msgpack==1.1.0"] if release == "2.0.21" else []
    command = [environment("3.12", *pins), APP, json.dumps(actions, default=str)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def torn_threads(store):
    threads = EXPECTED["files"]["torn-a.pg.sql" if store.is_postgres else "torn-a.sqlite"]["threads"]
    return {name: about for name, about in threads.items() if about["state"] == "torn"}


class Database:
    """A SQLite file or a PostgreSQL database, seen through plain SQL."""

    def __init__(self, location):
        self.location = str(location)
        self.is_postgres = self.location.startswith("postgresql://")
        self.writes = "checkpoint_writes" if self.is_postgres else "writes"
        self.tables = ["checkpoints", self.writes, *(["checkpoint_blobs"] if self.is_postgres else [])]

    def __str__(self):
        return self.location

    @contextmanager
    def connect(self):
        if self.is_postgres:
            with psycopg.connect(self.location, autocommit=True) as connection:
                yield connection
        else:
            with closing(sqlite3.connect(self.location, isolation_level=None)) as connection:
                yield connection

    def sql(self, statement, *parameters):
        with self.connect() as connection:
            cursor = connection.execute(statement.replace("?", "%s" if self.is_postgres else "?"), parameters)
            return cursor.fetchall() if cursor.description else []

    def rows(self):
        """Every row, by thread."""
        threads = {}
        for table in self.tables:
            for row in self.sql(f"SELECT * FROM {table}"):
                threads.setdefault(row[0], set()).add(repr(row))
        return threads

    def checkpoints(self, thread):
        query = "SELECT checkpoint_id FROM checkpoints WHERE thread_id = ? AND checkpoint_ns = '' ORDER BY 1"
        return [id for (id,) in self.sql(query, thread)]

    def value_row(self, checkpoint, channel):
        """The table, column, condition and parameters of the row with a checkpoint's value of a channel."""
        if not self.is_postgres:
            return "checkpoints", "checkpoint", "checkpoint_id = ?", [checkpoint]
        version = (
            "SELECT thread_id, checkpoint->'channel_versions'->>? FROM checkpoints WHERE checkpoint_id = ?"
        )
        condition = f"channel = ? AND (thread_id, version) = ({version})"
        return "checkpoint_blobs", "blob", condition, [channel, channel, checkpoint]

    def write_row(self, checkpoint, channel):
        column = "blob" if self.is_postgres else "value"
        return self.writes, column, "checkpoint_id = ? AND channel = ?", [checkpoint, channel]

    def read(self, row):
        table, column, condition, parameters = row
        [(data,)] = self.sql(f"SELECT {column} FROM {table} WHERE {condition}", *parameters)
        return data

    def write(self, row, data):
        table, column, condition, parameters = row
        self.sql(f"UPDATE {table} SET {column} = ? WHERE {condition}", data, *parameters)

    def delete(self, row):
        table, _, condition, parameters = row
        self.sql(f"DELETE FROM {table} WHERE {condition}", *parameters)

    def tear(self, row, channel, how, *, inside=lambda value: value, before=lambda items: None):
        """Pack a row again while `how` changes its list. `before` changes the list ahead of that."""
        value = unpack(self.read(row))
        items = inside(value["channel_values"][channel] if row[0] == "checkpoints" else value)
        before(items)
        tearing = Tearing()
        tearing.change(items, how, after=0)
        self.write(row, tearing.pack(value))
