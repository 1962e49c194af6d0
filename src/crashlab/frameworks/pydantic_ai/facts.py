"""The facts that this folder finds."""

from crashlab.model import FactType

NEW_PYDANTIC_AI_AGENT_PER_LOOP = FactType(
    "source.new-pydantic-ai-agent-per-loop",
    "source",
    "Each of several loops builds its own pydantic-ai agent, and gives it no client. Crash only.",
)
USAGE_SHARED_BETWEEN_RUNS = FactType(
    "source.usage-shared-between-runs",
    "source",
    "One usage object is passed to several pydantic-ai runs. Crash only.",
)
DELEGATE_SHARES_USAGE_WITHOUT_LIMITS = FactType(
    "source.delegate-shares-usage-without-limits",
    "source",
    "A pydantic-ai run gets `ctx.usage` and no `usage_limits`, inside a run that allows more than 50 "
    "requests. Crash only.",
)
TEXT_AGENT_WITH_TOOLS_STREAMED = FactType(
    "source.text-agent-with-tools-streamed",
    "source",
    "The failing call uses the result of `run_stream()` on a pydantic-ai agent with tools and no "
    "`output_type`. Crash only.",
)
STRUCTURED_OUTPUT_STREAMED_AS_TEXT = FactType(
    "source.structured-output-streamed-as-text",
    "source",
    "`stream_text()` is called on a pydantic-ai run whose output type is one of the project's classes.",
)
DECORATOR_TAKEN_FROM_CLASS = FactType(
    "source.decorator-taken-from-class",
    "source",
    "A pydantic-ai decorator, such as `tool`, is taken from the class `Agent` and not from an agent.",
    decorator=str,
)
PYDANTIC_AI_RESULT_KEYWORD = FactType(
    "source.pydantic-ai-result-keyword",
    "source",
    "A pydantic-ai agent or run is given `result_type`, or another keyword that now starts with `output_`.",
    keyword=str,
)
