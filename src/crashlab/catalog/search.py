"""Finding rules by words, area and package."""

import re
from collections.abc import Iterator, Sequence

import msgspec

from crashlab.model import Rule, compile_pattern

from .loading import Catalog
from .merged import former_slugs

# Rules of these areas seldom spell out the package that they are all about.
_PACKAGE_OF_AREA = dict.fromkeys(("graph", "state", "interrupts", "checkpoints", "databases"), "langgraph")
# Rules often speak of a package by another name, or by one of its own terms.
_SPELLINGS = {
    "anthropic": r"anthropic|claude",
    "langchain": r"langchain|create-agent|humanintheloopmiddleware|add-messages",
    "langgraph": r"langgraph|toolnode|recursion[ -]limit|add-messages|command\.update",
    "llama-index": r"llama-?index",
    "openai": r"openai(?!-agents)",
    "openai-agents": r"openai-agents|agents sdk|maxturnsexceeded|(?<=[\^(|])agents(?=[/|)])",
    "pydantic": r"pydantic(?!-ai)",
    "pydantic-ai": r"pydantic-ai|modelretry|runcontext",
}
_FRAMEWORK_OF = {
    "autogen-agentchat": "autogen",
    "autogen-ext": "autogen",
    "llama-index-core": "llama-index",
    "pydantic-ai-slim": "pydantic-ai",
}
_ABOUT_OTHER_RULES = ("refines", "rules_out", "lookalikes")


def search_rules(catalog: Catalog, words: Sequence[str], area: str | None, package: str | None) -> Catalog:
    """The catalog with only the rules that fit all that is given."""
    rules = list(catalog.rules)
    if area:
        rules = [rule for rule in rules if catalog.area_of(rule) == area]
    if package:
        named = _naming(package)
        rules = [
            rule
            for rule in rules
            if any(map(named.search, [*_texts(rule), _PACKAGE_OF_AREA.get(catalog.area_of(rule), "")]))
        ]
    if phrase := " ".join(words).strip():
        rules = [rule for rule in rules if _has_words(rule, phrase) or _has_symptom(rule, phrase)]
    return msgspec.structs.replace(catalog, rules=tuple(rules))


def _naming(package: str) -> re.Pattern[str]:
    name = _plain(package).strip()
    name = _FRAMEWORK_OF.get(name, name)
    spelling = _SPELLINGS.get(name, "-?".join(map(re.escape, name.split("-"))))
    return re.compile(rf"\b(?:{spelling})\b")


def _has_words(rule: Rule, phrase: str) -> bool:
    text = "\n".join(_texts(rule))
    return all(word in text for word in _plain(phrase).split())


def _has_symptom(rule: Rule, phrase: str) -> bool:
    """Whether the phrase is an error message that brings the rule up."""
    found = (compile_pattern(symptom.message).search(phrase) for symptom in rule.symptom if symptom.message)
    return any(match and match.group() for match in found)


def _texts(rule: Rule) -> list[str]:
    fields = {
        name: value for name, value in msgspec.to_builtins(rule).items() if name not in _ABOUT_OTHER_RULES
    }
    return [_plain(text) for text in (*_strings(fields), *former_slugs(rule.slug))]


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _strings(list(value.values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _strings(item)


def _plain(text: str) -> str:
    """Without the differences between prose, a pattern, a module's name and its package's."""
    return " ".join(text.lower().replace("\\.", ".").replace("_", "-").split())
