"""Replies of the Chat Completions API, for the handler of an httpx.MockTransport."""

import httpx

from .openai_api import completion, refusal


def reply(content=None, call=None):
    return httpx.Response(200, json=completion({"model": "gpt-4o"}, content, call))


def refuse(status, message, param=None, code=None):
    _, body = refusal(message, param, code)
    return httpx.Response(status, json=body)
