"""Whether each app in tests/data/origins replays to its crash every time, and becomes a test of its fix.

    python benchmarks/replays.py PYTHON [--times N] [APP...]

PYTHON has the apps' requirements.txt installed. Each app is captured once, and its stand-in is then gone.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from crashlab.api import Replay

ORIGINS = Path(__file__).parent.parent / "tests" / "data" / "origins"
CRASHLAB = [sys.executable, "-m", "crashlab"]


def check(case, python, times, scratch):
    capsule, app = scratch / "crash.capsule", shutil.copytree(case / "app", scratch / "app")

    def run(*command):
        return subprocess.run(command, cwd=app, capture_output=True, text=True)

    capture = [*CRASHLAB, "run", "--python", python, "--capture", capsule, "main.py"]
    run(sys.executable, ORIGINS / "run_case.py", case, *capture)
    replays = [Replay(capsule, app, python).run() for _ in range(times)]
    same = sum(replayed.same_crash and replayed.status == 1 for replayed in replays)
    run(*CRASHLAB, "replay", capsule, "--python", python, "--write-test", "test_crash.py")
    before = run(sys.executable, "-m", "pytest", "test_crash.py")
    run("git", "apply", case / "fix.diff")
    after = run(sys.executable, "-m", "pytest", "test_crash.py")
    checks = {
        "reaches nothing": not any(replayed.stopped for replayed in replays),
        "holds no key": "dummy-key" not in capsule.read_text(),
        "test fails before": before.returncode == 1 and "the same crash" in before.stdout,
        "passes after": after.returncode == 0,
    }
    shown = "; ".join(f"{name}: {'yes' if met else 'NO'}" for name, met in checks.items())
    outran = " (at a request that was never recorded)" if "never recorded" in after.stdout else ""
    print(f"{case.name}: the same crash {same} of {times}; {shown}{outran}", flush=True)
    return same == times and all(checks.values())


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("python", type=os.path.abspath)
    parser.add_argument("apps", nargs="*")
    parser.add_argument("--times", type=int, default=20)
    options = parser.parse_intermixed_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    met = []
    for name in options.apps or sorted(app.parent.name for app in ORIGINS.glob("*/app")):
        with tempfile.TemporaryDirectory() as scratch:
            met.append(check(ORIGINS.resolve() / name, options.python, options.times, Path(scratch)))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
