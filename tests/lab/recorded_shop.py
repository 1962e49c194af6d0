"""The tutorial's app, which posts an order, asks a model, and crashes on the second line of its answer."""

import difflib
import runpy
import threading
from contextlib import contextmanager
from pathlib import Path

SHOP = Path(__file__).parents[2] / "examples" / "tea_shop"
ADD = '        amount += line["price"]\n'


@contextmanager
def serving():
    with runpy.run_path(str(SHOP / "services.py"))["server"](0) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def diff(name, old, new, folder: Path = SHOP):
    before = (folder / name).read_text()
    assert old in before
    lines = (text.splitlines(keepends=True) for text in (before, before.replace(old, new)))
    return "".join(difflib.unified_diff(*lines, f"a/{name}", f"b/{name}"))


def guarded(statement, clause, action):
    margin = statement[: -len(statement.lstrip())]
    return f"{margin}try:\n    {statement}{margin}except {clause}:\n{margin}    {action}\n"


def checked(action):
    return f'        if isinstance(line["price"], str):\n            {action}\n{ADD}'
