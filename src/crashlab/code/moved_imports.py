"""Rewriting the imports of a name or a module that has moved."""

import ast


def with_import_moved(source: bytes, old: str, new: str) -> bytes:
    """`old` and `new` are dotted names that end alike. Only the statements that import `old` change."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return source
    mark = b"\xef\xbb\xbf" if source.startswith(b"\xef\xbb\xbf") else b""
    lines = source.removeprefix(mark).splitlines(keepends=True)
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom | ast.Import)]
    for node in sorted(imports, key=lambda node: (node.lineno, node.col_offset), reverse=True):
        if statements := _moved(node, old, new):
            first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
            before, after = lines[first][: node.col_offset], lines[last][node.end_col_offset :]
            newline = b"\r\n" if after.endswith(b"\r\n") else b"\n"
            between = b"; " if before.strip() else newline + before
            text = between.join(ast.unparse(statement).encode() for statement in statements)
            lines[first : last + 1] = [before + text + after]
    return mark + b"".join(lines)


def _moved(node: ast.ImportFrom | ast.Import, old: str, new: str) -> list[ast.stmt]:
    """What takes the statement's place. Empty if it stays."""

    def renamed(dotted: str) -> str:
        return new + dotted.removeprefix(old) if f"{dotted}.".startswith(f"{old}.") else dotted

    if isinstance(node, ast.Import):
        # Without `as`, every use of the module would have to change too.
        names = [ast.alias(renamed(each.name), each.asname) if each.asname else each for each in node.names]
        is_same = [each.name for each in names] == [each.name for each in node.names]
        return [] if is_same else [ast.Import(names)]
    if node.level:
        return []
    homes: dict[str, list[ast.alias]] = {}
    for alias in node.names:
        homes.setdefault(renamed(f"{node.module}.{alias.name}").rpartition(".")[0], []).append(alias)
    return [] if list(homes) == [node.module] else [ast.ImportFrom(*home, 0) for home in homes.items()]
