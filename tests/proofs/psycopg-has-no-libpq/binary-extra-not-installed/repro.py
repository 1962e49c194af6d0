# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "langgraph-checkpoint-postgres==3.0.1",
#     "psycopg==3.2.12",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import ctypes.util
import importlib
import shutil

# As in a slim image, which has neither libpq nor pg_config.
ctypes.util.find_library = lambda name: None
shutil.which = lambda name: None
print(importlib.import_module("langgraph.checkpoint.postgres").PostgresSaver)
