"""When the writer begins a transaction, and where. What it stores is tested through real servers."""

import asyncio
import threading
from contextlib import closing
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from crashlab.monitor.ingest import Writer
from crashlab.monitor.ingest import writer as _writer
from crashlab.monitor.ingest.events import Receipt, Shipment
from crashlab.monitor.store.access import Grant
from crashlab.monitor.store.database import Database

SHIPMENT = Shipment(Grant(1, 1), 1, [])


@pytest.fixture
def batches(monkeypatch):
    sizes = []

    async def write(_, shipments):
        sizes.append(len(shipments))
        return [Receipt(0, 0, ())] * len(shipments)

    monkeypatch.setattr(Writer, "_written", write)
    return sizes


def test_busy_senders_come_to_share_each_transaction(batches, monkeypatch):
    monkeypatch.setattr(_writer, "_GATHER_SECONDS", 60)

    async def send():
        writer = Writer(None, None)

        async def sender(pause):
            await writer.commit(SHIPMENT)
            await asyncio.sleep(pause)
            await writer.commit(SHIPMENT)

        await asyncio.gather(sender(0), sender(0.05))

    asyncio.run(send())
    assert batches == [2, 2]


def test_a_sender_that_has_stopped_does_not_hold_up_the_others(batches):
    async def send():
        writer = Writer(None, None)
        await asyncio.gather(writer.commit(SHIPMENT), writer.commit(SHIPMENT))
        await writer.commit(SHIPMENT)

    asyncio.run(send())
    assert batches == [2, 1]


def test_the_event_loop_writes_only_what_cannot_hold_it_up(tmp_path, monkeypatch):
    database, on_the_loop = Database.open(tmp_path / "crashlab.db"), []

    def write(_, shipments, *, waits=True):
        with database.write() if waits else database.write_now():
            on_the_loop.append(threading.current_thread() is threading.main_thread())
        return [Receipt(0, 0, ())] * len(shipments)

    async def send():
        writer = Writer(SimpleNamespace(database=database), None)
        for shipment in (SHIPMENT, SHIPMENT, replace(SHIPMENT, is_large=True)):
            await writer.commit(shipment)
        with database.write():
            waiting = asyncio.create_task(writer.commit(SHIPMENT))
            await asyncio.sleep(0.02)
            assert not waiting.done()
        await waiting
        monkeypatch.setattr(_writer, "_QUICK_SECONDS", 0)
        for _ in range(2):
            await writer.commit(SHIPMENT)

    monkeypatch.setattr(Writer, "_write", write)
    monkeypatch.setattr(_writer, "_QUICK_SECONDS", 60)
    with closing(database):
        asyncio.run(send())
    assert on_the_loop == [False, True, False, False, True, False]
