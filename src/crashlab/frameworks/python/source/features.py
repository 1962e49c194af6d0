"""Which parts of its libraries a project uses. A lock also holds releases whose faulty part never runs."""

from collections.abc import Iterator

from crashlab.code.program import Program
from crashlab.frameworks.finding import At, Sighting, finder, no_crash

from .. import facts

# Each feature, with a word that is quick to look for, and what a use of it looks like.
_SIGNS = (
    ("sqlite-saver", "SqliteSaver", "SqliteSaver"),
    ("async-sqlite-saver", "AsyncSqliteSaver", "AsyncSqliteSaver"),
    ("postgres-saver", "PostgresSaver", "PostgresSaver"),
    ("langgraph-prebuilt", "langgraph", r"langgraph\.prebuilt|langgraph_(?:supervisor|swarm)"),
    ("langgraph-prebuilt", "agents", r"(?:from|import) (?:langchain\.agents|deepagents)"),
    ("openai-client", "OpenAI", r"OpenAI\w*\("),
    ("openai-client", "openai", r"\bopenai[.:]\w"),
    ("chat-completions", "ompletions", r"ChatCompletionsModel\(|\Wchat_completions\W"),
    ("chat-completions", "itellm", r"LitellmModel\(|\Wlitellm/"),
    ("chat-completions", "use_responses", "use_responses *= *False"),
    ("debug-logging", "basicConfig", r"\blevel=(?:logging\.|.)DEBUG"),
    ("debug-logging", "OPENAI_LOG", "OPENAI_LOG"),
)


@finder(facts.FEATURE_USED, no_crash)
def feature_used(program: Program) -> Iterator[Sighting]:
    for feature, word, sign in _SIGNS:
        outside_comment = rf"(?m)^[^#\n]*?(?:{sign})"
        for module in program.modules:
            if module.has(word, sign) and module.has(word, outside_comment):
                # Facts of one place count as one, unless their keys differ.
                yield Sighting(At(module, 1), f"The project uses {feature}", {"key": feature})
