"""Fails with what each HTTP client made of each awkward reply."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import clients

urls = json.loads(os.environ["URLS"])
with ThreadPoolExecutor(len(urls)) as pool:
    outcomes = [list(pool.map(clients.ask, [client] * len(urls), urls)) for client in clients.INSTALLED]
raise ValueError(outcomes)
