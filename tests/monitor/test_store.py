"""Migrations, and the versions of what is stored."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from crashlab.model import Diagnosis, InputError
from crashlab.monitor.store import documents, schema
from crashlab.monitor.store.database import VERSION_TABLE, Database
from tests.monitor.harness import until


@pytest.fixture(params=["sqlite", "postgresql"])
def location(request, tmp_path):
    return (
        request.getfixturevalue("postgres_url") if request.param == "postgresql" else tmp_path / "a b%.sqlite"
    )


def test_simultaneous_migrations_build_exactly_the_schema(location):
    with ThreadPoolExecutor(4) as pool:
        databases = list(pool.map(Database.open, [location] * 4))
    with databases[0].read() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, schema.metadata) == []
    for database in databases:
        database.close()


def test_a_newer_schema_is_refused(location):
    with closing(Database.open(location)) as database, database.write() as connection:
        connection.exec_driver_sql(f"UPDATE {VERSION_TABLE} SET version_num = '9000'")
    with pytest.raises(InputError, match="from a newer crashlab"):
        Database.open(location)


def test_a_file_that_is_no_database_is_left_alone(tmp_path):
    (path := tmp_path / "notes.txt").write_text("These are my notes. " * 20)
    with pytest.raises(InputError, match="not a database"):
        Database.open(path)
    assert path.read_text() == "These are my notes. " * 20


def test_a_newer_document_is_refused():
    with pytest.raises(InputError, match="format 2"):
        documents.unpack('{"format": 2, "value": null}', Diagnosis)


def test_a_server_applies_its_retention_period_and_forgets_old_jobs(launch):
    server = launch("serve").ready()
    project = server.project()
    project.crash()
    jobs = sa.text("SELECT workflow_uuid FROM workflow_status WHERE status = 'SUCCESS' AND name = :name")
    until(lambda: server.sql(jobs.bindparams(name="diagnose")) and server.sql(jobs.bindparams(name="tidy")))
    server.kill()
    server.sql(sa.text("UPDATE workflow_status SET created_at = created_at - 2 * 86400 * 1000"))
    # So that this hour's tidying is still to be done.
    for table in ("operation_outputs", "workflow_status"):
        server.sql(sa.text(f"DELETE FROM {table} WHERE workflow_uuid LIKE '%tidy%'"))
    server.sql(schema.groups.update().values(last_seen=time.time() - 2 * schema.DAY))
    project.server = server = launch("serve", "--retention-days", 1).ready()
    until(lambda: not server.sql(jobs.bindparams(name="diagnose")))
    assert project.groups() == []
