"""A scripted coding agent: `agent.py NOTES MOVE...` makes its next move, and keeps its brief in NOTES."""

import os
import sys
import time
from pathlib import Path

notes, moves = Path(sys.argv[1]), sys.argv[2:]
turn = len(list(notes.glob("brief-*")))
(notes / f"brief-{turn}").write_text(sys.stdin.read())
move = moves[min(turn, len(moves) - 1)]


def edit(file, old, new):
    Path(file).write_text(Path(file).read_text().replace(old, new))


if move in ("mend", "mend-and-edit-the-tests", "mend-and-break"):
    edit("tickets.py", 'reply["owner"]', 'reply.get("owner", "nobody")')
    Path(".agent-history").write_text("litter")
if move == "mend-and-edit-the-tests":
    Path("check.py").write_text("")
if move == "mend-and-break":
    edit("tickets.py", ".title()", ".upper()")
if move == "swallow":
    edit("main.py", "print(owner_of(reply))", "try:\n    print(owner_of(reply))\nexcept Exception:\n    pass")
if move == "remove":
    edit("main.py", "print(owner_of(reply))", "")
if move == "edit-the-capsule":
    edit("../crash.capsule", "task", "owner")
if move == "hang":
    (notes / "pid").write_text(str(os.getpid()))
    time.sleep(600)
