"""Giving a process what a capsule holds, in place of the outside world.

The processes of a replay tell each other and their launcher what they took, by making a file of its name.
"""

from __future__ import annotations

import json
import os
import re
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise, repeat
from typing import Any, NoReturn

from .. import events, traffic
from ..delivery.folders import open_to_append
from ..events import Event
from ..stacks import hide_own_frames, members
from ..traffic import Answer, Exchange, as_texts
from . import NO_REPLY_STATUS, STAND_IN, draws, graph_memory, mcp_servers, own_servers, replies
from .matching import Request
from .tapes import Document, claim

_TICK = 0.02
# How long a reply waits for those that came before it, and a request without one for a crash beside it.
_PATIENCE = 2.0
_LAST_CHANCE = 10.0


class NoReply(BaseException):
    """Not an Exception, so that no retry or fallback of the app's takes it for the service's answer."""


class Playback:
    current: Playback

    def __init__(self, folder: str, orders: Document) -> None:
        self.capsule = capsule = orders["capsule"]
        self._copy, self._recorded_root = orders["places"]
        self.crashed = False
        self._folder = folder
        self._replies: list[Document] = [
            {"began": 0, "ended": 0, **each} for each in capsule.get("replies", [])
        ]
        self._requests = [Request(each["method"], each["url"], each.get("request")) for each in self._replies]
        self._drawn: Counter[str] = Counter()
        self._lags: dict[str, Any] = {}

    def answer_unless_own(self, exchange: Exchange) -> Answer | None:
        """All calls of its own server go out, or none: the server may count them."""
        ports, port = self.capsule.get("ports"), own_servers.local_port(exchange.url)
        if not ports or not (port in ports or self._exists(f"port-{port}")):
            return self.answer(exchange)
        if (number := self._take(self._request(exchange))) is not None:
            self.claim(f"given-{number}")
        exchange.follow(self._stop_after_a_miss)
        return None

    def _stop_after_a_miss(self, exchange: Exchange) -> None:
        """A server that lacked a reply fails its caller, which would look like a crash of the program's."""
        if self._exists("missed.jsonl"):
            sys.stdout.flush()
            os._exit(NO_REPLY_STATUS)

    def answer(self, exchange: Exchange) -> Answer:
        if replies.is_telemetry(exchange):
            return Answer(200, "OK", [("Content-Type", "application/json")], [b"{}"])
        request = self._request(exchange)
        if (number := self._take(request)) is not None:
            return self._recorded(number, request, exchange.client)
        answer = Answer(error=NoReply(f"the capsule has no reply to {request.method} {request.url}"))
        answer.pauses = self._miss(request, replies.users_places(), _PATIENCE if self._has_rivals() else 0)
        return answer

    def _request(self, exchange: Exchange) -> Request:
        from ..redaction import MARK, redact
        from .secrecy import encode, learn_from, request_body

        # Redacted as the recorded one was, so that the two can be compared.
        learn_from(as_texts(exchange.request_headers))
        asked = encode([redact(exchange.url), request_body(exchange.request_body)]).decode()
        asked = asked.replace(MARK, STAND_IN).replace(self._copy, json.dumps(self._recorded_root)[1:-1])
        return Request(exchange.method, *json.loads(asked))

    def _take(self, request: Request) -> int | None:
        """The number of the nearest recorded request that is not yet used."""
        distances = ((request.distance(each), number) for number, each in enumerate(self._requests))
        nearest = sorted(pair for pair in distances if pair[0] is not None)
        return next((number for _, number in nearest if self.claim(f"reply-{number}")), None)

    def _recorded(self, number: int, request: Request, client: str) -> Answer:
        reply = self._replies[number]
        answer = replies.answer_of(reply, client)
        answer.pieces = _with_todays_ids(answer.pieces, request, self._requests[number])
        answer.pauses = self._turn(number)
        if reply.get("unfinished"):
            # The app gave up on it, or crashed meanwhile, and has the time to do so again.
            wait = self._miss(request, replies.users_places(), reply["ended"] - reply["began"] + _PATIENCE)
            answer.error = NoReply(f"the recorded run ended before the reply to {request.url} did")
            if answer.status is None:
                answer.pauses = wait
            else:
                answer.last_pauses = wait
        return answer

    def _turn(self, number: int) -> Iterator[float]:
        """Requests that were under way together get their replies in the recorded order."""
        mine = self._replies[number]
        earlier = [
            f"given-{other}"
            for other, reply in enumerate(self._replies)
            if mine["began"] < reply["ended"] < mine["ended"] and not reply.get("unfinished")
        ]
        for _ in range(int(_PATIENCE / _TICK) if earlier else 0):
            given = all(map(self._exists, earlier))
            yield _TICK
            if given:
                break
        self.claim(f"given-{number}")

    def _has_rivals(self) -> bool:
        """Whether the run did several things at once, so that another of them may be about to crash."""
        overlap = any(later["began"] < reply["ended"] for reply, later in pairwise(self._replies))
        return overlap or threading.current_thread() is not threading.main_thread()

    def _miss(self, request: Request, places: list[Any], seconds: float) -> Iterator[float]:
        """Counts only if the program is still waiting after these pauses."""
        yield from repeat(_TICK, int(seconds / _TICK))
        nearest = max(
            range(len(self._requests)), key=lambda n: request.likeness(self._requests[n]), default=None
        )
        missed = {"method": request.method, "url": request.url, "request": request.body, "at": places}
        self._tell("missed", {**missed, "nearest": nearest})
        # A thread that dies of it may leave another waiting for ever.
        timer = threading.Timer(_LAST_CHANCE, os._exit, [NO_REPLY_STATUS])
        timer.daemon = True
        timer.start()

    def draw(self, source: str, site: str, real: Callable[[], Any]) -> Any:
        key, value = f"{source} {site}", real()
        recorded = self.capsule.get("draws", {}).get(key, ())
        while (position := self._drawn[key]) < len(recorded):
            self._drawn[key] += 1
            if self.claim(f"draw-{key}-{position}"):
                if source in draws.CLOCKS:
                    self._lags[source] = value - recorded[position]
                return recorded[position]
        # Past the recording, a clock goes on from where it was.
        return value - self._lags[source] if source in self._lags else value

    def give_up(self, reason: str) -> NoReturn:
        self._tell("unusable", {"reason": reason})
        sys.exit(2)

    def claim(self, name: str) -> bool:
        return claim(self._folder, name)

    def _exists(self, name: str) -> bool:
        return os.path.exists(os.path.join(self._folder, name))

    def _tell(self, name: str, news: Document) -> None:
        with open(open_to_append(os.path.join(self._folder, f"{name}.jsonl")), "wb", buffering=0) as file:
            file.write(json.dumps(news).encode() + b"\n")


def start(folder: str, orders: Document, *, first: bool) -> None:
    playback = Playback.current = Playback(folder, orders)
    traffic.answer_with(playback.answer_unless_own)
    own_servers.follow(lambda port: playback.claim(f"port-{port}"))
    _hush_misses()
    draws.install(playback.draw)
    graph_memory.replay(playback.capsule.get("memories", []))
    mcp_servers.replay(playback.answer)
    keyboard = os.dup(0) if first and orders["pdb"] else None
    if first:
        with open(os.path.join(folder, "stdin"), "rb") as typed:
            os.dup2(typed.fileno(), 0)
    _note_variables(playback)

    def on_crash(error: BaseException, mechanism: str, event: Event) -> None:
        if keyboard is not None and not playback.crashed:
            _debug(error, keyboard)
        playback.crashed = True

    events.observers.append(on_crash)


def _hush_misses() -> None:
    """The launcher tells what was missed. A traceback would look like a crash."""
    of_the_program, of_threads = sys.excepthook, threading.excepthook

    def is_a_miss(error: BaseException) -> bool:
        return isinstance(error, NoReply) or (bool(members(error)) and all(map(is_a_miss, members(error))))

    def on_error(kind: Any, error: BaseException, traceback: Any) -> None:
        if not is_a_miss(error):
            of_the_program(kind, error, traceback)

    def on_threads_error(arguments: Any) -> None:
        if not is_a_miss(arguments.exc_value):
            of_threads(arguments)

    sys.excepthook, threading.excepthook = on_error, on_threads_error


def _with_todays_ids(pieces: list[bytes], request: Request, recorded: Request) -> list[bytes]:
    for old, new in request.renamed_ids(recorded).items():
        pieces = [piece.replace(old.encode(), new.encode()) for piece in pieces]
    if all(isinstance(body, dict) and "jsonrpc" in body for body in (recorded.body, request.body)):
        old_id, new_id = (json.dumps(body.get("id")).encode() for body in (recorded.body, request.body))
        # The message's own id is its first or last field, or stands next to the protocol's name.
        before = rb'(?:"jsonrpc": ?"2.0", ?|^(?:data: ?)?\{)"id": ?|"id": ?(?=[^,{}]*\}\s*$)'
        own_id = re.compile(rb"(?m)(%s)%s(?=[,}])" % (before, re.escape(old_id)))
        pieces = [own_id.sub(lambda found: found[1] + new_id, piece) for piece in pieces]
    return pieces


def _note_variables(playback: Playback) -> None:
    """Which the program asks for by name, as against by going through them all."""
    environ: Any = type(os.environ)
    original = environ.__getitem__
    unread = set(playback.capsule.get("variables", ()))

    def getitem(self: Any, name: Any) -> Any:
        caller = sys._getframe(1).f_code
        by_name = caller.co_name in ("get", "__contains__") or name in caller.co_consts
        if name in unread and by_name:
            unread.discard(name)
            playback.claim(f"variable-{name}")
        return original(self, name)

    environ.__getitem__ = getitem


def _debug(error: BaseException, keyboard: int) -> None:
    import pdb

    hide_own_frames(error)
    while grouped := members(error):
        error = grouped[0]
    os.dup2(keyboard, 0)
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    print(f"{type(error).__name__}: {error}", file=sys.stderr)
    pdb.post_mortem(error.__traceback__)
