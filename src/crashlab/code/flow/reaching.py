"""Which assignments reach a use within one function, and which tests the value has passed since."""

import ast
from collections.abc import Iterable, Sequence
from itertools import takewhile

from .outline import ADDERS, FUNCTIONS, Outline, Spelling, breaks, is_among, last_name, leaves, spelling
from .ways import Marks

_LOOPS = (ast.For, ast.AsyncFor, ast.While)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp)
_FILLED = frozenset({"filled", "not:NoneType"})
_PLAIN_TYPES = {"str", "int", "float", "list", "dict", "tuple", "bool", "bytes", "set"}


class Reach:
    """Walks backwards. Each step takes the marks so far, and returns None where no path goes on."""

    def __init__(self, outline: Outline, spelled: Spelling, function: ast.AST | None) -> None:
        self.found: list[tuple[ast.AST, Marks]] = []
        self._outline, self._spelled = outline, spelled
        bindings = outline.bindings.get(spelled, ())
        self.bindings = [node for node in bindings if outline.function_of(node) is function]
        self._statements: dict[ast.AST, list[ast.AST]] = {}
        for node in self.bindings:
            if not any(
                isinstance(each, ast.comprehension) and _holds(each.target, node)
                for each in outline.above(node)
            ):
                self._statements.setdefault(outline.statement_of(node), []).append(node)
        # An attribute or an item may be set again by any call that gets its object.
        self._is_exposed = False

    def back_from(self, node: ast.AST) -> Marks | None:
        """Fill `found`. Returns the marks of a value that comes from before the function, if one can."""
        marks: Marks | None = frozenset()
        use = node
        for parent in self._outline.above(node):
            if marks is None or (isinstance(parent, FUNCTIONS) and node is parent.body):
                break
            marks = self._out_of(node, parent, use, marks)
            if isinstance(parent, FUNCTIONS) and is_among(node, parent.body):
                break
            node = parent
        return marks

    def through(self, block: Sequence[ast.stmt], marks: Marks | None) -> Marks | None:
        for statement in reversed(block):
            if marks is None:
                break
            marks = self._statement(statement, marks)
        return marks

    def _out_of(self, node: ast.AST, parent: ast.AST, use: ast.AST, marks: Marks) -> Marks | None:
        if isinstance(parent, ast.BoolOp):
            tests = takewhile(lambda each: each is not node, parent.values)
            return marks.union(*(self._tested(each, isinstance(parent.op, ast.And)) for each in tests))
        if isinstance(parent, ast.IfExp) and node is not parent.test:
            return marks | self._tested(parent.test, node is parent.body)
        if isinstance(parent, _COMPREHENSIONS):
            return self._comprehension(parent.generators, use, marks)
        if not isinstance(node, ast.stmt):
            is_whole = isinstance(parent, ast.stmt) and not isinstance(
                node, ast.ExceptHandler | ast.match_case
            )
            own = self._statements.get(parent, ()) if is_whole or isinstance(node, ast.match_case) else ()
            earlier = [
                each
                for each in own
                if self._is_bound_early(each) and not _holds(self._outline.parents[each], use)
            ]
            if isinstance(node, ast.ExceptHandler):
                self._take(self._within(parent.body), marks)  # type: ignore[attr-defined]
                earlier = [node] if node.name == self._spelled[0] and len(self._spelled) == 1 else []
            return self._bound(earlier, marks)
        block = next(each for _, each in ast.iter_fields(parent) if is_among(node, each))
        left = self.through(block[: block.index(node)], marks)
        if left is None:
            return None
        if isinstance(parent, ast.Try) and block is not parent.body:
            return self.through(parent.body, left)
        if isinstance(parent, ast.If | ast.While):
            left |= self._tested(parent.test, block is parent.body)
        if isinstance(parent, (ast.If, ast.With, ast.AsyncWith, *_LOOPS)):
            left = self._bound(self._statements.get(parent, ()), left)
        if isinstance(parent, _LOOPS) and left is not None:
            self._take(self._within(parent.body), left)
        return left

    def _is_bound_early(self, binding: ast.AST) -> bool:
        """Whether the rest of its own statement can read it."""
        return isinstance(
            self._outline.parents[binding], ast.NamedExpr | ast.withitem | ast.pattern | ast.match_case
        )

    def _comprehension(self, loops: list[ast.comprehension], use: ast.AST, marks: Marks) -> Marks | None:
        position = next((n for n, loop in enumerate(loops) if _holds(loop.iter, use)), len(loops))
        for loop in reversed(loops[:position]):
            for test in loop.ifs:
                if _holds(test, use):
                    break
                marks |= self._tested(test, True)
            if targets := [node for node in self.bindings if _holds(loop.target, node)]:
                self._take(targets, marks)
                return None
        return marks

    def _statement(self, node: ast.stmt, marks: Marks) -> Marks | None:
        left: Marks | None = marks
        if isinstance(node, ast.If):
            arms = [(self._arm(node.body, marks), True), (self._arm(node.orelse, marks), False)]
            left = _common(arm | self._tested(node.test, truth) for arm, truth in arms if arm is not None)
        elif isinstance(node, ast.Match):
            left = _common([marks, *(self._arm(case.body, marks) for case in node.cases)])
        elif isinstance(node, ast.Try):
            left = self.through(node.finalbody, marks)
            blocks = [node.body + node.orelse, *(handler.body for handler in node.handlers)]
            return left if left is None else _common([self._arm(block, left) for block in blocks])
        elif isinstance(node, ast.With | ast.AsyncWith):
            left = self.through(node.body, marks)
        elif isinstance(node, _LOOPS):
            return self._loop(node, marks)
        elif isinstance(node, ast.Assert):
            left = marks | self._tested(node.test, True)
        elif not isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            left = marks | self._added_by(node)
            if node not in self._statements and len(self._spelled) > 1:
                self._is_exposed = self._is_exposed or self._hands_on(node)
        return left if left is None else self._bound(self._statements.get(node, ()), left)

    def _arm(self, block: list[ast.stmt], marks: Marks) -> Marks | None:
        return None if leaves(block) else self.through(block, marks)

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While, marks: Marks) -> Marks | None:
        if isinstance(node, ast.While):
            is_entered = isinstance(node.test, ast.Constant)
            marks |= frozenset() if breaks(node) else self._tested(node.test, False)
        else:
            is_entered = isinstance(node.iter, ast.Call) and last_name(node.iter.func) == "range"
        self._take(self._within([node]), marks)
        if is_entered and any(statement in self._statements for statement in node.body):
            return None
        return None if leaves(node.orelse) and self._within([node]) else marks

    def _bound(self, bindings: Iterable[ast.AST], marks: Marks) -> Marks | None:
        # An annotation alone binds nothing.
        parents = self._outline.parents
        real = [each for each in bindings if getattr(parents[each], "value", True) is not None]
        self._take(real, marks)
        return None if real and not self._is_exposed else marks

    def _take(self, bindings: Iterable[ast.AST], marks: Marks) -> None:
        self.found += [(node, marks) for node in bindings]

    def _within(self, block: Sequence[ast.stmt]) -> list[ast.AST]:
        inner = (
            found
            for statement, found in self._statements.items()
            if any(_holds(each, statement) for each in block)
        )
        return [node for found in inner for node in found]

    def _hands_on(self, statement: ast.stmt) -> bool:
        root = self._spelled[:1]
        calls = (node for node in ast.walk(statement) if isinstance(node, ast.Call))
        return any(root in map(spelling, (getattr(call.func, "value", call), *call.args)) for call in calls)

    def _added_by(self, statement: ast.stmt) -> Marks:
        match statement:
            case ast.Assign(targets=[ast.Subscript(value=holder, slice=ast.Constant(value=key))]):
                added = f"set:{key!s}"
            case ast.Assign(targets=[ast.Attribute(value=holder, attr=name)]):
                added = f"set:{name}"
            case ast.Expr(ast.Call(ast.Attribute(holder, "setdefault"), [ast.Constant(value=key), *_])):
                added = f"has:{key!s}"
            case ast.Expr(ast.Call(ast.Attribute(holder, method))) if method in ADDERS:
                added = "filled"
            case _:
                return frozenset()
        return frozenset({added} if spelling(holder) == self._spelled else ())

    def _tested(self, test: ast.expr, truth: bool) -> Marks:
        """What is known of the value once a test has come out this way."""
        marks: Iterable[str] = ()
        match test:
            case ast.UnaryOp(op=ast.Not()):
                return self._tested(test.operand, not truth)
            case ast.BoolOp():
                each = [self._tested(value, truth) for value in test.values]
                is_all = truth == isinstance(test.op, ast.And)
                return frozenset.union(*each) if is_all else frozenset.intersection(*each)
            case _ if spelling(test) == self._spelled:
                marks = _FILLED if truth else ()
            case ast.Compare(left=left, ops=[operator], comparators=[right]):
                is_negated = isinstance(operator, ast.IsNot | ast.NotEq | ast.NotIn)
                marks = self._compared(left, operator, right, truth != is_negated)
            case ast.Call(ast.Name("isinstance"), [value, kinds]) if spelling(value) == self._spelled:
                names = {last_name(node) for node in ast.walk(kinds)} - {""}
                if not truth:
                    marks = [f"not:{name}" for name in names]
                else:
                    marks = ["is:" + "|".join(sorted(names))] if names <= _PLAIN_TYPES else ["not:NoneType"]
            case ast.Call(ast.Attribute(holder, "get"), [ast.Constant(value=key), *_]):
                if spelling(holder) == self._spelled and (truth or key == "error"):
                    marks = [f"{'has' if truth else 'lacks'}:{key!s}"]
        return frozenset(marks)

    def _compared(self, left: ast.expr, operator: ast.cmpop, right: ast.expr, holds: bool) -> Iterable[str]:
        if isinstance(operator, ast.In | ast.NotIn):
            if isinstance(left, ast.Constant) and spelling(right) == self._spelled:
                return [f"{'has' if holds else 'lacks'}:{left.value!s}"]
            return ["member", "not:NoneType"] if holds and spelling(left) == self._spelled else []
        if not isinstance(right, ast.Constant):
            return []
        if right.value is None and spelling(left) == self._spelled:
            return ["is:NoneType" if holds else "not:NoneType"]
        is_length = isinstance(left, ast.Call) and last_name(left.func) == "len" and left.args
        measured = left.args[0] if isinstance(left, ast.Call) and is_length else left
        if right.value == 0 and spelling(measured) == self._spelled and holds == isinstance(operator, ast.Gt):
            return _FILLED if isinstance(operator, ast.Gt | ast.Eq | ast.NotEq) else []
        return []


def _common(arms: Iterable[Marks | None]) -> Marks | None:
    going_on = [arm for arm in arms if arm is not None]
    return frozenset.intersection(*going_on) if going_on else None


def _holds(outer: ast.AST, node: ast.AST) -> bool:
    if not hasattr(outer, "lineno"):
        return any(each is node for each in ast.walk(outer))
    return _start(outer) <= _start(node) and _end(node) <= _end(outer)


def _start(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "lineno", 0), getattr(node, "col_offset", 0)


def _end(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "end_lineno", 0), getattr(node, "end_col_offset", 0)
