"""Stores that are unusual, in use, or no stores at all."""

import os
import shutil
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from crashlab.api.stores import repair, verify
from crashlab.checkpoints import sqlite
from crashlab.model import InputError
from crashlab.report import render
from tests.support import crashlab

from .programs import app
from .stores import Database
from .tearing import pack, unpack

only_postgres = pytest.mark.parametrize("empty", ["postgresql"], indirect=True)


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("mode", ["wal", "delete"])
@pytest.mark.parametrize("name", ["store.db", "a b?c#d%20é'.sqlite", "me@host:1"])
def test_verifying_leaves_the_folder_as_it_was(torn_file, name, mode):
    Database(torn_file).sql(f"PRAGMA journal_mode = {mode}")
    store = torn_file.rename(torn_file.with_name(name))
    before = files(store.parent)
    assert len(verify(str(store)).findings) == len(repair(str(store)).diagnosis.findings) == 3
    assert files(store.parent) == before


def test_rows_that_are_only_in_the_log_are_read_live_and_in_a_copy(tmp_path):
    (copy := tmp_path / "copy").mkdir()
    with app.saver_for(tmp_path / "live.db") as saver:
        app.turns(app.agent(saver), "t", 1)
        live = crashlab("checkpoints", "verify", tmp_path / "live.db", "--format", "json")
        assert "5 checkpoints" in live.stdout
        for name in ("live.db", "live.db-wal"):
            shutil.copy(tmp_path / name, copy)
    before = files(copy)
    assert "5 checkpoints" in verify(str(copy / "live.db")).title
    assert files(copy) == before


def test_a_writer_that_arrives_during_an_unlocked_read_makes_it_start_again(torn_file):
    Database(torn_file).sql("PRAGMA journal_mode = WAL")
    writes = ["DELETE FROM checkpoints WHERE thread_id LIKE '4437d743%'"]

    def write_once(done, total):
        if writes:
            Database(torn_file).sql(writes.pop())

    diagnosis = verify(str(torn_file), progress=write_once)
    assert len(diagnosis.findings) == 2


def test_a_read_only_folder_can_be_verified(torn_file):
    torn_file.chmod(0o444)
    torn_file.parent.chmod(0o555)
    try:
        assert len(verify(str(torn_file)).findings) == 3
    finally:
        torn_file.parent.chmod(0o755)


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "does not exist"), (b"", "is empty"), (b"thread,checkpoint\n", "is not a SQLite database")],
)
def test_a_path_without_a_database_is_refused_and_nothing_is_created(tmp_path, content, message):
    if content is not None:
        (tmp_path / "store").write_bytes(content)
    before = files(tmp_path)
    with pytest.raises(InputError, match=message):
        repair(str(tmp_path / "store"), apply=True)
    assert files(tmp_path) == before


def test_the_report_is_not_written_over_the_store(torn_file):
    before = torn_file.read_bytes()
    assert crashlab("checkpoints", "verify", torn_file, "-o", torn_file).returncode == 2
    assert torn_file.read_bytes() == before


def test_the_transaction_of_a_killed_writer_is_rolled_back_only_by_a_repair(torn_file):
    script = "PRAGMA cache_size = 1; BEGIN; UPDATE checkpoints SET checkpoint = zeroblob(9000)"
    code = "import os, sqlite3, sys\n"
    code += f"c = sqlite3.connect(sys.argv[1]); c.executescript({script!r}); os._exit(0)"
    subprocess.run([sys.executable, "-c", code, torn_file], check=True)
    with pytest.raises(InputError, match="unfinished transaction"):
        verify(str(torn_file))
    assert repair(str(torn_file), apply=True).diagnosis.title.startswith("Repaired 3 threads")


def test_a_folder_and_a_cut_file_are_refused(torn_file):
    with pytest.raises(InputError, match="is a folder"):
        verify(str(torn_file.parent))
    torn_file.write_bytes(torn_file.read_bytes()[:100_000])
    with pytest.raises(InputError, match="damaged or incomplete"):
        verify(str(torn_file))


def test_another_database_is_refused(empty):
    empty.sql("CREATE TABLE checkpoints (name TEXT)")
    with pytest.raises(InputError, match="no LangGraph tables"):
        verify(str(empty))


@pytest.mark.parametrize("setting", ["journal_mode = DELETE", "locking_mode = EXCLUSIVE"])
def test_a_locked_file_is_refused(torn_file, setting):
    with (
        closing(sqlite3.connect(torn_file, isolation_level=None)) as holder,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setattr(sqlite, "_LOCK_WAIT_SECONDS", 0.01)
        holder.executescript(f"PRAGMA {setting}; BEGIN EXCLUSIVE; DELETE FROM writes")
        with pytest.raises(InputError, match="is locked"):
            verify(str(torn_file))


def test_a_newer_checkpoint_format_is_refused(paused):
    if paused.is_postgres:
        paused.sql("""UPDATE checkpoints SET checkpoint = checkpoint || '{"v": 5}'""")
    else:
        row = paused.value_row(paused.checkpoints("t")[0], "messages")
        paused.write(row, pack({"v": 5, "state": unpack(paused.read(row))}))
    with pytest.raises(InputError, match="format 5"):
        verify(str(paused))


def test_unknown_tables_are_refused(torn):
    if torn.is_postgres:
        torn.sql("INSERT INTO checkpoint_migrations VALUES (99)")
    else:
        torn.sql("ALTER TABLE writes RENAME COLUMN value TO payload")
    with pytest.raises(InputError, match="schema that this crashlab does not know"):
        verify(str(torn))


def test_a_column_that_the_owner_added_is_kept(torn):
    torn.sql("ALTER TABLE checkpoints ADD COLUMN created TIMESTAMP DEFAULT '2025-01-02 03:04:05'")
    assert repair(str(torn), apply=True).diagnosis.findings == ()
    assert len(torn.sql("SELECT DISTINCT created FROM checkpoints")) == 1


@pytest.mark.parametrize(
    "password", ["hunter2", "hun@ter2", "hun/ter2", "hun%ter2", "12/hunter2", "hun ter2"]
)
@pytest.mark.parametrize("scheme", ["postgresql://", "postgresql+psycopg://", "mysql://", "postgres:/"])
def test_no_error_shows_the_password(scheme, password):
    with socket.socket() as unserved:
        unserved.bind(("127.0.0.1", 0))
        with pytest.raises(InputError) as refusal:
            verify(f"{scheme}ada:{password}@127.0.0.1:{unserved.getsockname()[1]}/agents")
    assert "ter2" not in str(refusal.value)
    assert "hun" not in str(refusal.value)


@only_postgres
def test_no_report_or_backup_holds_the_password(torn):
    url = torn.location.replace("postgres@", "postgres:hunter2@") + "?password=hunter2"
    reports = [verify(url), repair(url, apply=True).diagnosis]
    assert "hunter2" not in render(reports, "json")
    [backup] = Path(os.environ["CRASHLAB_DATA"]).rglob("*.backup")
    assert b"hunter2" not in backup.read_bytes()


@only_postgres
def test_a_role_that_can_only_read_can_verify(torn):
    role = f"reader_{torn.location.rpartition('_')[2]}"
    torn.sql(f"CREATE ROLE {role} LOGIN")
    torn.sql(f"GRANT SELECT ON ALL TABLES IN SCHEMA public TO {role}")
    url = torn.location.replace("postgres@", f"{role}@")
    assert len(verify(url).findings) == 3
    with pytest.raises(InputError, match="permission denied"):
        repair(url, apply=True)


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.delitem(sys.modules, "crashlab.checkpoints.postgres", raising=False)
    with pytest.raises(InputError, match="postgres extra"):
        verify("postgresql://127.0.0.1/agents")
