"""What a reading has taken from each file, so that it can be kept after an edit to anything else."""

import ast
import hashlib

from msgspec import Struct

from .bodies import functions_in, without_padding
from .modules import Module, Modules, Question


class _Share(Struct, array_like=True):
    """Of a file on which a reading does not depend as a whole."""

    answers: tuple[list[int], list[int]]
    """The numbers of the questions that got no, and of those that got yes."""
    needed: set[str]
    wanted: list[bytes] | None
    is_placed: bool
    code: bytes | None
    """The digest of the code that was seen, if the file was parsed."""


class Usage(Struct):
    digests: dict[str, bytes]
    """Those of the files that were opened, or looked for."""
    questions: list[Question]
    shares: dict[str, _Share]

    @classmethod
    def of(cls, modules: Modules) -> "Usage":
        numbers: dict[Question, int] = {}
        shares = {}
        for module in modules.known.values():
            if module.is_used or module.name not in modules.digests:
                continue
            answers: tuple[list[int], list[int]] = ([], [])
            for question, answer in module.answers.items():
                answers[answer].append(numbers.setdefault(question, len(numbers)))
            code = _digest_of_code(module) if module.is_parsed else None
            shares[module.name] = _Share(answers, module.needed, module.wanted, module.is_placed, code)
        return cls(modules.digests, list(numbers), shares)

    def parsed(self) -> list[str]:
        return [name for name in self.digests if name not in self.shares or self.shares[name].code]

    def holds_for(self, modules: Modules) -> bool:
        """Whether a reading would go the same way now. If so, this becomes the usage of that one."""
        for name, digest in self.digests.items():
            if modules.digest(name) != digest:
                share = self.shares.get(name)
                if share is None or not self._is_same(share, Module(modules.root / name, modules)):
                    return False
                self.digests[name] = modules.digest(name)
        return True

    def _is_same(self, share: _Share, module: Module) -> bool:
        for answer, numbers in enumerate(share.answers):
            if any(module.has(*self.questions[number]) != answer for number in numbers):
                return False
        if share.code is None:
            return True
        module.needed |= share.needed
        module.wanted, module.is_placed = share.wanted, share.is_placed
        for function in functions_in(module.skeleton.tree):
            module.matters(function)
        return not module.is_used and _digest_of_code(module) == share.code


def is_idle(node: ast.AST, module: Module) -> bool:
    """Whether it is one of a module's own statements, and at most binds a name that nothing has needed."""
    if module.is_used:
        return False
    match node:
        case ast.Expr(value=ast.Constant()):
            return True
        case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)):
            values = [node.value]
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) if not node.col_offset:
            values = [*node.decorator_list, *node.args.defaults, *node.args.kw_defaults]
        case _:
            return False
    return name not in module.needed and all(map(_is_literal, values))


def _is_literal(node: ast.expr | None) -> bool:
    if isinstance(node, ast.List | ast.Tuple | ast.Set):
        return all(map(_is_literal, node.elts))
    if isinstance(node, ast.Dict):
        return all(map(_is_literal, (*node.keys, *node.values)))
    return node is None or isinstance(node, ast.Constant)


def _digest_of_code(module: Module) -> bytes:
    """It stays the same when the code moves, unless the number of a line was asked for."""
    tree, text, bodies = module.skeleton
    lines = text.split("\n")
    seen = []
    for node in tree.body:
        if not is_idle(node, module):
            first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
            code = "\n".join(lines[first - 1 : node.end_lineno])
            seen.append(f"{first} {code}" if module.is_placed else without_padding(code))
    seen += [f"{body.name} {body.text}" for body in bodies if body.name in module.needed]
    return hashlib.sha256("\0".join(seen).encode(errors="surrogatepass")).digest()[:16]
