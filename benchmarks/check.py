"""`crashlab check` against a bare `ast.parse` of the same files, and again after one edit.

    python benchmarks/check.py [--lines 500000] [--runs 3] [CORPUS...]

A corpus is `real`, which is copied from the installed LangGraph, LangChain and server libraries, `generated`,
in which every module builds and runs a graph, or a project's folder, which is copied too. Each side is a
process of its own on two cores, start-up included. Exits with status 1 if a target is missed.
"""

import argparse
import ast
import os
import random
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

EDITS = 5
LIBRARIES = (
    *("langgraph", "langchain", "langchain_core", "langgraph_sdk", "langsmith", "fastapi", "starlette"),
    *("httpx", "dbos", "sentry_sdk", "pydantic", "sqlalchemy"),
)
BARE = """
import ast, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.py"):
    ast.parse(path.read_bytes())
"""
AGENT = '''
import operator
from typing import Annotated, TypedDict

from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import interrupt

from agents_{previous} import summarise as summarise_earlier

model = ChatOpenAI(model="gpt-4o-mini")


class State(TypedDict):
    question: str
    notes: Annotated[list[str], operator.add]
    answer: str
    rounds: int


def summarise(notes, limit=200):
    """Join the notes that fit."""
    kept = [note.strip() for note in notes if note]
    if len(kept) > limit:
        return "too many notes: " + str(len(kept))
    return "; ".join(kept)


def search(state: State):
    found = model.invoke(f"Find sources for {{state['question']}}")
    return {{"notes": [found.content], "rounds": state["rounds"] + 1}}


def recall(state: State):
    return {{"notes": [summarise_earlier(state["notes"])]}}


def review(state: State):
    try:
        return {{"answer": interrupt(summarise(state["notes"]))}}
    except {caught}:
        return {{"answer": ""}}


def route(state: State):
    return END if state["answer"] or state["rounds"] > 3 else "search"


builder = StateGraph(State)
for node in (search, recall, review):
    builder.add_node(node)
builder.add_edge(START, "search").add_edge(START, "recall")
builder.add_edge(["search", "recall"], "review")
builder.add_conditional_edges("review", route)
graph = builder.compile(checkpointer=InMemorySaver())


def ask(question, thread):
    return graph.invoke({{"question": question, "rounds": 0}}, {{"configurable": {{"thread_id": thread}}}})
'''


def real_code(folder, lines):
    installed = Path(sysconfig.get_path("purelib"))
    for file in (file for name in LIBRARIES for file in sorted((installed / name).rglob("*.py"))):
        copy = folder / file.relative_to(installed)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)
        if (lines := lines - file.read_bytes().count(b"\n")) <= 0:
            return
    sys.exit("Too little code is installed. Install the test dependencies.")


def generated_agents(folder, lines):
    for number in range(-(-lines // AGENT.count("\n"))):
        caught = "ValueError" if number % 100 else "Exception"
        (folder / f"agents_{number}.py").write_text(AGENT.format(previous=number // 2, caught=caught))


def copied_project(project, folder, lines):
    """Whatever its size, and only the files that `check` reads."""
    from crashlab.frameworks.source import read_source

    for file in read_source(project).project.files:
        copy = folder / file.relative_to(project.resolve())
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)


def change_a_function(file, chance):
    """Put a line before the `return` that ends one. Returns whether the file has any."""
    nodes = ast.walk(ast.parse(file.read_bytes()))
    functions = [node for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    ends = [function.body[-1] for function in functions if isinstance(function.body[-1], ast.Return)]
    if ends:
        end, lines = chance.choice(ends), file.read_bytes().split(b"\n")
        lines.insert(end.lineno - 1, lines[end.lineno - 1][: end.col_offset] + b"edited = True")
        file.write_bytes(b"\n".join(lines))
    return bool(ends)


class Run(NamedTuple):
    seconds: float
    megabytes: float
    """The most that the process and its helpers held together."""


def run(*arguments, cache=""):
    environment = os.environ | {"CRASHLAB_CACHE": str(cache)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    started, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL, env=environment)
    with ThreadPoolExecutor(1) as pool:
        ended = pool.submit(lambda: (process.wait(), time.perf_counter()))
        while not wait([ended], timeout=0.1).done:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children())))
    status, end = ended.result()
    if status:
        sys.exit(f"{arguments} failed.")
    return Run(end - started, peak / 1e6)


def measure(corpus, lines, runs):
    fill = {"real": real_code, "generated": generated_agents}.get(corpus) or partial(
        copied_project, Path(corpus)
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder, cache = Path(scratch, "project"), Path(scratch, "cache")
        folder.mkdir()
        fill(folder, lines)
        (folder / "pyproject.toml").write_text("[tool.crashlab]\ninclude-tests = true")
        files = sorted(folder.rglob("*.py"))
        size = sum(file.read_bytes().count(b"\n") for file in files)
        check = partial(run, "-m", "crashlab", "check", folder, "--fail-on", "never", cache=cache)
        bare, cold, edited, changed = [], [], [], []
        for _ in range(runs):
            shutil.rmtree(cache, ignore_errors=True)
            bare.append(run("-c", BARE, folder).seconds)
            cold.append(check())
        unchanged = check().seconds
        for file in random.Random(1).sample(files, EDITS):
            file.write_bytes(file.read_bytes() + b"\nEDITED = True\n")
            edited.append(check().seconds)
        chance = random.Random(1)
        for file in chance.sample(files, len(files)):
            if len(changed) < EDITS and change_a_function(file, chance):
                changed.append(check().seconds)
    seconds = median(each.seconds for each in cold)
    print(f"{corpus}, {size:,} lines: ast.parse {median(bare):.2f} s, cold {seconds:.2f} s")
    print(f"  again, unchanged: {unchanged:.2f} s")
    for name, times in (("a line at the end", edited), ("a line in a function", changed)):
        print(f"  after {name}: {', '.join(f'{each:.2f}' for each in sorted(times))} s")
    return [
        verdict("cold, against ast.parse", seconds / median(bare), 2),
        verdict("peak memory in MB", max(each.megabytes for each in cold), 300),
        verdict("after a line at the end, against cold", median(edited) / seconds, 0.1),
        verdict("after a line in a function, against cold", median(changed) / seconds, 0.1),
    ]


def verdict(name, value, target):
    print(f"  {name}: {value:.3g} (at most {target:.3g}) {'ok' if value <= target else 'MISSED'}", flush=True)
    return value <= target


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("corpus", nargs="*", default=["real", "generated"])
    parser.add_argument("--lines", type=int, default=500_000)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    verdicts = [met for corpus in options.corpus for met in measure(corpus, options.lines, options.runs)]
    sys.exit(0 if all(verdicts) else 1)
