"""How well and how fast `crashlab prove` does on the catalog's proofs, with an empty catalog.

    python benchmarks/prove.py                 # the Python 3.10 case, a random failure and a hang
    python benchmarks/prove.py --boundaries    # also every case with a first_bad or a first_fixed
    python benchmarks/prove.py --boundaries httpx-028-removed-proxies-argument

The boundaries take a few minutes a case on two cores, and download a few hundred releases the first time.
A case that needs PostgreSQL takes it from DATABASE_URL. Exits with status 1 if a target is missed.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from crashlab.catalog.proofs import BUILT_IN_PROOFS, proofs_in
from crashlab.packages.script_environment import script_python

RANDOM_STUDIES = 10


def prove(script, *options):
    command = [sys.executable, "-m", "crashlab", "prove", script, "--no-catalog", "--format=json", *options]
    started = time.perf_counter()
    report = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, check=True).stdout
    return json.loads(report)["diagnoses"][0], time.perf_counter() - started


def runs(diagnosis, package=None):
    return sum(row["trials"] for row in diagnosis["experiments"] if package in (None, row["name"]))


def lost_config():
    """The peer is the script itself, run as often as the study ran it, one run after another."""
    [case] = BUILT_IN_PROOFS.glob("*/hitl-async-python-310")
    arguments = (case / "repro.py", "--fix", case / "popular-fix.py")
    prove(*arguments)
    diagnosis, seconds = prove(*arguments)
    python, started = script_python(case / "repro.py"), time.perf_counter()
    for _ in range(5):
        subprocess.run([python, case / "repro.py"], capture_output=True)
    serial = (time.perf_counter() - started) / 5 * runs(diagnosis)
    print(f"Python 3.10 case, warm: {seconds:.0f} s (target 60) for {runs(diagnosis)} counted runs")
    print(f"  {seconds / serial:.2f}x the time of as many bare runs in a row")
    return seconds < 60 and "ASYNCIO_ACCEPTS_CONTEXT" in diagnosis["divergence"]["text"]


def chance_and_hang():
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "main.py")
        script.write_text("import random\nassert random.random() > 1 / 3\n")
        findings = [finding for _ in range(RANDOM_STUDIES) for finding in prove(script)[0]["findings"]]
        proven = sum(finding["certainty"] == "proven" for finding in findings)
        print(f"Fails one time in three: {proven} proven causes in {RANDOM_STUDIES} studies (target 0)")
        script.write_text("import threading\nthreading.Event().wait()\n")
        diagnosis, seconds = prove(script, "--timeout=3")
    print(f"Hangs, with --timeout 3: {diagnosis['title']}, after {seconds:.1f} s")
    return proven == 0 and "stopped" in diagnosis["title"]


def boundaries(names):
    exact = []
    for proof in proofs_in(BUILT_IN_PROOFS):
        case = proof.label
        expected = {(end, case[end]) for end in ("first_bad", "first_fixed") if case.get(end)}
        if not expected or (names and proof.name not in names):
            continue
        if case.get("needs") and "DATABASE_URL" not in os.environ:
            print(f"skipped {proof.name}: DATABASE_URL is not set")
            continue
        # This measures what is found and in how many runs, so a busy machine must not cut it short.
        options = ["--budget=3600", "--timeout=600", *["--env=DATABASE_URL"] * bool(case.get("needs"))]
        with tempfile.TemporaryDirectory() as project:
            diagnosis, seconds = prove(proof.write(Path(project)), *options)
        found = {
            (end, f"{boundary['package']}=={boundary[end]}")
            for boundary in diagnosis["boundaries"]
            for end in ("first_bad", "first_fixed")
            if boundary[end]
        }
        exact.append((bool(expected & found), expected <= found))
        print(f"{proof.name}: {runs(diagnosis)} runs, {seconds:.0f} s", flush=True)
        for end, release in sorted(expected | found):
            mark = (
                "found"
                if (end, release) in expected & found
                else "MISSED"
                if (end, release) in expected
                else "also"
            )
            package = release.partition("==")[0]
            tried = sum(row["name"] == package for row in diagnosis["experiments"])
            print(
                f"  {mark:<7}{end} {release}: {tried} releases tried in {runs(diagnosis, package)} runs",
                flush=True,
            )
    some, every = (sum(column) for column in zip(*exact, strict=True))
    print(f"A listed boundary, exactly: {some} of {len(exact)} cases (target 90%); all listed ones: {every}")
    return some >= math.ceil(0.9 * len(exact))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--boundaries", nargs="*", metavar="CASE", help="measure these cases only, or all")
    chosen = parser.parse_args().boundaries
    met = [] if chosen else [lost_config(), chance_and_hang()]
    if chosen is not None:
        met.append(boundaries(chosen))
    sys.exit(not all(met))
