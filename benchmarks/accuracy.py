"""How often the true cause comes first, for each level of evidence.

python benchmarks/accuracy.py             the catalog's captured crashes
python benchmarks/accuracy.py --run       also runs each program under the recorder (slow; needs uv)
python benchmarks/accuracy.py --new DIR   crashes that have no rule yet: prints each verdict, to be judged
"""

import argparse
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

import msgspec

sys.path.insert(0, str(Path(__file__).parent.parent))

from crashlab.model import Finding
from tests.catalog.proofs import LEVELS, confidently_wrong, findings, is_cause, is_true, label
from tests.support import cases, crashlab, proof

COLUMNS = ("right", "of those, sure", "general cause", "abstained", "confidently wrong")


def grades(folder, found):
    if confidently_wrong(folder, found):
        return ["confidently wrong"]
    if found and is_cause(folder, found[0]):
        return ["right"] + ["of those, sure"] * (found[0].certainty != "possible")
    general = found and is_true(folder, found[0])
    return ["general cause" if general else "abstained"]


def recorded(folder, scratch):
    project = scratch / "recording" / folder.name
    proof(folder.name).write(project)
    crashlab("run", "-o", "report.json", "main.py", cwd=project, input="")
    report = project / "report.json"
    diagnoses = json.loads(report.read_text(encoding="utf-8"))["diagnoses"] if report.exists() else []
    return msgspec.convert(diagnoses[0]["findings"], list[Finding]) if diagnoses else []


def score_known(scratch, run):
    # A proof that only `check` can see, such as a vulnerability, has no crash to diagnose.
    folders = [folder for folder in cases() if label(folder)["decidable_from"] != "check"]
    print(f"{len(folders)} captured crashes\n\n{'':20}", *(f"{column:>18}" for column in COLUMNS))
    for level in (*LEVELS, *["recording"] * run):
        tally = Counter()
        for folder in folders:
            found = recorded(folder, scratch) if level == "recording" else findings(folder, level, scratch)
            tally.update(graded := grades(folder, found))
            if "confidently wrong" in graded:
                print(f"{folder.name}: {confidently_wrong(folder, found)}", file=sys.stderr)
        print(f"{level:20}", *(f"{tally[column]:>18}" for column in COLUMNS), flush=True)


def list_new(root, scratch):
    for folder in sorted(path.parent for path in root.glob("*/case.json")):
        print(f"{folder.name}\n  true: {label(folder)['cause']}")
        for level in LEVELS:
            first = findings(folder, level, scratch)[0]
            print(f"  {level}: ({first.certainty}) {first.title}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--run", action="store_true")
    parser.add_argument("--new", type=Path, metavar="DIR")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        if arguments.new:
            list_new(arguments.new, Path(temporary))
        else:
            score_known(Path(temporary), arguments.run)
