# /// script
# requires-python = "==3.12.*"
# dependencies = ["langgraph-checkpoint==4.1.0", "langchain-core==1.9.6"]
#
# [tool.uv]
# exclude-newer = "2026-12-25T00:00:00Z"
# ///
import json

from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

calls = []


class Basket:
    @classmethod
    def note_call(cls):
        calls.append("called")


stored = {"lc": 2, "type": "constructor", "id": ["__main__", "Basket"], "method": "note_call"}
serializer = JsonPlusSerializer(allowed_json_modules=[("__main__", "Basket")])
serializer.loads_typed(("json", json.dumps(stored).encode()))
assert not calls, "loading a checkpoint called a method that it named"
