"""When the writer begins a transaction. What it stores is tested through real servers."""

import asyncio

import pytest

from crashlab.monitor.ingest import Writer
from crashlab.monitor.ingest import writer as _writer
from crashlab.monitor.ingest.events import Receipt, Shipment
from crashlab.monitor.store.access import Grant

SHIPMENT = Shipment(Grant(1, 1), 1, [])


@pytest.fixture
def batches(monkeypatch):
    sizes = []

    def write(_, shipments):
        sizes.append(len(shipments))
        return [Receipt(0, 0, ())] * len(shipments)

    monkeypatch.setattr(Writer, "_write", write)
    return sizes


def test_a_shipment_that_is_being_read_shares_the_next_transaction(batches, monkeypatch):
    monkeypatch.setattr(_writer, "_GATHER_SECONDS", 60)

    async def send():
        writer = Writer(None, None)
        with writer.expecting():
            first = asyncio.create_task(writer.commit(SHIPMENT))
            await asyncio.wait([first], timeout=0.05)
        await writer.commit(SHIPMENT)
        await first

    asyncio.run(send())
    assert batches == [2]


def test_a_slow_reader_does_not_hold_up_the_others(batches):
    async def send():
        writer = Writer(None, None)
        with writer.expecting():
            await writer.commit(SHIPMENT)

    asyncio.run(send())
    assert batches == [1]
