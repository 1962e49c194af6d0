# /// script
# requires-python = "==3.12.*"
# dependencies = ["langgraph==0.2.39"]
#
# [tool.uv]
# exclude-newer = "2024-12-25T00:00:00Z"
# ///
from langgraph.types import interrupt

assert callable(interrupt)
