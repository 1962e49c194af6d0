"""Which parts of its libraries a project uses. A lock also holds releases whose faulty part never runs."""

import re
from collections.abc import Iterator

from crashlab.code.program import Program
from crashlab.frameworks.finding import At, Sighting, finder, no_crash

from .. import facts

# For each feature, words of which a module has to hold one, and what a line that uses it looks like.
_SIGNS = {
    "sqlite-saver": (("SqliteSaver",), r"SqliteSaver\b"),
    "async-sqlite-saver": (("AsyncSqliteSaver",), r"AsyncSqliteSaver\b"),
    "postgres-saver": (("PostgresSaver",), r"PostgresSaver\b"),
    "langgraph-prebuilt": (
        ("prebuilt", "create_agent", "deepagents", "langgraph_"),
        r"\b(?:from|import) (?:langgraph\.prebuilt|langchain\.agents|deepagents|langgraph_s)",
    ),
    "openai-client": (("OpenAI", "openai"), r"OpenAI\w*\(|\bopenai[.:]\w"),
    "chat-completions": (
        ("ChatCompletionsModel", "chat_completions", "itellm", "use_responses"),
        r"ChatCompletionsModel\(|\Wchat_completions\W|LitellmModel\(|\Wlitellm/|use_responses *= *False",
    ),
    "debug-logging": (
        ("DEBUG", "OPENAI_LOG"),
        r"basicConfig\(.*\bDEBUG\b|^ *level=logging\.DEBUG,|OPENAI_LOG",
    ),
}


@finder(facts.FEATURE_USED, no_crash)
def feature_used(program: Program) -> Iterator[Sighting]:
    for module in program.modules:
        for feature, (words, sign) in _SIGNS.items():
            if any(word in module.text for word in words):
                lines = (line for line in module.text.split("\n") if any(word in line for word in words))
                if any(re.search(sign, line.partition("#")[0]) for line in lines):
                    # Facts of one place count as one, unless their keys differ.
                    yield Sighting(At(module, 1), f"The project uses {feature}", {"key": feature})
