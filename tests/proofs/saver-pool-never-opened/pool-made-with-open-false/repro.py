# /// script
# requires-python = "==3.12.*"
# dependencies = [
#     "aiosqlite==0.21.0",
#     "langchain-core==1.0.4",
#     "langgraph==1.0.3",
#     "langgraph-checkpoint==3.0.1",
#     "langgraph-checkpoint-postgres==3.0.1",
#     "langgraph-checkpoint-sqlite==3.0.0",
#     "psycopg[binary]==3.2.12",
#     "psycopg-pool==3.2.7",
# ]
#
# [tool.uv]
# exclude-newer = "2025-11-12T00:00:00Z"
# ///
import os
import uuid

import psycopg
from langgraph.checkpoint.postgres import PostgresSaver
from psycopg_pool import ConnectionPool

DATABASE_URL = os.environ["DATABASE_URL"]
schema = f"tenant_{uuid.uuid4().hex[:8]}"
with psycopg.connect(DATABASE_URL, autocommit=True) as admin:
    admin.execute(f"CREATE SCHEMA {schema}")
dsn = psycopg.conninfo.make_conninfo(DATABASE_URL, options=f"-c search_path={schema}")
pool = ConnectionPool(dsn, kwargs={"autocommit": True}, open=False)
PostgresSaver(pool).setup()
pool.close()
