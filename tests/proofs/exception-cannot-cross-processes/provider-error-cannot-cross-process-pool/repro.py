# /// script
# requires-python = "==3.12.*"
# dependencies = ["openai==2.14.0", "httpx==0.28.1"]
#
# [tool.uv]
# exclude-newer = "2026-01-25T00:00:00Z"
# ///
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import openai
from stand_ins.openai_api import completion
from stand_ins.server import serve


def provider(req):
    if "#3" in req["messages"][-1]["content"]:
        text = "The server had an error while processing your request. Sorry about that!"
        return 500, {"error": {"message": text, "type": "server_error", "param": None, "code": None}}
    return completion(req, "billing")


def label(base_url, ticket):
    client = openai.OpenAI(base_url=base_url, api_key="sk-local", max_retries=0)
    reply = client.chat.completions.create(
        model="gpt-4o-mini", messages=[{"role": "user", "content": ticket}]
    )
    return reply.choices[0].message.content


if __name__ == "__main__":
    base_url = serve(provider) + "/v1"
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        jobs = [pool.submit(label, base_url, f"Ticket #{n}: charged twice") for n in range(5)]
        for job in jobs:
            try:
                print(job.result())
            except openai.APIError as error:
                print("skipped:", error)
