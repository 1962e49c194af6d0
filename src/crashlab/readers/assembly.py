"""From a tree of exceptions to a crash that starts with the exception that matters."""

import re
from collections.abc import Iterable
from enum import IntEnum

from msgspec.structs import replace

from crashlab.model import Crash, Environment, Fact, GraphRun, Link, Raised, cleaned

from . import handlers, limits, syntax
from .fingerprint import fingerprint
from .tree import ExceptionTree


class _Weight(IntEnum):
    """How much an exception says about what went wrong."""

    SIGNAL = 0
    CONSEQUENCE = 1
    FAULT = 2


_SIGNALS = re.compile(
    r"Cancelled(?:Error)?|GeneratorExit|WouldBlock|Stop(?:Async)?Iteration|KeyboardInterrupt|SystemExit"
    r"|EndOfStream|(?:Queue)?Empty|_?RemoteTraceback"
)
_CONSEQUENCES = re.compile(
    r"(?:Closed|Broken)ResourceError|Broken(?:ProcessPool|ThreadPool|Executor|PipeError)"
    r"|ProcessLookupError|WorkerLostError|TerminatedWorkerError|(?:Base)?ExceptionGroup"
    r"|(?i:McpError): (?:Connection closed|Timed out while waiting)"
    r"|RuntimeError: (?:Attempted to exit (?:a )?cancel scope|generator didn't (?:stop|yield)"
    r"|(?:async )?generator ignored GeneratorExit|a(?:close|throw)\(\): asynchronous generator is already"
    r"|No response returned|Caught handled exception, but response already started)"
)
_DELIBERATE_STOPS = ("KeyboardInterrupt", "SystemExit")
_SHORTEST_QUOTE = 8

_Placed = tuple[ExceptionTree, Link, ExceptionTree | None]


def assemble(
    tree: ExceptionTree,
    *,
    environment: Environment | None = None,
    warnings: Iterable[str] = (),
    facts: Iterable[Fact] = (),
    graph: GraphRun | None = None,
) -> Crash:
    """Order the exceptions of a tree, remove their secrets and fingerprint the result."""
    exceptions = ordered_exceptions(tree)
    crash = Crash(exceptions, "", 1, environment or Environment(), tuple(warnings), tuple(facts), graph)
    crash = cleaned(crash)
    return replace(crash, fingerprint=fingerprint(crash))


def ordered_exceptions(tree: ExceptionTree) -> tuple[Raised, ...]:
    """The exception that matters, those that it surfaced through, and then the rest. Secrets are still in."""
    placed = _flatten(tree)
    order: dict[int, _Placed] = {}
    node: ExceptionTree | None = _what_matters(placed)
    while node is not None:
        order[id(node)] = placed[id(node)]
        node = placed[id(node)][2]
    order |= placed
    index = {key: position for position, key in enumerate(order)}
    return tuple(
        Raised(
            node.type,
            _shortened(node.message),
            tuple(node.frames),
            tuple(node.notes),
            node.top_seen,
            node.gapless,
            link,
            None if parent is None else index[id(parent)],
        )
        for node, link, parent in order.values()
    )


def follows_from(tree: ExceptionTree, above: ExceptionTree) -> bool:
    """Whether a traceback shows only the fallout of the one printed just above it."""
    later = _what_matters(_flatten(tree))
    if _weight(later) is _Weight.FAULT or later.name in _DELIBERATE_STOPS:
        return False
    return _weight(_what_matters(_flatten(above))) > _weight(later)


def _flatten(tree: ExceptionTree) -> dict[int, _Placed]:
    """Every exception once, by identity, each before those that led to it."""
    placed: dict[int, _Placed] = {}
    pending: list[tuple[_Placed, int]] = [((tree, "final", None), 1)]
    while pending:
        entry, depth = pending.pop()
        node = entry[0]
        if id(node) in placed:
            continue
        placed[id(node)] = entry
        if depth > limits.NESTING:
            raise limits.too_deep()
        if len(placed) > limits.EXCEPTIONS:
            raise limits.too_many("exceptions", limits.EXCEPTIONS)
        if len(node.frames) > limits.FRAMES:
            raise limits.too_many("frames", limits.FRAMES)
        for link, branch in reversed(list(node.branches())):
            wrapped = link == "context" and not node.cause and _quotes(node, branch)
            pending.append(((branch, "cause" if wrapped else link, node), depth + 1))
    return placed


def _what_matters(placed: dict[int, _Placed]) -> ExceptionTree:
    below: dict[int, list[tuple[Link, ExceptionTree]]] = {}
    for node, link, parent in reversed(placed.values()):
        branches = below.pop(id(node), [])[::-1]
        inner = [found for kind, found in branches if kind in ("member", "cause")]
        before = [found for kind, found in branches if kind in ("context", "earlier")]
        itself = [] if node.members else [node]
        # Among equals, a member or a cause beats the exception itself, which beats what merely preceded it.
        candidates = [*inner, *itself, *before]
        if before and _weight(before[0]) is _Weight.FAULT and _hides(node, before[0]):
            candidates = [*inner, *before]
        best = max(candidates, key=_weight, default=node)
        below.setdefault(id(parent), []).append((link, best))
    return best


def _hides(node: ExceptionTree, real: ExceptionTree) -> bool:
    # A group's only member is printed once more when it is raised in the group's place.
    if node.context is None or (node.name, node.message) == (real.name, real.message):
        return False
    return handlers.hides(node, node.context)


def _weight(node: ExceptionTree) -> _Weight:
    if _SIGNALS.fullmatch(node.name) or not (node.type or node.message):
        return _Weight.SIGNAL
    # anyio's deadline only says that something else did not answer.
    if node.name == "TimeoutError" and node.frames and node.frames[-1].function == "fail_after":
        return _Weight.CONSEQUENCE
    return _Weight.CONSEQUENCE if _CONSEQUENCES.match(f"{node.name}: {node.message[:80]}") else _Weight.FAULT


def _quotes(wrapper: ExceptionTree, context: ExceptionTree) -> bool:
    """Whether this is `raise Wrapper(f"...: {error}")` with the `from` left out."""
    # A guarded import reports "please install X", whatever it was that really failed to import.
    if {wrapper.name, context.name} <= syntax.IMPORT_ERRORS and "install" in wrapper.message.lower():
        return True
    original = context.message.partition("\n")[0].strip()
    if not original or (wrapper.type, wrapper.message) == (context.type, context.message):
        return False
    # A failed lookup is routinely answered by a better error that names the same key.
    if context.name == "KeyError" or len(original) < _SHORTEST_QUOTE:
        return wrapper.message.endswith((f": {original}", f"{context.name}({original})"))
    return original in wrapper.message


def _shortened(message: str) -> str:
    if len(message) <= limits.MESSAGE_CHARACTERS:
        return message
    # Cutting between words leaves no half of a secret, which redaction would no longer recognise.
    half = limits.MESSAGE_CHARACTERS // 2
    head, tail = message[:half], message[-half:]
    return f"{head.rpartition(' ')[0] or head} [...] {tail.partition(' ')[2]}"
