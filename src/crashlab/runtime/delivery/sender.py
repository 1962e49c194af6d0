"""Sending events from a thread of our own, so that the app never waits for the server."""

from __future__ import annotations

import os
import threading
import time
from collections import deque
from contextlib import suppress
from importlib import import_module
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

from .. import EVENT_VERSION, guards
from ..events import Event, installation, new_event
from ..log import Shield, warn_once
from ..silent.outbox import take_counts
from .dsn import Dsn
from .faults import FaultFile
from .folders import BoundedFolder, data_path, remove

if TYPE_CHECKING:
    from .posting import Poster

_MOST_WAITING = 1000
_SPOOL_BYTES = 20_000_000
_EXIT_SECONDS = 2.0
_IDLE_SECONDS = 60.0
_LONGEST_PAUSE = 30.0
_LONGEST_RETRY_AFTER = 600.0
_TRANSIENT = (None, 408, 429, 502, 503, 504)
# An event that the server itself trips over must not hold up those behind it for ever.
_TRIES_ON_SERVER_ERROR = 5

# A fork in the middle of an import would leave the child with half a module.
_importing = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_importing.acquire,
        after_in_parent=_importing.release,
        after_in_child=_importing._at_fork_reinit,  # type: ignore[attr-defined]
    )


class Sender:
    """Crashes go through the spool, so that one is forgotten only once the server has answered for it."""

    def __init__(self, dsn: Dsn, heartbeat: float | None) -> None:
        self._dsn = dsn
        self._heartbeat = heartbeat
        # Forked children beat under the same name: they often leave without a word, which is no outage.
        self._instance = os.urandom(16).hex()
        self._founder = os.getpid()
        self._spool = BoundedFolder(
            data_path("spool", dsn.folder),
            f".v{EVENT_VERSION}.json.gz",
            most_files=_MOST_WAITING,
            most_bytes=_SPOOL_BYTES,
        )
        self._faults = FaultFile(dsn.folder)
        self._closing = self._introduced = False
        self._start(first_beat=0)
        guards.first_action_listeners.append(self._wake)

    def deliver(self, event: Event) -> None:
        if len(self._fresh) == _MOST_WAITING:
            warn_once("overflow", "crashes come faster than they can be sent; the oldest are dropped.")
        self._fresh.append({**event, "instance": self._instance})
        if self._closing:
            self._store_fresh()
        self._wake()

    def close(self) -> None:
        if self._closing:
            return
        self._faults.close()
        # Onto the disk first: the thread may be stuck on a server that does not answer.
        self._note_guards(everything=True)
        self._note_runs()
        self._store_fresh()
        self._closing = True
        self._wake()
        with suppress(KeyboardInterrupt):
            self._thread.join(_EXIT_SECONDS)
        # A starved thread may still hold one. Should it get to store that too, the server knows it by its id.
        self._fresh.extend(list(self._in_hand.values()))
        self._store_fresh()

    def forked(self) -> None:
        if not self._closing:
            self._start(first_beat=time.monotonic() + (self._heartbeat or _IDLE_SECONDS))

    def _start(self, first_beat: float) -> None:
        self._fresh: deque[Event] = deque(maxlen=_MOST_WAITING)
        self._in_hand: dict[int, Event] = {}
        """By thread, the event that is on its way from `_fresh` to the spool."""
        self._unspooled: deque[bytes] = deque(maxlen=_MOST_WAITING)
        self._counted: dict[str, int] = {}
        self._runs: Event | None = None
        """The counts of runs that the server has yet to answer for."""
        self._next_beat = first_beat
        self._paused_until = 0.0
        self._failures = self._server_errors = 0
        # Unlike a lock, this is safe in __del__, from where asyncio reports a task's error.
        self._alarm: SimpleQueue[None] = SimpleQueue()
        self._thread = threading.Thread(target=self._work, name="crashlab-sender", daemon=True)
        self._thread.start()

    def _wake(self) -> None:
        if self._alarm.empty():
            self._alarm.put(None)

    def _work(self) -> None:
        with Shield("starting to send"):
            with _importing:
                for module in ("encodings.idna", "hashlib"):
                    import_module(module)
                from .posting import Poster
            poster = Poster(self._dsn)
            while True:
                last_round = self._closing
                with Shield("sending events"):
                    self._round(poster, last_round)
                if last_round:
                    return
                wake_at = min(self._next_beat, self._paused_until if self._failures else self._next_beat)
                with suppress(Empty):
                    self._alarm.get(timeout=max(wake_at - time.monotonic(), 0.05))

    def _round(self, poster: Poster, last_round: bool) -> None:
        beat_due = time.monotonic() >= self._next_beat
        if beat_due:
            self._next_beat = time.monotonic() + (self._heartbeat or _IDLE_SECONDS)
            for event in self._faults.collect():
                self._fresh.append(event)
                self._store_fresh()
            if self._heartbeat is None and not self._failures:
                self._note_runs()
        self._note_guards(everything=beat_due)
        self._store_fresh()
        if time.monotonic() < self._paused_until and not last_round:
            return
        recovering, self._paused_until = self._failures > 0, 0.0
        if (beat_due or recovering) and not last_round and not self._beat(poster, stopping=False):
            return
        if self._send_waiting(poster):
            self._failures = 0
        if last_round and (os.getpid() == self._founder or not _alive(self._founder)):
            self._beat(poster, stopping=True)

    def _beat(self, poster: Poster, *, stopping: bool) -> bool:
        """Never spooled: a late sign of life would be a false one."""
        from .posting import pack

        if self._heartbeat is None:
            return True
        beat = new_event("heartbeat", instance=self._instance, interval=self._heartbeat, stopping=stopping)
        # A release that never crashes still tells what the next one changed.
        if "release" in beat and not self._introduced:
            beat.update(installation())
        runs = self._runs = self._runs or _counted_runs()
        done = self._post(poster, pack({**beat, "runs": runs}))
        if done:
            self._runs = None
        self._introduced |= done and "release" in beat
        return done

    def _note_runs(self) -> None:
        """For counts that no sign of life will carry: a beat that promises no other, and so may be late."""
        instance = self._instance if os.getpid() == self._founder else f"{self._instance}.children"
        for runs in filter(None, (self._runs, _counted_runs())):
            self._fresh.append(
                new_event("heartbeat", instance=instance, interval=_IDLE_SECONDS, stopping=True, runs=runs)
            )

    def _note_guards(self, *, everything: bool) -> None:
        """A guard's first action is sent at once, and later ones are summed up to the next heartbeat."""
        for name, count in guards.Protection().acted.items():
            reported = self._counted.get(name, 0)
            if count > reported and (everything or not reported):
                self._counted[name] = count
                self._fresh.append(
                    new_event("guard", guard=name, count=count - reported, instance=self._instance)
                )

    def _store_fresh(self) -> None:
        if not self._fresh:
            return
        from .posting import pack

        # The thread and the exiting app may both be here; each event is taken by one of them.
        with suppress(IndexError):
            for _ in range(_MOST_WAITING):
                event = self._in_hand[threading.get_ident()] = self._fresh.popleft()
                body = pack(event)
                try:
                    self._spool.add(body)
                except OSError as error:
                    warn_once(
                        "spool", f"cannot spool events ({error}); they wait in memory. Check CRASHLAB_DATA."
                    )
                    self._unspooled.append(body)
                self._in_hand.pop(threading.get_ident(), None)
        if self._spool.trim():
            warn_once("spool full", "the spool is full; its oldest events are dropped.")

    def _send_waiting(self, poster: Poster) -> bool:
        while self._unspooled:
            if not self._post(poster, self._unspooled[0]):
                return False
            self._unspooled.popleft()
        for path in self._spool.paths():
            # Another process of the app may have sent it meanwhile.
            with suppress(OSError), open(path, "rb") as file:
                if not self._post(poster, file.read()):
                    return False
            remove(path)
            if time.monotonic() >= self._next_beat and not self._closing:
                break
        return True

    def _post(self, poster: Poster, body: bytes) -> bool:
        """Whether the event is done with, be it accepted or refused for good."""
        reply = poster.post(body)
        if reply.guards is not None:
            guards.hear_from_server(reply.guards)
        server_error = reply.status not in _TRANSIENT and (reply.status or 0) >= 500
        if reply.status in _TRANSIENT or (server_error and self._server_errors < _TRIES_ON_SERVER_ERROR):
            self._server_errors += server_error
            self._failures += 1
            backoff = min(
                0.25 * 2 ** min(self._failures, 10), _LONGEST_PAUSE, self._heartbeat or _LONGEST_PAUSE
            )
            self._paused_until = time.monotonic() + max(backoff, min(reply.retry_after, _LONGEST_RETRY_AFTER))
            warn_once(
                "unreachable", f"cannot send to {self._dsn.url} ({reply.problem}); events wait on disk."
            )
            return False
        if server_error:
            self._server_errors = 0
        if reply.status != 200:
            warn_once(reply.problem, f"{self._dsn.url} refused an event ({reply.problem}). Check the DSN.")
        return True


def _counted_runs() -> Event | None:
    """With an id of their own, since they may be sent again in another beat."""
    counts = take_counts()
    return (
        {"id": os.urandom(16).hex(), "agents": [[name, *counts[name]] for name in counts]} if counts else None
    )


def _alive(pid: int) -> bool:
    """Asked only after a fork. The founder is gone if the app has made itself a daemon."""
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True
