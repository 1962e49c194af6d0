"""Whether anything in a project can run a line, going by names.

The search goes backwards from the line, so few files are parsed. Whatever may be a use counts as one.
"""

import ast
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from crashlab.code.modules import Module, Modules
from crashlab.code.project import Project
from crashlab.model import Location

from .entry_points import Definition, EntryPoints, Function, is_registered
from .switches import Switch, passed_on, statements_at, switch_above

_DEEPEST = 100
_NAMES_AT_RUN_TIME = re.compile(r"""getattr\(\s*(?:self|cls)\s*,\s*(?!["'])|getmembers\(|\bdir\(self\)""")
_LOOKS_NAMES_UP = re.compile(
    r"""getattr\((?!\s*logging\b)[^,]+,(?!\s*["'])|\b(?:globals|vars|eval|exec|getmembers)\(|__dict__"""
)
_PLAIN_BASES = ("ABC", "object")


class _Code(NamedTuple):
    """A file's own statements, a class, or a function that is in no other."""

    module: Module
    path: tuple[Definition, ...] = ()
    """The classes around it, and then itself."""
    switch: Switch | None = None
    """For a part of a function: what a caller has to pass for that to run."""


class Use:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._modules = Modules(project.modules.layout, is_sparing=True)
        self._used: set[_Code] = set()
        self._tried: set[_Code] = set()
        self._loads: dict[Module, set[Path]] = {}

    def lacking(self, place: Location) -> str | None:
        """What would have to happen for a line to run, if nothing is seen to make it happen."""
        root, files = self._modules.root, self._modules.layout.files
        # The users of a lone file, or of a package, lie outside it.
        is_whole = len(self._project.files) > 1 and str(root / "__init__.py") not in files
        if not (is_whole and place.line and place.file.endswith(".py") and str(root / place.file) in files):
            return None
        code = _code_at(self._modules[root / place.file], place.line)
        # A class's body and a function's head run on import.
        last = code.path[-1] if code.path else None
        if last is None or isinstance(last, ast.ClassDef) or place.line < last.body[0].lineno:
            code = _Code(code.module)
        if self._settled(code) or not self._entries.exist:
            return None
        if not self._settled(_Code(code.module)):
            return f"{code.module.name} is imported or run"
        for depth, definition in enumerate(code.path, 1):
            if not self._settled(_Code(code.module, code.path[:depth])):
                return f"{definition.name} is used"
        assert code.switch
        return f"{code.path[-1].name} is called with another `{code.switch.name}`"

    @cached_property
    def _files(self) -> list[Module]:
        return [self._modules[file] for file in self._project.files]

    @cached_property
    def _entries(self) -> EntryPoints:
        return EntryPoints(self._modules.root, self._files)

    def _settled(self, code: _Code) -> bool:
        """A no that was given inside a cycle may be undone by a later yes, so ask until nothing is new."""
        while True:
            known = len(self._used)
            self._tried.clear()
            if (is_used := self._is_used(code, 0)) or len(self._used) == known:
                return is_used

    def _is_used(self, code: _Code, depth: int) -> bool:
        if code not in self._used and code not in self._tried:
            self._tried.add(code)
            if depth > _DEEPEST or self._has_user(code, depth + 1):
                self._used.add(code)
        return code in self._used

    def _has_user(self, code: _Code, depth: int) -> bool:
        module, path, _ = code
        if not path:
            return self._entries.has_file(module) or any(
                self._is_used(_Code(each), depth) for each in self._importers(module)
            )
        if not self._is_used(_Code(module, path[:-1]), depth):
            return False
        if is_registered(path[-1], module) or _is_hook(path):
            return True
        if any(self._is_used(each, depth) for each in self._users(code)):
            return True
        if path[1:] and self._picks_methods:
            return True
        is_imported = next(self._importers(module), None) is not None
        return self._entries.has_name(module, path[-1].name, is_imported=is_imported)

    @cached_property
    def _picks_methods(self) -> bool:
        return any(_NAMES_AT_RUN_TIME.search(each.text) for each in self._files)

    def _importers(self, module: Module) -> Iterator[Module]:
        """With the files that name it in a string, as in a command line."""
        is_package = module.path.stem == "__init__"
        stem = module.folder.name if is_package else module.path.stem
        word = re.escape(stem)
        in_import = re.compile(rf"(?m)^[ \t]*(?:from|import) [^#\n]*\b{word}\b")
        in_string = re.compile(rf"""(?m)^[^#\n]*["'](?:[\w./-]*\b{word}(?:\.py|:\w+)|[\w.]+\.{word})["']""")
        for other in self._files:
            if is_package and other is not module and other.path.is_relative_to(module.folder):
                yield other
            elif other is not module and stem in other.text:
                loads = self._loaded_by(other)
                # An import that leads to no such file may lead here, once sys.path has been changed.
                is_open = all(stem not in (each.stem, each.parent.name) for each in loads)
                is_named = (is_open and in_import.search(other.text)) or in_string.search(other.text)
                if module.path in loads or is_named:
                    yield other

    def _loaded_by(self, module: Module) -> set[Path]:
        if module not in self._loads:
            self._loads[module] = {self._project.files[each] for each in self._project.sketch(module).loads}
        return self._loads[module]

    def _users(self, code: _Code) -> Iterator[_Code]:
        """The code that names a function or a class, in a string too."""
        definition = code.path[-1]
        name = re.compile(rf"(?<!def )(?<!class )\b{definition.name}\b")
        for module in dict.fromkeys((code.module, *self._files)):
            if definition.name not in module.text or self._means_another(module, code):
                continue
            for number, line in enumerate(module.lines, 1):
                if definition.name not in line or not name.search(line) or line.lstrip().startswith("#"):
                    continue
                if module.path.suffix != ".py" or module.is_broken or f"{definition.name} as " in line:
                    yield _Code(module)
                elif not _only_declares(module, number):
                    user = _code_at(module, number)
                    yield from _as_caller(user, number, code) if code.switch else [user]

    def _means_another(self, module: Module, code: _Code) -> bool:
        """Whether an unrelated file has the name only for a definition of its own, or in a prompt or so."""
        name = code.path[-1].name
        if module is code.module or code.path[1:] or module.is_broken or code.module.path.stem in module.text:
            return False
        if re.search(rf"[\w)\]][.:]{name}\b|import \*", module.text) or self._looks_names_up:
            return False
        nodes = list(ast.walk(module.tree))
        if any(isinstance(each, ast.alias) and each.name == name for each in nodes):
            return False
        has_own = any(isinstance(each, Definition) and each.name == name for each in module.tree.body)
        return has_own or not any(
            name in (getattr(each, "id", ""), getattr(each, "attr", "")) for each in nodes
        )

    @cached_property
    def _looks_names_up(self) -> bool:
        return any(_LOOKS_NAMES_UP.search(each.text) for each in self._files)


def _as_caller(user: _Code, line: int, callee: _Code) -> Iterator[_Code]:
    """The user, unless its call there keeps the callee's switch off."""
    function, holder = callee.path[-1], user.path[-1] if user.path else user.module.tree
    assert callee.switch
    assert isinstance(function, Function)
    for switch in passed_on(callee.switch, function, holder, line):
        yield user._replace(switch=switch or user.switch)


def _code_at(module: Module, line: int) -> _Code:
    path = tuple(each for each in statements_at(module.tree, line) if isinstance(each, Definition))
    function = path[-1] if path else None
    if isinstance(function, Function) and (function.args.defaults or function.args.kw_defaults):
        return _Code(module, path, switch_above(function, line))
    return _Code(module, path)


def _only_declares(module: Module, line: int) -> bool:
    """Whether a line is in an import, in `__all__` or in the docstring of a file or a class."""
    match list(statements_at(module.tree, line))[-1:]:
        case [ast.Import() | ast.ImportFrom() | ast.Expr(ast.Constant())]:
            return True
        case [ast.Assign([ast.Name("__all__")])]:
            return True
    return False


def _is_hook(path: tuple[Definition, ...]) -> bool:
    """Whether Python or a base class may call a member that nothing names."""
    if len(path) < 2:
        return path[-1].name.startswith("__")
    owner = path[-2]
    assert isinstance(owner, ast.ClassDef)
    has_base = any(ast.unparse(base).rpartition(".")[2] not in _PLAIN_BASES for base in owner.bases)
    is_special = path[-1].name.startswith("__") or isinstance(path[-1], ast.ClassDef)
    return is_special or has_base or bool(owner.decorator_list)
