"""Mechanical changes to a proof program and its traceback, under which a diagnosis must stay the same."""

import ast
import builtins
import keyword
import re

_FRAME = re.compile(r'File "/srv/app/main\.py", line (\d+), in (\S+)')
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def renamed(source, crash):
    """Give a new name to each function, class, variable and state key that the program defines."""
    tree = ast.parse(source)
    nodes = list(ast.walk(tree))
    own = {node.name for node in nodes if isinstance(node, _DEFINITIONS)}
    own |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    own |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    # A name that is also a keyword argument, an attribute or part of an import may be a library's.
    foreign = {node.arg for node in nodes if isinstance(node, ast.keyword)}
    foreign |= {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    imports = " ".join(ast.unparse(node) for node in nodes if isinstance(node, (ast.Import, ast.ImportFrom)))
    foreign |= {*re.findall(r"\w+", imports), *dir(builtins), *keyword.softkwlist}
    fields = {
        node.target.id
        for node in nodes
        if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name)
    }
    texts = {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    foreign |= (texts - fields - {node.name for node in nodes if isinstance(node, _DEFINITIONS)}) | {
        "messages"
    }
    # So may a method that overrides another, and a variable that shares its name with a library's node.
    subclasses = [node for node in nodes if isinstance(node, ast.ClassDef) and node.bases]
    foreign |= {each.name for node in subclasses for each in node.body if isinstance(each, _DEFINITIONS)}
    defined = {node.name for node in nodes if isinstance(node, _DEFINITIONS)}
    foreign |= set(re.findall(r"During task with name '(\w+)'", crash)) - defined
    names = {
        name: f"{name[0]}q{number}"
        for number, name in enumerate(sorted(own - foreign))
        if len(name) > 1 and name[0] != "_"
    }

    def swap(text):
        return re.sub(r"\w+", lambda word: names.get(word[0], word[0]), text)

    lines, is_own_code = [], False
    for line in crash.splitlines():
        frame = _FRAME.search(line)
        if frame:
            line = line[: frame.start(2)] + swap(frame[2])
        elif is_own_code or re.search(r"KeyError|At key|During task|<ContextVar|__main__", line):
            line = re.sub(r"'\w+'", lambda quoted: swap(quoted[0]), line) if not is_own_code else swap(line)
        elif "Error executing tool" in line:
            line = re.sub(r"(?<=Error executing tool )\w+", lambda name: swap(name[0]), line)
        elif error := re.match(r"[\s|]*(\w+): ", line):
            line = line.replace(error[1], swap(error[1]), 1)
        is_own_code = bool(frame)
        lines.append(line)
    code = "\n".join(line if line.startswith("#") else swap(line) for line in source.split("\n"))
    return {"main.py": code}, "\n".join(lines) + "\n"


def moved(source, crash):
    """Move every undecorated function and class to a module of a package, at other line numbers."""
    tree, lines = ast.parse(source), source.split("\n")
    leaving = [node for node in tree.body if isinstance(node, _DEFINITIONS) and not node.decorator_list]
    spans = {number for node in leaving for number in range(node.lineno, node.end_lineno + 1)}
    imports = [ast.unparse(node) for node in tree.body if isinstance(node, (ast.Import, ast.ImportFrom))]
    head = [*imports, "from main import *"]
    library = head + [line if number in spans else "" for number, line in enumerate(lines, 1)]
    for node in leaving:
        lines[node.lineno - 1 : node.end_lineno] = [""] * (node.end_lineno - node.lineno + 1)
        lines[node.lineno - 1] = f"from parts import {node.name}"

    def relocate(frame):
        line = int(frame[1])
        return (
            f'File "/srv/app/parts/steps.py", line {line + len(head)}, in {frame[2]}'
            if line in spans
            else frame[0]
        )

    files = {
        "main.py": "\n".join(lines),
        "parts/__init__.py": "from .steps import *",
        "parts/steps.py": "\n".join(library),
    }
    return files, _FRAME.sub(relocate, crash)


def drifted(source, crash):
    """The file has another name, and has grown since the crash."""
    header, _, code = source.partition("# ///\n")
    return {"service.py": f"{header}# ///\n" + "\n" * 7 + code}, crash
