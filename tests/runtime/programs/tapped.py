"""Asks for every reply without the tap, then with a listener, then with what was heard as the answers."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar

import clients

from crashlab.runtime import traffic

urls = clients.serve()
asking = ContextVar("asking")
heard = {}


def ask_all():
    def ask(client, path):
        asking.set(f"{client}/{path}")
        return asking.get(), clients.ask(client, urls[path])

    outcomes = {}
    with ThreadPoolExecutor(len(urls)) as pool:
        for client in clients.INSTALLED:
            ask(client, "plain")
            outcomes.update(pool.map(ask, [client] * len(urls), urls))
    return outcomes


def began(exchange):
    key = asking.get()
    exchange.follow(heard.setdefault(key, []).append, keep=1000)


def answer(exchange):
    old = next(each for each in heard[asking.get()] if each.url == exchange.url)
    return traffic.Answer(old.status, old.reason, *old.content(), error=old.error)


plain = ask_all()
traffic.listen(lambda exchange: 1 / 0)
traffic.listen(began)
tapped = ask_all()
exchanges = {
    key: [[each.request_body.decode(), each.status, each.body().decode(), bool(each.error)] for each in group]
    for key, group in heard.items()
}
socket.socket.connect = None
traffic.answer_with(answer)
print(json.dumps({"plain": plain, "tapped": tapped, "answered": ask_all(), "exchanges": exchanges}))
