import json
import os

import urllib3


def post(path, body):
    return urllib3.request("POST", os.environ["SHOP_URL"] + path, json=body).json()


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
