import json
import os
from urllib.request import urlopen

SHOP_URL = os.environ.get("SHOP_URL", "http://127.0.0.1:8765")


def post(path, body):
    with urlopen(SHOP_URL + path, json.dumps(body).encode()) as reply:
        return json.load(reply)


def order(item):
    post("/orders", {"item": item})


def ask(prompt):
    reply = post("/chat", {"messages": [{"role": "user", "content": prompt}]})
    return json.loads(reply["choices"][0]["message"]["content"])


def total(quote):
    amount = 0
    for line in quote["lines"]:
        amount += line["price"]
    return amount
