"""What a release did to a failing statement, in a few words that quote both forms."""

import ast
import re
from collections.abc import Iterator

from .sites import Site
from .syntax import head, last_name, nodes_in, text_of

_LONGEST = 70
# A difference within one of these is quoted with the whole of it.
_PHRASES = (ast.Call, ast.Compare, ast.Subscript)
_CODEC = re.compile(r"'([\w-]+)' codec")
_UTF8 = re.compile(r"(?i)utf[-_]?8(.sig)?")
# For each way to open a text file: how many arguments come before its encoding.
_OPENERS = {"open": 2, "read_text": 0, "write_text": 1}


def edit_between(before: Site, after: Site | None) -> str | None:
    """None unless it is one short edit, since a part of a larger one may be beside the point."""
    if after is None:
        node = before.statement.node
        if isinstance(node, ast.Raise):
            return f"no longer raises this {before.error.name} there"
        return None if hasattr(node, "body") else _quoting("drops `{}`", node)
    old, new = _nodes(before), _nodes(after)
    gone = [node for text, node in old.items() if text not in new]
    come = [node for text, node in new.items() if text not in old]
    if len(gone) == len(come) == 1:
        pairs = list(_differences(gone[0], come[0], None))
        return _quoting("replaces `{}` with `{}`", *pairs[0]) if len(pairs) == 1 else None
    checks = [test for text, test in _tests(after).items() if text not in _tests(before)]
    return _quoting("adds the check `{}`", *checks) if len(checks) == 1 and not gone else None


def sets_encoding(before: Site, after: Site | None) -> bool:
    """Whether the system's code page failed on a file that the later code opens as UTF-8."""
    codec = _CODEC.match(before.error.message)
    if after is None or codec is None or _UTF8.fullmatch(codec[1]):
        return False
    later = [*_encodings(after)]
    return "" in _encodings(before) and bool(later) and all(map(_UTF8.fullmatch, later))


def _encodings(site: Site) -> Iterator[str]:
    """Of each text file that a statement gets its values from. Empty for the system's own."""
    for call in (each for node in _nodes(site).values() for each in nodes_in(node)):
        if isinstance(call, ast.Call) and last_name(call.func) in _OPENERS:
            given = [each.value for each in call.keywords if each.arg in ("encoding", None)]
            given += call.args[_OPENERS[last_name(call.func)] :]
            if not any(re.fullmatch(r"'[rwax+]*b[rwax+]*'", ast.unparse(each)) for each in call.args):
                yield ast.unparse(given[0]).strip("'") if given else ""


def _nodes(site: Site) -> dict[str, ast.stmt]:
    return {text_of(each.node): each.node for each in (*site.feeders, site.statement)}


def _tests(site: Site) -> dict[str, ast.expr]:
    """Those of its function, up to it."""
    tests = (each.node.test for each in site.earlier if isinstance(each.node, ast.If))
    return {ast.unparse(test): test for test in tests}


def _differences(
    old: ast.AST, new: ast.AST, phrase: tuple[ast.AST, ast.AST] | None
) -> Iterator[tuple[ast.AST, ast.AST]]:
    """The smallest phrases in which two pieces of code differ."""
    if ast.dump(old) == ast.dump(new):
        return
    if isinstance(old, _PHRASES):
        phrase = old, new
    olds, news = ([part for part in head(each) if part is not each] for each in (old, new))
    is_alike = type(old) is type(new) and len(olds) == len(news)
    inner = (pair for parts in zip(olds, news, strict=True) for pair in _differences(*parts, phrase))
    yield from (dict.fromkeys(inner) if is_alike else None) or [phrase or (old, new)]


def _quoting(form: str, *nodes: ast.AST) -> str | None:
    texts = [ast.unparse(node) for node in nodes]
    is_short = all(0 < len(text) <= _LONGEST and "\n" not in text and "`" not in text for text in texts)
    return form.format(*texts) if is_short else None
