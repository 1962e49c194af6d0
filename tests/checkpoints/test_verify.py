import json
import os
import pickle
import shutil
import subprocess
import sys

import msgpack
import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.checkpoint.postgres import PostgresSaver, ShallowPostgresSaver
from langgraph.types import Command

from crashlab.api.stores import repair, verify
from crashlab.checkpoints import store as _store
from crashlab.model import InputError
from tests.support import crashlab

from .programs import app
from .stores import EXPECTED, STORES, Database, run_on, torn_threads
from .tearing import Message

only_postgres = pytest.mark.parametrize("empty", ["postgresql"], indirect=True)


def titles(store, **options):
    return [finding.title for finding in verify(str(store), **options).findings]


@pytest.mark.parametrize("span", [1, 2000])
def test_exactly_the_torn_rows_are_named(torn, span, monkeypatch):
    monkeypatch.setattr(_store, "_SPAN_CHECKPOINTS", span)
    findings = verify(str(torn)).findings
    expected = torn_threads(torn)
    assert sorted(finding.subject.thread_id for finding in findings) == sorted(expected)
    for finding in findings:
        about = expected[finding.subject.thread_id]
        assert finding.subject.checkpoint_id == about["checkpoint_id"]
        assert finding.subject.channel == about["channel"]
        assert (finding.rule, finding.certainty) == ("list-mutated-while-packed", "proven")
        assert finding.severity == ("critical" if about["is_latest"] else "high")
        assert finding.title.startswith("Cannot resume" if about["is_latest"] else "History only")
        loads_on_current = about["load_on_current"]["get_tuple_torn"] != "raises ValueError: invalid value"
        assert ("wrong values" in finding.title) == (about["is_latest"] and loads_on_current)


@pytest.mark.parametrize("name", ["healthy-old.sqlite", "healthy-current.sqlite"])
def test_the_healthy_stores_get_no_alarm(name):
    diagnosis = verify(str(STORES / name))
    assert (diagnosis.findings, diagnosis.health.score) == ((), 100)
    assert f"{EXPECTED['files'][name]['checkpoints']} checkpoints" in diagnosis.title


def test_nothing_that_the_current_savers_write_is_an_alarm(empty, saver):
    app.write_healthy(saver)
    with app.mid_run(saver, "running"):
        diagnosis = verify(str(empty))
    assert diagnosis.findings == ()
    assert "The last tool calls of 3 threads" in diagnosis.not_checked[0]


@pytest.mark.parametrize("release", ["2.0.1", "2.0.21", "2.1.1"])
def test_nothing_that_older_savers_write_is_an_alarm(release, tmp_path, postgres_url):
    stores = [tmp_path / "store.sqlite", postgres_url]
    run_on(release, *(["write_healthy", store] for store in stores))
    for store in stores:
        assert titles(store) == []
        with app.saver_for(store) as saver:
            app.turns(app.agent(saver), "chat", 1)
        assert titles(store) == []
    postgres = Database(postgres_url)
    postgres.delete(postgres.value_row(postgres.checkpoints("fan-out")[-1], "events"))
    assert titles(postgres) == ["Loads wrong values: a blob of events is missing"]


def test_the_first_delta_channels_are_replayed_through_updates_and_overwrites(tmp_path, postgres_url):
    stores = [tmp_path / "store.sqlite", postgres_url]
    run_on("4.1.0", *(["write_delta_edits", store] for store in stores))
    assert [titles(store) for store in stores] == [[], []]


def test_one_thread_can_be_checked_alone(torn):
    name = next(iter(torn_threads(torn)))
    assert [finding.subject.thread_id for finding in verify(str(torn), thread=name).findings] == [name]
    with pytest.raises(InputError, match="has no thread nobody"):
        verify(str(torn), thread="nobody")


def test_progress_reaches_the_total(torn_file):
    seen = []
    verify(str(torn_file), progress=lambda done, total: seen.append((done, total)))
    assert seen[-1] == (85, 85)


def test_a_tear_inside_an_object_loads_wrong_values(paused, saver):
    row = paused.value_row(paused.checkpoints("t")[-1], "basket")
    paused.tear(row, "basket", list.pop, inside=lambda basket: basket.content[2]["items"])
    [finding] = verify(str(paused)).findings
    assert finding.title == "Loads wrong values: a list in basket is torn"
    assert "basket.items promises 3 items and holds 2" in finding.evidence[0].text
    assert saver.get_tuple(app.thread("t")).checkpoint["channel_values"]["basket"] is None


def test_a_torn_write_is_found(paused):
    checkpoint = paused.checkpoints("t")[1]
    paused.tear(
        paused.write_row(checkpoint, "messages"), "messages", lambda items: items.append(Message("m"))
    )
    [finding] = verify(str(paused)).findings
    assert (finding.title, finding.severity) == ("History only: a list in messages is torn", "high")
    assert finding.subject.checkpoint_id == checkpoint


def test_a_truncated_row_is_not_blamed_on_a_list(paused):
    row = paused.value_row(paused.checkpoints("t")[-1], "messages")
    paused.write(row, paused.read(row)[:300])
    [finding] = verify(str(paused)).findings
    assert (finding.title, finding.rule) == ("Cannot resume: messages is truncated or damaged", None)


@only_postgres
@pytest.mark.parametrize("channel", ["messages", "events", "basket"])
def test_a_missing_blob_is_found(paused, saver, channel):
    paused.delete(paused.value_row(paused.checkpoints("t")[-1], channel))
    assert titles(paused) == [f"Loads wrong values: a blob of {channel} is missing"]
    assert channel not in saver.get_tuple(app.thread("t")).checkpoint["channel_values"]


def test_a_missing_parent_affects_only_the_history(paused):
    paused.sql("DELETE FROM checkpoints WHERE checkpoint_id = ?", paused.checkpoints("t")[2])
    assert titles(paused) == ["History only: a parent checkpoint is missing"]


@pytest.mark.parametrize("pruned", ["checkpoints", "writes"])
def test_pruning_under_a_delta_channel_loads_wrong_values(empty, saver, pruned):
    graph = app.agent(saver, app.delta_state())
    app.turns(graph, "t", 1)
    table = empty.writes if pruned == "writes" else pruned
    empty.sql(f"DELETE FROM {table} WHERE checkpoint_id <= ?", empty.checkpoints("t")[1])
    assert {title.partition(":")[0] for title in titles(empty)} == {"Loads wrong values"}
    assert len(graph.get_state(app.thread("t")).values["messages"]) < 4


@only_postgres
def test_a_missing_delta_snapshot_is_found(empty, saver):
    app.turns(app.agent(saver, app.delta_state()), "t", 2)
    empty.sql("DELETE FROM checkpoint_blobs WHERE channel = 'messages'")
    assert titles(empty) == ["Loads wrong values: a blob of messages is missing"]


def call(*ids):
    return AIMessage("", tool_calls=[{"name": "order", "args": {}, "id": id} for id in ids])


def result(id):
    return ToolMessage("done", tool_call_id=id)


def test_histories_that_a_provider_rejects(empty, saver):
    hello = HumanMessage("hello")
    malformed = AIMessage("", invalid_tool_calls=[{"name": "order", "args": "{", "id": "a", "error": None}])
    histories = {
        "sound": [hello, call("a", "b"), result("b"), result("a"), call("a"), result("a")],
        "half answered": [hello, call("a", "b"), result("a"), hello],
        "ended on a call": [hello, call("a")],
        "malformed": [hello, malformed, hello],
        "window cut the call": [result("a"), hello],
    }
    graph = app.agent(saver)
    for name, messages in histories.items():
        copies = [message.model_copy() for message in messages]
        graph.update_state(app.thread(name), {"messages": copies}, as_node="answer")
    graph.update_state(app.thread("a log of results"), {"events": [result("a")]}, as_node="answer")
    assert {finding.subject.thread_id: finding.title for finding in verify(str(empty)).findings} == {
        "half answered": "Cannot resume: a tool call has no result in messages",
        "ended on a call": "Cannot resume: a tool call has no result in messages",
        "malformed": "Cannot resume: a tool call has no result in messages",
        "window cut the call": "Cannot resume: a tool result has no call in messages",
    }


def test_a_bloated_state_is_reported(empty, saver):
    app.agent(saver).update_state(app.thread("t"), {"basket": ["x" * 3_000_000]}, as_node="answer")
    assert titles(empty) == ["Slow to resume: the thread's state is bloated"]


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_encrypted_and_pickled_rows_are_not_checked_and_no_object_is_built(paused, tmp_path):
    built = tmp_path / "built"
    values = {
        "pickle": pickle.dumps(MakesFolder(built)),
        "msgpack+aes": b"\xc1" * 40,
        "msgpack": msgpack.packb(msgpack.ExtType(0, msgpack.packb(("os", "mkdir", str(built))))),
    }
    for checkpoint, (encoding, data) in zip(paused.checkpoints("t"), values.items(), strict=False):
        table, _, condition, parameters = row = paused.write_row(checkpoint, "messages")
        paused.write(row, data)
        paused.sql(f"UPDATE {table} SET type = ? WHERE {condition}", encoding, *parameters)
    diagnosis = verify(str(paused))
    assert diagnosis.findings == ()
    assert {"1 row that is pickled.", "1 row that is encrypted."} <= set(diagnosis.not_checked)
    assert not built.exists()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_shallow_store_is_verified_and_repaired(postgres_url):
    with ShallowPostgresSaver.from_conn_string(postgres_url) as saver:
        saver.setup()
        app.turns(app.agent(saver), "t")
    store = Database(postgres_url)
    assert titles(store) == []
    before = store.rows()
    store.tear(
        ("checkpoint_blobs", "blob", "channel = ?", ["messages"]),
        "",
        lambda items: items.append(Message("m")),
    )
    assert len(titles(store)) == 1
    repair(postgres_url, apply=True)
    assert store.rows() == before


def test_schemas_are_found_by_search_path_by_name_or_by_being_the_only_one(postgres_url):
    store = Database(postgres_url)

    def create(schema, thread):
        store.sql(f'CREATE SCHEMA "{schema}"')
        url = f"{postgres_url}?options=-csearch_path%3D%22{schema}%22"
        with PostgresSaver.from_conn_string(url) as saver:
            saver.setup()
            app.turns(app.agent(saver), thread, 1)
        return url

    create("Agents", "first")
    assert titles(store, thread="first") == []
    url = create("other", "second")
    with pytest.raises(InputError, match="several schemas: Agents, other"):
        verify(postgres_url)
    assert titles(store, schema="Agents", thread="first") == []
    assert "Schema Agents also holds checkpoints" in verify(url, thread="second").not_checked[0]


def test_the_command_exits_by_the_threshold_and_needs_no_langgraph(torn_file):
    done = crashlab("checkpoints", "verify", torn_file, "--format", "json")
    assert done.returncode == 1
    [diagnosis] = json.loads(done.stdout)["diagnoses"]
    assert diagnosis["crash"] is None
    assert {finding["subject"]["channel"] for finding in diagnosis["findings"]} == {
        "messages",
        "events",
        "context",
    }
    shutil.copyfile(STORES / "healthy-old.sqlite", torn_file)
    code = "import sys; sys.modules.update(langgraph=None, langchain_core=None)\n"
    code += "from crashlab.cli import main; main()"
    assert subprocess.run([sys.executable, "-c", code, "checkpoints", "verify", torn_file]).returncode == 0


@only_postgres
def test_a_pruned_store_gets_no_alarm(paused, saver):
    app.turns(app.assorted(saver), "assorted")
    app.turns(app.nested(saver, during_tool=app.pause), "nested", 1)
    saver.prune(["t", "assorted", "nested"])
    assert (len(paused.checkpoints("t")), titles(paused)) == (1, [])


def test_a_tool_that_fails_once_it_is_approved_leaves_its_call_unanswered(paused, saver):
    with pytest.raises(RuntimeError):
        graph = app.agent(saver, during_tool=lambda: (app.pause(), app.fail()))
        graph.invoke(Command(resume="yes"), app.thread("t"))
    assert titles(paused) == ["Cannot resume: a tool call has no result in messages"]


@pytest.mark.parametrize("empty", ["sqlite"], indirect=True)
def test_metadata_that_only_pythons_json_takes_is_still_read(empty, saver):
    config = app.thread("t") | {"metadata": {"score": float("nan")}}
    app.agent(saver, app.delta_state()).invoke(app.ask(), config)
    empty.sql("DELETE FROM writes WHERE checkpoint_id = ?", empty.checkpoints("t")[1])
    assert titles(empty) == ["Loads wrong values: a write that messages is rebuilt from is gone"]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_shallow_saver_loads_every_send_of_its_thread(postgres_url):
    store = Database(postgres_url)
    with ShallowPostgresSaver.from_conn_string(postgres_url) as saver:
        saver.setup()
        app.fan_out(saver).invoke(app.ask(), app.thread("t"), interrupt_before=["work"], durability="sync")
        store.sql("UPDATE checkpoint_writes SET blob = ? WHERE channel = '__pregel_tasks'", b"\x92")
        assert app.load_error(saver, "t")
    assert {title.partition(":")[0] for title in titles(store)} == {"Cannot resume"}
