import hashlib
import itertools
import json
import os
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import msgspec
import pytest
from langgraph.types import Overwrite

from crashlab.api.stores import repair, undo, verify
from crashlab.checkpoints import apply_plans, open_store, survey
from crashlab.model import InputError
from tests.support import crashlab

from .programs import app
from .stores import APP, Database, run_on, torn_threads
from .tearing import Message

RESUMED = ["human", "ai", "tool", "ai"] * 2


def applied(store, *consents):
    return repair(str(store), apply=True, consents=consents).diagnosis


def listings(diagnosis):
    return {listing.title: listing.text for listing in diagnosis.listings}


def backups():
    return sorted(Path(os.environ["CRASHLAB_DATA"]).rglob("*.backup"))


def head_row(store, channel="messages"):
    return store.value_row(store.checkpoints("t")[-1], channel)


def truncate(store, row):
    store.write(row, store.read(row)[:-7])


def grow(items):
    items.append(Message("late"))


def test_a_plan_changes_nothing(torn):
    before = torn.rows()
    diagnosis = repair(str(torn), consents=["roll-back"]).diagnosis
    assert "drop the 2 surplus items of events" in listings(diagnosis)["Plan"]
    assert (torn.rows(), backups()) == (before, [])


def test_really_torn_threads_come_back_on_old_and_current_savers(torn):
    before, expected = torn.rows(), torn_threads(torn)
    assert applied(torn).findings == ()
    assert {name for name, rows in torn.rows().items() if rows != before[name]} == set(expected)
    for about in expected.values():
        mended = torn.read(torn.value_row(about["checkpoint_id"], about["channel"]))
        assert hashlib.sha256(mended).hexdigest() == about["sha256_surplus_dropped"]
    on_old = run_on("2.0.21", *(["new_turn", torn, name] for name in expected))
    with app.saver_for(torn) as saver:
        on_current = [app.new_turn(saver, name) for name in expected]
    assert on_current == [[*messages, "human", "ai"] for messages in on_old]
    assert min(map(len, on_old)) > 6


@pytest.mark.parametrize(
    "change", [grow, list.pop, list.clear, lambda items: items.insert(0, Message("early"))]
)
def test_a_paused_thread_is_restored_byte_for_byte_and_resumes(paused, saver, change):
    before = paused.rows()
    paused.tear(head_row(paused), "messages", change)
    assert applied(paused).findings == ()
    assert paused.rows() == before
    assert app.resume(saver, "t") == RESUMED


def test_an_interrupt_resumes_on_the_old_saver(empty):
    run_on("2.0.21", ["write_paused", empty, "t"])
    empty.tear(head_row(empty), "messages", list.pop)
    assert applied(empty).findings == ()
    assert run_on("2.0.21", ["resume", empty, "t"]) == [RESUMED]


def test_tears_in_objects_writes_and_successive_checkpoints_are_mended_together(paused):
    before, checkpoints = paused.rows(), paused.checkpoints("t")
    paused.tear(
        head_row(paused, "basket"), "basket", list.pop, inside=lambda basket: basket.content[2]["items"]
    )
    paused.tear(paused.write_row(checkpoints[1], "messages"), "messages", grow)
    for checkpoint in checkpoints[2:5]:
        paused.tear(paused.value_row(checkpoint, "messages"), "messages", list.pop)
    assert len(verify(str(paused)).findings) == 5
    assert applied(paused).findings == ()
    assert paused.rows() == before


def test_lost_items_are_named_and_given_up_only_with_consent(paused, saver):
    before = paused.rows()
    paused.tear(head_row(paused), "messages", list.pop, before=grow)
    damaged = paused.rows()
    offer = listings(applied(paused))["Only with its own flag"]
    assert "1 of the 7 items of messages is lost; keep the 6 left, the last being AIMessage" in offer
    assert paused.rows() == damaged
    assert applied(paused, "accept-loss").findings == ()
    assert paused.rows() == before


def test_exact_repairs_are_made_even_when_another_thread_cannot_be_mended(paused, saver):
    app.turns(app.agent(saver), "other", 1)
    before = paused.rows()
    paused.tear(paused.value_row(paused.checkpoints("other")[-1], "messages"), "messages", grow)
    truncate(paused, head_row(paused))
    damaged = paused.rows()
    diagnosis = applied(paused)
    assert paused.rows() == {"other": before["other"], "t": damaged["t"]}
    assert [finding.subject.thread_id for finding in diagnosis.findings] == ["t"]
    assert "--roll-back" in diagnosis.next_step


def test_an_ambiguous_tear_is_not_guessed_at_but_can_be_rolled_back(paused, saver):
    def plant(items):
        items[:] = [{"children": []}, {"children": []}]

    checkpoints = paused.checkpoints("t")
    paused.tear(
        head_row(paused, "events"),
        "events",
        lambda items: items.append({"children": items[:1]}),
        before=plant,
    )
    damaged = paused.rows()
    [finding] = applied(paused, "accept-loss", "close-tool-calls").findings
    assert "several readings fit" in finding.evidence[0].text
    assert paused.rows() == damaged
    assert applied(paused, "roll-back").findings == ()
    assert paused.checkpoints("t") == checkpoints[:-1]
    undo(str(paused))
    assert paused.rows() == damaged
    applied(paused, "roll-back")
    assert [message.type for message in app.agent(saver).invoke(None, app.thread("t"))["messages"]] == RESUMED


def test_rolling_back_old_damage_keeps_the_later_turns(paused, saver):
    checkpoints = paused.checkpoints("t")
    truncate(paused, paused.value_row(checkpoints[2], "messages"))
    assert applied(paused, "roll-back").findings == ()
    assert [item.checkpoint["id"] for item in saver.list(app.thread("t"))][::-1] == checkpoints[
        :2
    ] + checkpoints[3:]
    assert app.resume(saver, "t") == RESUMED


def test_a_damaged_pending_write_costs_only_its_task(paused, saver):
    checkpoints = paused.checkpoints("t")
    truncate(paused, paused.write_row(checkpoints[-1], "__interrupt__"))
    assert applied(paused, "roll-back").findings == ()
    assert paused.checkpoints("t") == checkpoints
    assert app.resume(saver, "t") == RESUMED


def test_a_thread_with_no_good_checkpoint_is_not_deleted(empty, saver):
    app.turns(app.agent(saver), "t", 1, durability="exit")
    truncate(empty, head_row(empty))
    damaged = empty.rows()
    assert "cannot be rolled back" in listings(applied(empty, "roll-back"))["Cannot be repaired here"]
    assert empty.rows() == damaged


def test_unanswered_calls_are_closed_only_with_consent(empty, saver):
    app.write_unanswered(saver)
    before = empty.rows()
    assert {finding.subject.thread_id for finding in applied(empty).findings} == set(before)
    assert empty.rows() == before
    assert applied(empty, "close-tool-calls").findings == ()
    undo(str(empty))
    assert empty.rows() == before
    applied(empty, "close-tool-calls")
    for name in before:
        later = ["human", "ai", "tool", "ai"] if "went-on" in name else []
        assert app.new_turn(saver, name) == ["human", "ai", "tool", *later, "human", "ai"]
    assert saver.get_tuple(app.thread("failed")).checkpoint["channel_values"]["messages"][2].status == "error"
    closed = empty.rows()
    assert not undo(str(empty)).complete
    assert empty.rows() == closed


def test_closing_a_call_leaves_earlier_checkpoints_as_they_were(empty, saver):
    app.write_unanswered(saver)
    app.agent(saver).update_state(app.thread("went-on"), {"basket": []}, as_node="answer")
    applied(empty, "close-tool-calls")
    head, parent = itertools.islice(list(saver.list(app.thread("went-on"))), 2)
    assert [len(item.checkpoint["channel_values"]["messages"]) for item in (head, parent)] == [7, 6]


def test_undo_restores_the_originals_but_not_over_a_newer_row(torn):
    before = torn.rows()
    applied(torn)
    name, about = next(iter(torn_threads(torn).items()))
    row = torn.value_row(about["checkpoint_id"], about["channel"])
    mended = torn.read(row)
    torn.write(row, mended.replace(b"m-", b"n-").replace(b"e-", b"f-"))
    changed = torn.rows()
    result = undo(str(torn))
    assert not result.complete
    assert torn.rows() == before | {name: changed[name]}
    torn.write(row, mended)
    assert undo(str(torn)).complete
    assert torn.rows() == before
    with pytest.raises(InputError, match="no repair"):
        undo(str(torn))


def test_a_row_written_after_planning_is_not_overwritten(paused, tmp_path):
    row = head_row(paused)
    newer = paused.read(row).replace(b"shipped", b"arrived")
    paused.tear(row, "messages", grow)
    with closing(open_store(str(paused))) as store, paused.connect() as writer, ThreadPoolExecutor() as pool:
        plans = survey(store, consents=()).plans
        table, column, condition, parameters = row
        update = f"UPDATE {table} SET {column} = ? WHERE {condition}"
        writer.execute("BEGIN")
        writer.execute(update.replace("?", "%s" if paused.is_postgres else "?"), [newer, *parameters])
        repairing = pool.submit(apply_plans, store, plans, tmp_path / "backups")
        while not (any(tmp_path.glob("backups/*.backup")) or repairing.done()):
            os.sched_yield()
        writer.execute("COMMIT")
        assert repairing.result().refused == ["t"]
    assert paused.read(row) == newer


def test_a_thread_that_ran_after_planning_is_not_rolled_back(paused, saver, tmp_path):
    truncate(paused, paused.value_row(paused.checkpoints("t")[2], "messages"))
    with closing(open_store(str(paused))) as store:
        plans = survey(store, consents=["roll-back"]).plans
        app.resume(saver, "t")
        rows = paused.rows()
        assert apply_plans(store, plans, tmp_path).refused == ["t"]
    assert paused.rows() == rows


def test_kill_9_at_any_point_loses_nothing(torn):
    name = next(iter(torn_threads(torn)))
    truncate(torn, torn.value_row(torn.checkpoints(name)[2], "messages"))
    before = torn.rows()
    applied(torn, "roll-back")
    after = torn.rows()
    undo(str(torn))
    partly_done = 0
    command = [sys.executable, APP.with_name("killed_repair.py"), str(torn)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as repairs:
        for point in itertools.count(1):
            print(point, file=repairs.stdin, flush=True)
            if (status := int(repairs.stdout.readline())) == 0:
                break
            assert status == -signal.SIGKILL
            rows = torn.rows()
            assert all(rows[thread] in (before[thread], after[thread]) for thread in before)
            partly_done += rows not in (before, after)
            if rows != before:
                assert applied(torn, "roll-back").findings == ()
                assert undo(str(torn)).complete
                assert torn.rows() == before
    assert partly_done > 1
    assert torn.rows() == after


def test_nothing_is_changed_when_the_backup_cannot_be_saved(torn, tmp_path):
    before = torn.rows()
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Nothing was changed"):
        repair(str(torn), apply=True, backup_folder=tmp_path / "file" / "backups")
    assert torn.rows() == before


def test_a_backup_is_private_and_refused_when_cut_or_newer(torn_file):
    applied(torn_file)
    [backup] = backups()
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    content = backup.read_bytes()
    backup.write_bytes(content[:-9])
    with pytest.raises(InputError, match="not a whole backup"):
        undo(str(torn_file), backup)
    backup.write_bytes(msgspec.msgpack.encode(msgspec.msgpack.decode(content) | {"version": 2}))
    with pytest.raises(InputError, match="newer crashlab"):
        undo(str(torn_file), backup)


def test_the_command_repairs_and_undoes(torn_file):
    def findings(*arguments):
        done = crashlab("checkpoints", "repair", torn_file, "--format", "json", *arguments)
        assert done.returncode == 0
        return len(json.loads(done.stdout)["diagnoses"][0]["findings"])

    assert [findings("--apply"), findings("--undo", *backups())] == [0, 3]
    assert crashlab("checkpoints", "repair", torn_file, "--undo", "--apply").returncode == 2


def test_cutting_out_an_old_format_checkpoint_neither_loses_nor_repeats_sends(postgres_url):
    store = Database(postgres_url)
    run_on("2.0.21", ["write_sends", store])
    for name in ("sent", "worked"):
        parent = store.checkpoints(name)[-2]
        store.sql("UPDATE checkpoints SET checkpoint = checkpoint - 'ts' WHERE checkpoint_id = ?", parent)
    [left] = applied(store, "roll-back").findings
    assert (left.subject.thread_id, left.severity) == ("sent", "low")
    with app.saver_for(store) as saver:
        assert app.next_tasks(saver, "worked") == ["left", "right"]
        assert app.next_tasks(saver, "sent") == ["work"] * 3


@pytest.mark.parametrize(
    "form",
    [
        Overwrite,
        lambda value: {"__overwrite__": value},
        lambda value: {"type": "__overwrite__", "value": value},
    ],
    ids=["object", "key", "json"],
)
def test_items_lost_from_an_overwritten_list_come_back_from_the_write(tmp_path, form):
    def replace(state):
        return {"events": form([{"id": name} for name in "abc"])}

    store = Database(tmp_path / "store.sqlite")
    with app.saver_for(store) as saver:
        app.turns(app.chain(app.Chat, replace).compile(checkpointer=saver), "t", 1)
    before = store.rows()
    store.tear(head_row(store, "events"), "events", list.pop)
    assert applied(store).findings == ()
    assert store.rows() == before
