"""How well and how fast `crashlab prove` does on the catalog's proofs, with an empty catalog.

    python benchmarks/prove.py tutorial chance     # the Python 3.10 case; a random failure and a hang
    python -m tests.with_postgres python benchmarks/prove.py boundaries
    python benchmarks/prove.py boundaries --case httpx-028-removed-proxies-argument

The peer of a study is the script itself, run bare. The boundaries take about a minute of CPU a case, and more
the first time, which downloads and compiles the releases. A case that needs PostgreSQL takes it from
DATABASE_URL. Exits with status 1 if a target is missed.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from crashlab.api import Plan
from crashlab.catalog.proofs import BUILT_IN_PROOFS, proofs_in
from crashlab.packages.script_environment import script_python

RANDOM_STUDIES = 10
BOUNDARY_CASES = (
    "agents-streamed-trace-finished-by-consumer",
    "args-schema-drops-injected-runtime",
    "cached-async-client-outlives-event-loop",
    "forced-tool-choice-never-reset",
    "httpx-028-removed-proxies-argument",
    "langchain-1x-beside-core-0-3",
    "legacy-agent-api-removed-in-1x",
    "logfire-api-shim-imports-otel-sdk",
    "openai-debug-logging-with-older-pydantic",
    "openai-delta-event-gained-required-field",
    "postgres-saver-plain-json-metadata",
    "prebuilt-newer-than-langgraph",
    "pydantic-2-11-with-old-core",
    "structured-output-default-became-json-schema",
    "toolnode-default-stopped-catching-errors",
)


class Timed(NamedTuple):
    result: subprocess.CompletedProcess
    seconds: float
    cpu_seconds: float


class Study(NamedTuple):
    diagnosis: dict
    runs: int
    """All of them. The report's table leaves out those that are evidence of nothing."""
    seconds: float
    cpu_seconds: float

    def __str__(self):
        return f"{self.runs} runs, {self.seconds:.1f} s, {self.cpu_seconds:.0f} s of CPU"


def timed(*command):
    before = os.times()
    result = subprocess.run(command, capture_output=True, text=True)
    after = os.times()
    return Timed(result, after.elapsed - before.elapsed, sum(after[2:4]) - sum(before[2:4]))


def prove(script, *options):
    run = timed(sys.executable, "-m", "crashlab", "prove", script, "--no-catalog", "--format=json", *options)
    if run.result.returncode:
        sys.exit(run.result.stderr)
    runs = int(re.findall(r"(\d+) runs? in all", run.result.stderr)[-1])
    return Study(json.loads(run.result.stdout)["diagnoses"][0], runs, run.seconds, run.cpu_seconds)


def tutorial():
    [case] = BUILT_IN_PROOFS.glob("*/hitl-async-python-310")
    arguments = (case / "repro.py", "--fix", case / "popular-fix.py")
    prove(*arguments)
    python, studies, bare = script_python(case / "repro.py"), [], []
    for _ in range(3):
        studies.append(prove(*arguments))
        bare += [timed(python, case / "repro.py").seconds for _ in range(2)]
    study, one = sorted(studies, key=lambda study: study.seconds)[1], statistics.median(bare)
    print(f"Python 3.10 case, warm: {study} (target 15 s)")
    print(f"  as long as {study.seconds / one:.1f} bare runs in a row, of {one:.2f} s each")
    return study.seconds <= 15 and "ASYNCIO_ACCEPTS_CONTEXT" in study.diagnosis["divergence"]["text"]


def chance():
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "main.py")
        script.write_text("import random\nassert random.random() > 1 / 3\n")
        findings = [finding for _ in range(RANDOM_STUDIES) for finding in prove(script).diagnosis["findings"]]
        proven = sum(finding["certainty"] == "proven" for finding in findings)
        print(f"Fails one time in three: {proven} proven causes in {RANDOM_STUDIES} studies (target 0)")
        script.write_text("import threading\nthreading.Event().wait()\n")
        diagnosis, _, seconds, _ = prove(script, "--timeout=3")
    print(f"Hangs, with --timeout 3: {diagnosis['title']}, after {seconds:.1f} s")
    return proven == 0 and "stopped" in diagnosis["title"]


def boundaries(names):
    proofs = {proof.name: proof for proof in proofs_in(BUILT_IN_PROOFS)}
    studies, exact = [], 0
    for proof in (proofs[name] for name in names):
        case = proof.label
        # This measures what is found and in how many runs, so a busy machine must not cut it short.
        options = ["--budget=3600", "--timeout=600"]
        if case.get("needs"):
            if "DATABASE_URL" not in os.environ:
                print(f"skipped {proof.name}: DATABASE_URL is not set")
                continue
            options += ["--env=DATABASE_URL", "--live"]
        with tempfile.TemporaryDirectory() as project:
            script = proof.write(Path(project))
            study = prove(script, *options)
            bare = timed(script_python(script), script).cpu_seconds
        studies.append(study)
        print(f"{proof.name}: {study}, which is that of {study.cpu_seconds / bare:.0f} bare runs")
        expected = {(end, case[end]) for end in ("first_bad", "first_fixed") if case.get(end)}
        found = {
            (end, f"{boundary['package']}=={boundary[end]}")
            for boundary in study.diagnosis["boundaries"]
            for end in ("first_bad", "first_fixed")
            if boundary[end]
        }
        exact += expected <= found
        for mark, ends in (
            ("found", expected & found),
            ("MISSED", expected - found),
            ("also", found - expected),
        ):
            for end, release in sorted(ends):
                print(f"  {mark:<7}{end} {release}", flush=True)
    runs = [study.runs for study in studies]
    median, longest = statistics.median(runs), max(study.seconds for study in studies)
    print(f"Every listed boundary, exactly: {exact} of {len(studies)} cases (target: all)")
    print(f"Runs: {min(runs)} to {max(runs)}, median {median:g} (target 30)")
    print(f"Longest study: {longest:.0f} s (target: the default budget, {Plan.budget} s)")
    return exact == len(studies) and median <= 30 and longest <= Plan.budget


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="+", choices=("tutorial", "chance", "boundaries"))
    parser.add_argument("--case", action="append", help="a proof with a first_bad or a first_fixed")
    given = parser.parse_args()
    parts = {
        "tutorial": tutorial,
        "chance": chance,
        "boundaries": lambda: boundaries(given.case or BOUNDARY_CASES),
    }
    met = [parts[name]() for name in given.parts]
    sys.exit(not all(met))
