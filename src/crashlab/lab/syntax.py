"""What a few statements amount to: nothing, a fixed value, or work."""

import ast
import re
from collections.abc import Iterable, Iterator

_TELLING = re.compile(
    r"p?print(_\w+)?|echo|debug|info|warn(ing)?|error|exception|critical|log|format_exc|capture_\w+"
    r"|str|repr|type|format|sleep"
)
_EXITS = ("exit", "_exit", "quit", "skip", "xfail")
_EMPTY_MAKERS = ("dict", "list", "set", "tuple")


def called(nodes: Iterable[ast.AST]) -> set[str]:
    """The last names of what these call, less what only tells, waits or leaves."""
    names = {_name(each.func) for node in nodes for each in ast.walk(node) if isinstance(each, ast.Call)}
    return {name for name in names if not _TELLING.fullmatch(name) and name not in _EXITS + _EMPTY_MAKERS}


def head(statement: ast.stmt) -> Iterator[ast.AST]:
    """Its parts, without the statements in it."""
    inner = ast.stmt | ast.ExceptHandler | ast.match_case
    return (part for part in ast.iter_child_nodes(statement) if not isinstance(part, inner))


def imported(node: ast.stmt) -> set[str]:
    """The names that it binds, if it is an import."""
    aliases = node.names if isinstance(node, ast.Import | ast.ImportFrom) else []
    return {alias.asname or alias.name.partition(".")[0] for alias in aliases}


def reads_values(statement: ast.stmt) -> bool:
    """Whether it uses any variable."""
    nodes = [node for part in head(statement) for node in ast.walk(part)]
    callees = {node.func for node in nodes if isinstance(node, ast.Call)}
    callees |= {callee.value for callee in callees if isinstance(callee, ast.Attribute) and not called(nodes)}
    return any(
        isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node not in callees
        for node in nodes
    )


def jumps(statement: ast.stmt) -> bool:
    """Whether the statement after it can never run."""
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        return _name(statement.value.func) in _EXITS
    return isinstance(statement, ast.Return | ast.Raise | ast.Continue | ast.Break)


def has_fixed_test(statement: ast.stmt) -> bool:
    """As `if False:` and `if ready and 0:` have."""
    if not isinstance(statement, ast.If):
        return False
    tests = statement.test.values if isinstance(statement.test, ast.BoolOp) else [statement.test]
    return any(isinstance(test, ast.Constant) for test in tests)


def values_given(statements: Iterable[ast.stmt]) -> list[ast.expr]:
    """What they return, yield or assign, unless it is empty."""
    giving = ast.Return | ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Yield
    nodes = (node for statement in statements for node in ast.walk(statement))
    values = (node.value for node in nodes if isinstance(node, giving))
    return [value for value in values if value and not _empty(value)]


def catches_everything(handler: ast.ExceptHandler) -> bool:
    kinds = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]
    return any(kind is None or _name(kind) in ("Exception", "BaseException") for kind in kinds)


def suppresses(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.With) and "suppress" in called(statement.items)


def is_retry_loop(loop: ast.For | ast.While, block: ast.Try) -> bool:
    """Whether the loop ends as soon as the `try` in it succeeds."""
    success = [*block.body, *block.orelse, *(each for each in loop.body if each.lineno > block.lineno)]
    return any(isinstance(statement, ast.Return | ast.Break) for statement in success)


def _empty(value: ast.expr) -> bool:
    match value:
        case ast.Constant():
            return not value.value
        case ast.Dict():
            return all(map(_empty, value.values))
        case ast.List() | ast.Tuple() | ast.Set():
            return all(map(_empty, value.elts))
        case ast.Call():
            return _name(value.func) in _EMPTY_MAKERS and not (value.args or value.keywords)
    return False


def _name(node: ast.expr) -> str:
    return str(getattr(node, "attr", None) or getattr(node, "id", ""))
