"""Whether anything would catch an error. A caller that cannot be followed is taken to."""

import ast
import re
from collections.abc import Iterator, Sequence
from enum import IntEnum

from ..definitions import FunctionNode
from ..modules import Module
from ..program import Program, asked_once
from .flow import Duty, Passages
from .mentions import Mentions, Spot
from .outline import is_among, last_name

# Decorators that are known to let an error through. A server's 500 is no handling.
_ENTRY = re.compile(r"get|post|put|patch|delete|route|websocket|command|on_message")
_OF_A_FRAMEWORK = re.compile(r"tool|tool_plain|start|listen|router")
_TRANSPARENT = re.compile(
    r"(?:static|class)method|property|override|wraps|\w*cache\w*|\w*contextmanager|traceable|observe"
    rf"|entrypoint|task|{_ENTRY.pattern}"
)
_RUNNERS = ("to_thread", "run_in_executor", "run_in_threadpool", "map")
_ERROR = re.compile(r"\w*(?:Error|Exception|Timeout)")


class _Fate(IntEnum):
    """Of an error. Where a function has several callers, the greatest counts."""

    UNCALLED = 0
    """It leaves a function that nothing calls, which may be dead or be for other programs."""
    CAUGHT = 1
    FATAL = 2


class Catching:
    def __init__(self, mentions: Mentions, passages: Sequence[Passages], errors: Sequence[str]) -> None:
        """`errors` are the names that an `except` clause can catch it by."""
        self._mentions, self._passages = mentions, passages
        self._errors = {*errors, "Exception", "BaseException"}
        self._fates: dict[ast.AST, _Fate] = {}

    def escapes(self, spot: Spot, calls: Sequence[Spot] = ()) -> bool:
        """Whether an error at a spot can end the run. `calls` are known to lead to it, outermost first."""
        return self._fate(spot, calls) is not _Fate.CAUGHT

    def _fate(self, spot: Spot, calls: Sequence[Spot] = ()) -> _Fate:
        if self._is_handled(spot.node):
            return _Fate.CAUGHT
        function = self._mentions.function_of(spot.node)
        if function is None:
            return _Fate.FATAL
        duty = duty_of(self._mentions, self._passages, Spot(spot.module, function))
        decorators = getattr(function, "decorator_list", ())
        if not all(self._lets_through(each, spot.module, duty) for each in decorators):
            return _Fate.CAUGHT
        if calls:
            return self._fate(calls[-1], calls[:-1])
        if function not in self._fates:
            self._fates[function] = _Fate.UNCALLED
            self._fates[function] = self._among_callers(function, spot.module, duty)
        return self._fates[function]

    def _is_handled(self, node: ast.AST) -> bool:
        for parent in self._mentions.above(node):
            if isinstance(parent, ast.FunctionDef | ast.AsyncFunctionDef):
                break
            # What is done in a clause for this very error is the author's last resort.
            if isinstance(parent, ast.ExceptHandler) and self._catches(parent.type):
                return True
            if is_among(node, getattr(parent, "body", None)):
                if any(self._catches(each.type) for each in getattr(parent, "handlers", ())):
                    return True
                managers = [each.context_expr for each in getattr(parent, "items", ())]
                if any(re.search("suppress|attempt|catch|error", ast.unparse(each)) for each in managers):
                    return True
            if isinstance(parent, ast.stmt) and self._is_gathered(parent):
                return True
            node = parent
        return False

    def _is_gathered(self, statement: ast.stmt) -> bool:
        """Whether it is in a function that has errors returned as results."""
        function = self._mentions.parents.get(statement)
        if not isinstance(function, ast.AsyncFunctionDef):
            return False
        calls = (self._mentions.parents[each] for each in self._mentions.in_function("gather", function))
        return any("return_exceptions=True" in ast.unparse(call) for call in calls)

    def _catches(self, caught: ast.expr | None) -> bool:
        if caught is None:
            return True
        names = [last_name(each) for each in getattr(caught, "elts", [caught])]
        # A name that is not a class's stands for a tuple of them.
        return any(name in self._errors or name.isupper() or not name[:1].isupper() for name in names)

    def _lets_through(self, decorator: ast.expr, module: Module, duty: Duty | None) -> bool:
        name = _name_of(decorator)
        for home, node in self._mentions.definitions(name, module):
            if isinstance(node, ast.FunctionDef) and isinstance(self._mentions.parents[node], ast.Module):
                return not re.search(r"\bexcept\b|(?i:retr[yi])", home.segment(node))
        if retried := {each for node in ast.walk(decorator) if _ERROR.fullmatch(each := last_name(node))}:
            return retried.isdisjoint(self._errors)
        return bool(_TRANSPARENT.fullmatch(name) or (duty is not None and _OF_A_FRAMEWORK.fullmatch(name)))

    def _among_callers(self, function: FunctionNode, module: Module, duty: Duty | None) -> _Fate:
        if duty is not None:
            if not self._errors.isdisjoint(duty.catches):
                return _Fate.CAUGHT
            mentions = self._mentions
            if duty.runs:
                return max(self._after_run(mentions.spot_of(run.module, run.node)) for run in duty.runs)
            program = mentions.program
            importers = [each for each in program.modules if each in program.importers_of(module)]
            runs = (spot for name in duty.methods for spot in mentions.of(name, importers, rf"{name}\("))
            # What the steps of a class run themselves is something else.
            home = mentions.parents[function]
            outer = (
                run for run in runs if isinstance(home, ast.Module) or home not in mentions.above(run.node)
            )
            return _Fate.CAUGHT if _Fate.CAUGHT in map(self._fate, outer) else _Fate.FATAL
        if isinstance(function, ast.Lambda):
            return _Fate.CAUGHT
        owner = self._mentions.parents[function]
        uses = list(self._uses(function, module))
        if not uses:
            if any(_ENTRY.fullmatch(_name_of(each)) for each in function.decorator_list):
                return _Fate.FATAL
            # A library may call a method of its subclass.
            return _Fate.CAUGHT if isinstance(owner, ast.ClassDef) and owner.bases else _Fate.UNCALLED
        # Another object can have a method of the same name, so only a call in the class is sure.
        sure: list[_Fate] = []
        others: list[_Fate] = []
        for use in uses:
            is_sure = not isinstance(owner, ast.ClassDef) or owner in self._mentions.above(use.node)
            (sure if is_sure else others).append(self._after_use(use))
        return max(sure + ([_Fate.CAUGHT] if _Fate.CAUGHT in others else others))

    def _after_use(self, use: Spot) -> _Fate:
        call = self._mentions.parents[use.node]
        is_run = isinstance(call, ast.Call) and (call.func is use.node or last_name(call.func) in _RUNNERS)
        return self._after_run(Spot(use.module, call)) if is_run else _Fate.CAUGHT

    def _after_run(self, call: Spot) -> _Fate:
        """A stream, a task or a coroutine that is kept raises its error where it is used."""
        mentions = self._mentions
        is_lazy = re.search("stream|create_task|ensure_future", ast.unparse(mentions.parents[call.node]))
        statement = next(each for each in mentions.above(call.node) if isinstance(each, ast.stmt))
        if is_lazy and isinstance(statement, ast.Assign):
            later = ast.walk(mentions.function_of(statement) or call.module.tree)
            if any(isinstance(each, ast.ExceptHandler) and self._catches(each.type) for each in later):
                return _Fate.CAUGHT
        return self._fate(call)

    def _uses(self, function: ast.FunctionDef | ast.AsyncFunctionDef, module: Module) -> Iterator[Spot]:
        """What calls a function by its name, or hands it on."""
        mentions, name = self._mentions, function.name
        owner = mentions.parents[function]
        kinds: tuple[type, ...] = (ast.Name, ast.Attribute)
        if isinstance(owner, ast.ClassDef):
            name, kinds = (
                (owner.name, kinds)
                if name.startswith("__") and name.endswith("__")
                else (name, (ast.Attribute,))
            )
        if outer := mentions.function_of(function):
            spots = [Spot(module, node) for node in mentions.in_function(name, outer)]
        else:
            modules = (each for each in mentions.program.modules if self._can_use(each, module, name))
            spots = list(mentions.of(name, modules))
        for spot in spots:
            is_own = spot.module is module and isinstance(owner, ast.Module)
            if is_own and isinstance(spot.node, ast.Attribute):
                continue
            if getattr(spot.node, "asname", None) or (
                isinstance(spot.node, kinds) and function not in mentions.above(spot.node)
            ):
                yield spot

    def _can_use(self, other: Module, home: Module, name: str) -> bool:
        program = self._mentions.program
        if other in program.importers_of(home) or other in program.imported_by(home):
            return True
        # An import inside a function is not seen unless the function was run.
        if other not in _importing_late(program) or not other.has(name) or other.has(f"def {name}("):
            return False
        if any(each.path.stem == home.path.stem for each in other.imports):
            return False
        return other.has(name, rf"\n +from .*(?:import .*\b{name}|{re.escape(home.path.stem)} import)\b")


@asked_once
def _importing_late(program: Program) -> set[Module]:
    return {module for module in program.modules if module.has(" from ", r"\n +from .*import ")}


def _name_of(decorator: ast.expr) -> str:
    return last_name(getattr(decorator, "func", decorator))


def duty_of(mentions: Mentions, passages: Sequence[Passages], function: Spot) -> Duty | None:
    duties = (each.duty(mentions.program, function.module, function.node) for each in passages if each.duty)
    return next(filter(None, duties), None)
