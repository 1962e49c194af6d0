"""The calls of the standard library at which a fact can start."""

from crashlab.code.library import Library
from crashlab.frameworks.support import Support

SUPPORT = Support(
    Library(
        packages=("httpx", "requests", "pydantic", "redis", "psycopg", "sqlalchemy"),
        mentions=("threading", "asyncio"),
        central_calls=("asyncio.run", "run_until_complete", "enter_async_context"),
        local_calls=(
            *("submit", "ThreadPoolExecutor", "run_in_executor", "to_thread", "Thread", "Timer", "gather"),
            *(
                "create_task",
                "as_completed",
                "set_event_loop",
                "get_event_loop",
                "sqlite3.connect",
                "AsyncClient",
            ),
        ),
        calls_near=(("set", "ContextVar"),),
    )
)
