# /// script
# requires-python = "==3.12.*"
# dependencies = ["langchain-core==0.3.47", "langgraph-checkpoint==2.0.21", "msgpack==1.1.0"]
#
# [tool.uv]
# exclude-newer = "2026-12-25T00:00:00Z"
# ///
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

queue = []


class Job:
    def model_dump(self):
        del queue[3:]
        return {}


queue += [Job() for _ in range(6)]
serializer = JsonPlusSerializer()
restored = serializer.loads_typed(serializer.dumps_typed(queue))
assert len(restored) == 6
