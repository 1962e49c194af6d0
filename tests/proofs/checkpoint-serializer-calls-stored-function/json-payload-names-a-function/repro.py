# /// script
# requires-python = "==3.12.*"
# dependencies = ["langgraph-checkpoint==2.1.2", "langchain-core==0.3.80"]
#
# [tool.uv]
# exclude-newer = "2026-12-25T00:00:00Z"
# ///
import json

from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

calls = []


def note_call():
    calls.append("called")


stored = {"lc": 2, "type": "constructor", "id": ["__main__", "note_call"]}
JsonPlusSerializer().loads_typed(("json", json.dumps(stored).encode()))
assert not calls, "loading a checkpoint called a function that it named"
