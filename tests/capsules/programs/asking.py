import json
import os

import urllib3

URL, KEY = os.environ["MODEL_URL"], os.environ["MODEL_API_KEY"]


def ask(text, wait=0, timeout=20, key=KEY):
    body = json.dumps({"model": "m", "messages": [{"role": "user", "content": text}], "wait": wait})
    headers = {"Authorization": f"Bearer {key}"}
    reply = urllib3.request("POST", URL, body=body, headers=headers, timeout=timeout, retries=False)
    return reply.json()["said"]
