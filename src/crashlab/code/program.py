"""A project after it has been interpreted: the questions that several facts ask of it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from operator import attrgetter
from typing import Any, NamedTuple, Protocol, TypeVar, cast

from .call_trace import Activation, Call, Step, routes_to, steps_under
from .definitions import Definition
from .import_graph import reach
from .interpreter import Interpreter
from .modules import Module
from .tools import find_tools

_IMPORTS = attrgetter("imports")


class Built(NamedTuple):
    """One thing that a report counts."""

    noun: str
    made: Step | Definition
    which: str = ""
    """Tells apart those that one place makes."""


class Assembly:
    """What a project has put together with one framework. A subclass answers what applies to its own."""

    def __init__(self, interpreter: Interpreter) -> None:
        self.interpreter = interpreter
        self.callbacks: set[Activation] = set()
        """The functions that the framework calls for each step of a run."""
        self.handlers: set[Definition] = set()
        """The functions that a server calls: its routes, and its start-up hooks."""
        self.unpooled: set[Definition] = set()
        """The tools that not every release of the framework calls in a worker thread."""
        self.output_fields: set[str] = set()
        """The names of the fields of the types in which models are asked to answer."""
        self.built: list[Built] = []

    def started_by(self, call: Call) -> Iterable[Activation]:
        """The project's functions that a call into the framework runs."""
        return ()

    def calls_model(self, call: Call) -> bool:
        """Whether a call waits for a model's reply."""
        return False

    def not_resolved(self) -> Iterable[str]:
        """A sentence for each thing that could not be recovered whole."""
        return ()


class _Asked(Protocol):
    answers: dict[object, Any]


_Subject = TypeVar("_Subject", bound=_Asked)
_Answer = TypeVar("_Answer")
_Assembly = TypeVar("_Assembly", bound=Assembly)


class Program:
    def __init__(self, interpreter: Interpreter, assemblies: Iterable[type[Assembly]]) -> None:
        self.interpreter = interpreter
        self.trace = interpreter.trace
        self.assemblies = {kind: kind(interpreter) for kind in assemblies}
        self.tools = find_tools(interpreter)
        self.handlers = {handler for each in self.assemblies.values() for handler in each.handlers}
        self.answers: dict[object, Any] = {}
        """The results of the `asked_once` functions."""
        self.elsewhere: Collection[str] = ()
        """The `Anywhere` questions to which the rest of the project says yes, if this is a part of it."""
        self.denied: set[str] = set()
        """Those that were asked, and got no for an answer."""
        self._below: dict[Module, frozenset[Module]] = {}
        self._above: dict[Module, frozenset[Module]] = {}

    def assembly(self, kind: type[_Assembly]) -> _Assembly:
        return cast("_Assembly", self.assemblies[kind])

    @property
    def modules(self) -> Collection[Module]:
        """All that the program can load. In a large one, most were neither run nor parsed: see `Module`."""
        return self.interpreter.imports.loaded.keys()

    def is_model_call(self, call: Call) -> bool:
        return any(each.calls_model(call) for each in self.assemblies.values())

    def is_callback(self, activation: Activation) -> bool:
        """Whether a framework calls a function for each request or step."""
        if activation in self.tools or activation.definition in self.handlers:
            return True
        return any(activation in each.callbacks for each in self.assemblies.values())

    def is_entry(self, activation: Activation) -> bool:
        """Whether the program starts a piece of work there: in a module's own code, or in a web handler."""
        return activation.definition is None or activation.definition in self.handlers

    def steps_run_by(self, steps: Iterable[Step]) -> list[Step]:
        """All that these steps lead to, also by way of a framework."""
        found: list[Step] = []
        seen: set[Activation] = set()
        pending = list(steps)
        while pending:
            reached = list(steps_under(pending))
            found += reached
            calls = [step for step in reached if isinstance(step, Call)]
            started = (
                body for each in self.assemblies.values() for call in calls for body in each.started_by(call)
            )
            fresh = [body for body in dict.fromkeys(started) if body not in seen]
            seen.update(fresh)
            pending = [step for body in fresh for step in body.steps]
        return found

    def imported_by(self, module: Module) -> frozenset[Module]:
        """A module and all of the project that it imports, directly or not."""
        if module not in self._below:
            self._below[module] = frozenset(reach([module], _IMPORTS))
        return self._below[module]

    def importers_of(self, module: Module) -> frozenset[Module]:
        """A module and all that import it, directly or not."""
        if module not in self._above:
            self._above[module] = frozenset(reach([module], self.importers.__getitem__))
        return self._above[module]

    def loaded_with(self, module: Module) -> set[Module]:
        """The modules that can be in one process with a module."""
        return reach(self.importers_of(module), _IMPORTS)

    @cached_property
    def importers(self) -> dict[Module, set[Module]]:
        """The modules that import each directly."""
        found = defaultdict(set)
        for module in self.modules:
            for imported in module.imports:
                found[imported].add(module)
        return found

    def together(self, first: Step, second: Step) -> bool:
        """Whether two steps can belong to one process, and not to two scripts that lie side by side."""
        return second.module in self.imported_by(first.module) or first.module in self.imported_by(
            second.module
        )

    def handlers_of(self, step: Step) -> Iterator[Activation]:
        """The web handlers that lead to a step, nearest first."""
        above = (route[0].activation for route in routes_to(step)) if self.handlers else ()
        return (each for each in above if each.definition in self.handlers)

    def handler_of(self, step: Step) -> Activation | None:
        """A web handler that leads to a step."""
        return next(self.handlers_of(step), None)


def asked_once(question: Callable[[_Subject], _Answer]) -> Callable[[_Subject], _Answer]:
    """Keep the answer to a question that several facts ask, for as long as its subject lives."""

    def ask(subject: _Subject) -> _Answer:
        if question not in subject.answers:
            subject.answers[question] = question(subject)
        answer: _Answer = subject.answers[question]
        return answer

    return ask


class Anywhere:
    """A decorator for a question about code that no import need lead to, such as a migration script.

    A large project is read in parts. Such a question is put to them all, and one yes is enough. Ask it last,
    when nothing else can spare a finding, since a no may mean that the part has to be read again.
    """

    def __init__(self, question: Callable[[Program], bool]) -> None:
        self.name = f"{question.__module__}.{question.__name__}"
        self.holds_in = asked_once(question)

    def __call__(self, program: Program) -> bool:
        if self.name in program.elsewhere or self.holds_in(program):
            return True
        program.denied.add(self.name)
        return False
