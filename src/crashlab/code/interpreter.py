"""Running a project on abstract values, to learn what calls what with which objects.

Nothing of the project is executed. Modules run first, then the relevant functions that they never
called. The result is a `Trace`.
"""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from .arguments import bind_arguments, is_new_graph_part, is_worth_following, mark_of, parameters_of
from .call_trace import Activation, Call, Entered, Exit, Trace
from .expressions import evaluate
from .imports import Imports
from .library import MODELS
from .modules import Module, Modules
from .objects import attribute, each
from .relevance import Relevance
from .scope import Scope, keep
from .statements import execute
from .values import (
    MISSING,
    UNKNOWN,
    Class,
    Coroutine,
    Definition,
    Function,
    FunctionNode,
    Instance,
    Items,
    Mapping,
    OneOf,
    Part,
    Symbol,
    Traced,
    Value,
    join,
    options,
)

_DEEPEST_CALL = 16
# How often one function is run with different arguments, before a run with unknown ones stands for
# the rest. Graphs, their state and callbacks are worth following much further than other values.
_CONTEXTS = 2
_GRAPH_CONTEXTS = 64
_FACTORY_RUNS = 8
_CACHED = ("cache", "lru_cache", "cache_resource", "cached_property")


class Interpreter:
    def __init__(self, modules: Modules) -> None:
        self.trace = Trace()
        self.imports: Imports = Imports(self, modules)
        self.definitions: list[Definition] = []
        self.too_deep: set[Module] = set()
        self.app_state: dict[str, dict[Module, Value]] = {}
        self._states: dict[ast.AST, Traced] = {}
        self._nodes: list[tuple[Function, Value]] = []
        self._runs: Counter[ast.AST] = Counter()
        self._depth = 0
        self._entry = 0

    def run(self, modules: Sequence[Module]) -> None:
        """Run these modules, then each relevant function that they define and nothing has called."""
        relevance = Relevance(modules)
        for module in modules:
            if module not in self.imports.scopes:
                self.run_module(module)
        self._run_nodes()
        done = 0
        while batch := self.definitions[done:]:
            done += len(batch)
            for definition in _callers_first(batch):
                if not definition.reached and relevance.matters(
                    definition.scope.activation.module, definition.node
                ):
                    self.runs_of(definition)

    def runs_of(self, definition: Definition) -> list[Activation]:
        """The runs of a function. If there is none yet, it is run with unknown arguments."""
        if not definition.activations:
            self._run_uncalled(definition)
            self._run_nodes()
        return list(definition.activations.values())

    def run_module(self, module: Module) -> Scope:
        depth, entry = self._depth, self._entry
        self._depth, self._entry = 0, len(self.trace.activations)
        scope = self.imports.scopes[module] = Scope(self, self._activate(module, None), None)
        for statement in module.tree.body:
            try:
                execute([statement], scope)
            except RecursionError:
                self.too_deep.add(module)
                self._depth, scope.block, scope.journal = 0, None, None
        self._depth, self._entry = depth, entry
        return scope

    def run_callback(self, function: Function, *args: Value) -> Activation:
        """Run a function as a framework would call it."""
        self._entry = len(self.trace.activations)
        bound = bind_arguments(function, list(args), {"**": UNKNOWN})
        return self._activation_for(function.definition, bound, _GRAPH_CONTEXTS)

    def register(self, function: Function, builder: Value) -> None:
        """Note a node or a router, to be run once the code that builds its graph has finished."""
        function.definition.reached = True
        self._nodes.append((function, builder))

    def state_of(self, builder: Value) -> Traced:
        assert isinstance(builder, Call)
        return self._states.setdefault(builder.node, Traced("state"))

    def _run_nodes(self) -> None:
        while self._nodes:
            function, builder = self._nodes.pop()
            self.run_callback(function, self.state_of(builder))

    def _run_uncalled(self, definition: Definition) -> None:
        owner = definition.owner
        self._entry = len(self.trace.activations)
        if owner is not None and owner.instance is None and definition.kind != "staticmethod":
            owner.instance = Instance(owner, {})
            for name in ("__init__", "__post_init__"):
                found = (cls.members.get(name) for cls in owner.lineage())
                if initializer := next((member for member in found if isinstance(member, Function)), None):
                    self.run_callback(initializer, owner.instance)
        if not definition.activations:
            self._activation_for(definition, self._injected(definition), _CONTEXTS)

    def _injected(self, definition: Definition) -> dict[str, Value]:
        """The arguments that FastAPI gets from the project's own functions, through `Depends`."""
        injected: dict[str, Value] = {}
        for name, default in definition.defaults.items():
            provider = (
                default.argument(0) if isinstance(default, Call) and default.name == "Depends" else None
            )
            if isinstance(provider, Function):
                result = self.runs_of(provider.definition)[0].result
                injected[name] = each(result) if isinstance(result, Items) else result
        return injected

    def define(self, node: FunctionNode, scope: Scope) -> Function:
        spec, defaults = node.args, {}
        if spec.defaults or spec.kw_defaults:
            positional = zip(reversed(spec.posonlyargs + spec.args), reversed(spec.defaults), strict=False)
            for parameter, default in (*positional, *zip(spec.kwonlyargs, spec.kw_defaults, strict=True)):
                if default is not None:
                    defaults[parameter.arg] = evaluate(default, scope)
        # A method does not see the names of its class body.
        closure = scope.defining.scope if scope.defining else scope
        definition = Definition(node, closure, defaults, scope.defining)
        self.definitions.append(definition)
        return Function(definition, definition.name)

    def call(
        self,
        callee: Value,
        args: list[Value],
        kwargs: dict[str, Value],
        node: ast.expr | ast.stmt,
        scope: Scope,
    ) -> Value:
        receiver: Value
        if isinstance(callee, Part) and isinstance(callee.key, str):
            receiver, name = callee.base, callee.key
            if isinstance(receiver, Function) and name in ("invoke", "ainvoke") and _is_tool(receiver):
                return self.enter(receiver, [], {"**": UNKNOWN}, node, scope)
        elif isinstance(callee, Symbol):
            receiver, name = _split(callee.path)
        elif isinstance(callee, Function):
            return self.enter(callee, args, kwargs, node, scope)
        elif isinstance(callee, Class):
            return self._instantiate(callee, args, kwargs, node, scope)
        elif isinstance(callee, OneOf):
            return join([self.call(one, args, kwargs, node, scope) for one in callee.options if one])
        elif isinstance(callee, Instance) and callee.cls:
            return self.call(attribute(callee, "__call__", node, scope), args, kwargs, node, scope)
        elif isinstance(callee, Call) and callee.name == "partial" and callee.args:
            return self.call(callee.args[0], callee.args[1:] + args, callee.kwargs | kwargs, node, scope)
        else:
            receiver, name = UNKNOWN if callee is None else callee, "__call__"
        call = scope.record(node, receiver, name, args, kwargs)
        result = model(call, scope) if (model := MODELS.get(name)) else MISSING
        return call if result is MISSING else result

    def enter(
        self,
        function: Function,
        args: list[Value],
        kwargs: dict[str, Value],
        node: ast.expr | ast.stmt,
        scope: Scope,
    ) -> Value:
        """Call one of the project's functions."""
        definition = function.definition
        bound = bind_arguments(function, args, kwargs)
        is_wiring = scope.activation.module.builds_graph or any(map(is_worth_following, bound.values()))
        limit = 0 if self._depth >= _DEEPEST_CALL else _GRAPH_CONTEXTS if is_wiring else _CONTEXTS
        if self._depth >= 2 * _DEEPEST_CALL and () not in definition.activations:
            return scope.record(node, UNKNOWN, "__call__", args, kwargs)
        self.trace.order += 1
        order = self.trace.order
        callee = self._activation_for(
            definition, bound, limit, is_detailed=scope.activation.module.builds_graph
        )
        step = Entered(node, scope.activation, scope.block, order, callee)
        scope.activation.steps.append(step)
        callee.callers.append(step)
        result = UNKNOWN if callee.result is MISSING else callee.result
        return Coroutine(step, result) if definition.is_async and not callee.yields else result

    def _instantiate(
        self, cls: Class, args: list[Value], kwargs: dict[str, Value], node: ast.expr | ast.stmt, scope: Scope
    ) -> Value:
        if any(getattr(base, "name", "") == "TypedDict" for base in cls.foreign_bases()):
            return self.call(Symbol("dict"), args, kwargs, node, scope)
        instance = Instance(cls, {})
        cls.instance = cls.instance or instance
        initializer = attribute(instance, "__init__", node, scope)
        if not isinstance(initializer, Function):
            instance.attributes.update(zip(_field_names(cls), args, strict=False), **kwargs)
            initializer, args, kwargs = attribute(instance, "__post_init__", node, scope), [], {}
        if isinstance(initializer, Function):
            self.enter(initializer, args, kwargs, node, scope)
            # Once an initializer has run often enough it is not run again, and sets nothing.
            return instance if instance.attributes else cls.instance
        return instance

    def _activation_for(
        self, definition: Definition, bound: dict[str, Value], limit: int, *, is_detailed: bool = False
    ) -> Activation:
        is_detailed = is_detailed or definition.scope.activation.module.uses_framework
        marks = {
            name: mark
            for name, value in bound.items()
            if (mark := mark_of(value, is_detailed=is_detailed)) is not UNKNOWN
        }
        owner = definition.owner
        # The first instance of a class is what an unknown `self` stands for.
        key = tuple([pair for pair in marks.items() if owner is None or pair[1] is not owner.instance])
        known = definition.activations.get(key)
        runs = self._runs[definition.node]
        if known is not None and not (runs < _FACTORY_RUNS and known.is_factory):
            return known
        if key and runs >= limit and known is None:
            key, marks = (), {}
            if key in definition.activations:
                return definition.activations[key]
        activation = self._activate(definition.scope.activation.module, definition)
        definition.activations[key] = activation
        definition.reached = True
        self._runs[definition.node] += 1
        activation.parameters = parameters_of(definition, {name: bound[name] for name in marks})
        self._run_body(definition, activation)
        return activation

    def _activate(self, module: Module, definition: Definition | None) -> Activation:
        self.trace.activations.append(activation := Activation(module, definition, self._entry))
        return activation

    def _run_body(self, definition: Definition, activation: Activation) -> None:
        scope = Scope(self, activation, definition.scope)
        scope.names.update(activation.parameters)
        scope.fixed.update(activation.parameters)
        node = definition.node
        self._depth += 1
        try:
            if isinstance(node, ast.Lambda):
                activation.returns.append(Exit(evaluate(node.body, scope), node.lineno, None))
            elif not execute(node.body, scope):
                activation.returns.append(Exit(None, node.end_lineno or node.lineno, None))
        except RecursionError:
            self.too_deep.add(activation.module)
            activation.returns.append(Exit(UNKNOWN, node.lineno, None))
        finally:
            self._depth -= 1
        if not activation.yields:
            activation.result = join([leaving.value for leaving in activation.returns])
        elif definition.kind.endswith("contextmanager"):
            activation.result = join([leaving.value for leaving in activation.yields])
        else:
            # Of several kinds of events, the consumer picks by tests that are not followed.
            events = [leaving.value for leaving in activation.yields]
            activation.result = Items(
                [UNKNOWN if isinstance(one, Mapping) and events[1:] else one for one in events],
                exact=False,
            )
        if definition.kind in _CACHED:
            keep(activation.result)
        activation.is_factory = any(map(is_new_graph_part, options(activation.result)))


@lru_cache(maxsize=4096)
def _split(path: str) -> tuple[Symbol | None, str]:
    home, _, name = path.rpartition(".")
    return Symbol(home) if home else None, name


def _callers_first(definitions: list[Definition]) -> list[Definition]:
    """Order functions so that most get their real arguments from a caller, and find globals already set."""

    def rank(numbered: tuple[int, Definition]) -> tuple[bool, bool, bool, int]:
        position, definition = numbered
        body = definition.node.body
        sets_globals = isinstance(body, list) and any(isinstance(line, ast.Global) for line in body[:3])
        sets_globals |= definition.kind == "asynccontextmanager"
        is_private = definition.name.startswith("_")
        builds_graph = definition.scope.activation.module.builds_graph
        # A module tends to define its callers last, and a class the methods that set it up first.
        return not sets_globals, is_private, not builds_graph, position if definition.owner else -position

    return [definition for _, definition in sorted(enumerate(definitions), key=rank)]


def _is_tool(function: Function) -> bool:
    return any(
        getattr(mark, "name", "") == "tool" for mark in (function.wraps or function).definition.decorators
    )


def _field_names(cls: Class) -> list[str]:
    return [
        statement.target.id
        for ancestor in reversed(cls.lineage())
        for statement in ancestor.node.body
        if isinstance(statement, ast.AnnAssign) and isinstance(statement.target, ast.Name)
    ]
