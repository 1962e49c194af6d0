"""The facts that this folder finds."""

from crashlab.model import FactType

DEFAULT_HTTP_CLIENT_ACROSS_LOOPS = FactType(
    "source.default-http-client-across-loops",
    "source",
    "A langchain-openai model with no `http_async_client` is awaited under several `asyncio.run()` calls.",
    client=str,
)
STRUCTURED_OUTPUT_READ_UNCHECKED = FactType(
    "source.structured-output-read-unchecked",
    "source",
    "The failing line reads the result of a model under `with_structured_output()`. Crash only.",
)
