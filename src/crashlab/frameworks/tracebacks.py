"""What a traceback shows, once each framework has said what its frames and messages mean."""

from crashlab.model import Crash, Fact, Stack

from .discovery import named


def stack_facts(stack: Stack) -> list[Fact]:
    return [fact for observe in named("tracebacks", "observe") for fact in observe(stack)]


def crash_values(crash: Crash) -> dict[str, str]:
    """The placeholders of rules that the frameworks fill."""
    return {name: text for read in named("tracebacks", "placeholders") for name, text in read(crash).items()}
