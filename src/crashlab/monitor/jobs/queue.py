"""All that we ask of DBOS. Its tables are in our database, so a job commits with the change that needs it."""

import threading
import uuid
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone
from typing import Any

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSConfig, DBOSPortableJSONSerializer, EnqueueOptions

from ..store.database import OUTAGES, Database
from ..store.keyring import Keyring
from .destinations import Destination

OUTAGE_PAUSE_SECONDS = 3
_APPLICATION = "crashlab"
_SCHEMA = "crashlab_jobs"
# DBOS only runs the jobs of its own version. Ours are single steps with stable names and arguments, so any
# release can finish those of another.
_JOBS_VERSION = "1"
_GRACE_SECONDS = 5
_FINISHED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]


class Transaction:
    """A database transaction that can add jobs."""

    def __init__(
        self, connection: sa.Connection, client: DBOSClient, labels: dict[str, str], keyring: Keyring
    ) -> None:
        self.connection = connection
        self.keyring = keyring
        self.labels = labels
        """This process's alert destinations, by id."""
        self.queues: set[str] = set()
        self._client = client

    def enqueue(
        self, queue: str, job: str, *arguments: Any, delay: float = 0, once: str | None = None, lane: str = ""
    ) -> None:
        """Jobs that share a name in `once` are one job, whichever processes add them."""
        options: EnqueueOptions = {"queue_name": queue, "workflow_name": job, "app_version": _JOBS_VERSION}
        if delay:
            options["delay_seconds"] = delay
        if lane:
            options["queue_partition_key"] = lane
        if once:
            options["workflow_id"] = once
        self._client.enqueue_in_transaction(self.connection, options, *arguments)
        self.queues.add(queue)


class Jobs:
    """This process's part in the job queues. A job may run twice if its process dies, and must allow that."""

    def __init__(self, database: Database, destinations: dict[str, Destination]) -> None:
        self.database = database
        self.keyring = Keyring.of_this_machine(database)
        self.destinations = destinations
        self.labels = {key: destination.label for key, destination in destinations.items()}
        self.process_id = uuid.uuid4().hex
        self._queues: dict[str, dict[str, Any]] = {}
        config: DBOSConfig = {
            "name": _APPLICATION,
            "system_database_url": _full_url(database),
            "dbos_system_schema": _SCHEMA,
            "application_version": _JOBS_VERSION,
            "executor_id": self.process_id,
            "serializer": DBOSPortableJSONSerializer(),
            "sys_db_pool_size": 8,
            # No job waits for a message, and LISTEN would rule out connection poolers.
            "use_listen_notify": False,
            "log_level": "ERROR",
        }
        DBOS(config=config)
        self._client = DBOSClient(
            system_database_engine=database.engine,
            dbos_system_schema=_SCHEMA,
            serializer=DBOSPortableJSONSerializer(),
            application_name=_APPLICATION,
            retry_connection_errors=False,
            lazy=True,
        )

    def define(self, name: str, work: Callable[..., None]) -> None:
        """Say what a job does. It is repeated for as long as the database is away."""

        @DBOS.step(
            name=name,
            retries_allowed=True,
            max_attempts=1_000_000,
            max_interval_seconds=OUTAGE_PAUSE_SECONDS,
            should_retry=lambda error: isinstance(error, OUTAGES),
        )
        def step(*arguments: Any) -> None:
            work(*arguments)

        @DBOS.workflow(name=name)
        def workflow(*arguments: Any) -> None:
            step(*arguments)

    def listen(self, queue: str, *, at_once: int = 1, exclusive: bool = False, lanes: bool = False) -> None:
        """Take the jobs of a queue. An exclusive one runs a single job at a time over all processes.

        With `lanes`, each job names its lane, and `at_once` holds for each of those.
        """
        # Polling only finds the jobs of other processes; our own wake their queue at once.
        if exclusive:
            self._queues[queue] = {"global_concurrency": 1, "polling_interval_sec": 2}
        else:
            limit = "partition_worker_concurrency" if lanes else "worker_concurrency"
            self._queues[queue] = {limit: at_once, "polling_interval_sec": 0.5}

    def start(self) -> None:
        DBOS.listen_queues(list(self._queues))
        DBOS.launch()
        for queue, limits in self._queues.items():
            DBOS.register_queue(queue, **limits)

    def stop(self) -> None:
        """Give running jobs a moment to finish. DBOS alone would wait long for a database that is away."""
        options = {"workflow_completion_timeout_sec": _GRACE_SECONDS}
        stopping = threading.Thread(target=DBOS.destroy, kwargs=options, daemon=True)
        stopping.start()
        stopping.join(_GRACE_SECONDS + 1)

    @contextmanager
    def transaction(self, *, waits: bool = True) -> Iterator[Transaction]:
        with self.database.write() if waits else self.database.write_now() as connection:
            transaction = Transaction(connection, self._client, self.labels, self.keyring)
            yield transaction
        for queue in transaction.queues & self._queues.keys():
            DBOS.wake_queue(queue)

    def busy_processes(self) -> set[str]:
        """The processes that have begun a job and not finished it."""
        return {job.executor_id for job in self._list(status="PENDING") if job.executor_id}

    def take_over(self, processes: Collection[str]) -> None:
        """Put the unfinished jobs of dead processes back in their queues."""
        DBOS.recover_workflows(list(processes))

    def is_waiting(self, queue: str, name: str) -> bool:
        """Whether a job of this name has yet to begin."""
        return bool(self._list(queue_name=queue, name=name, status="ENQUEUED", limit=1))

    def forget_finished(self) -> None:
        before = (datetime.now(timezone.utc) - timedelta(days=1)).isoformat()
        while finished := self._list(status=_FINISHED, end_time=before, limit=500):
            self._client.delete_workflows([job.workflow_id for job in finished])

    def _list(self, **filters: Any) -> list[Any]:
        return self._client.list_workflows(load_input=False, load_output=False, **filters)


def _full_url(database: Database) -> str:
    """PostgreSQL lets a URL leave out the name of the database, and DBOS does not."""
    url = database.url
    if not url.database:
        with database.read() as connection:
            url = url.set(database=connection.scalar(sa.select(sa.func.current_database())))
    return url.render_as_string(hide_password=False)
