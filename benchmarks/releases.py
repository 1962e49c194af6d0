"""What `diagnose --releases` costs as a package's history grows, on a loopback index.

    python -m benchmarks.releases

Each release has 200 modules and drifts a little. The crash is from a quarter of the way in, and is mended
at three quarters. The peer is the same command without --releases. Exits with status 1 on a missed target.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tests.engines.releases.index import RangeIndex

COLD_SECONDS, WARM_SECONDS = 15, 1
FILLER = "".join(f"def step_{n}(state):\n    return {{**state, 'step': {n}}}\n\n\n" for n in range(100))
BUG = "def count(reply):\n    usage = reply.get('usage')\n    return usage.total\n"
RUN = "from .usage import count\n\n\ndef run():\n    return count({})\n"


def publish(index, count):
    others = {f"part_{n}.py": f"TOKEN = '{os.urandom(1000).hex()}'" for n in range(198)}
    for minor in range(count):
        usage = BUG if minor < 3 * count // 4 else BUG.replace("total", "total if usage else 0")
        files = {"__init__.py": "#\n" * (minor // 7) + RUN, "usage.py": "#\n" * (minor // 2) + FILLER + usage}
        index.publish("lib", f"1.{minor}", others | files)


def diagnose(index, folder, *options):
    """The report, the seconds, the CPU seconds and the downloads."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith(("UV_", "PIP_"))}
    variables |= {"UV_DEFAULT_INDEX": index.url, "CRASHLAB_CACHE": str(folder), "PIP_CONFIG_FILE": os.devnull}
    command = [sys.executable, "-m", "crashlab", "diagnose", "crash.txt", "--format=json", *options]
    index.asked.clear()
    started, used = time.perf_counter(), cpu()
    report = subprocess.run(command, cwd=folder, env=variables, capture_output=True, check=True).stdout
    return json.loads(report)["diagnoses"][0], time.perf_counter() - started, cpu() - used, index.downloads


def cpu():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure(count):
    with closing(RangeIndex()) as index, tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        publish(index, count)
        (folder / "crash.txt").write_text(index.crash(folder, "import lib\nlib.run()", lib=f"1.{count // 4}"))
        peer, cold, warm = (
            diagnose(index, folder, *options) for options in ([], ["--releases"], ["--releases"])
        )
    for name, (_, seconds, used, downloads) in (("cold", cold), ("warm", warm)):
        ratio = seconds / peer[1]
        print(f"{count} {name}: {seconds:.2f} s ({ratio:.1f}x), {used:.2f} s of CPU, {downloads} downloads")
    is_right = [each["first_fixed"] for each in cold[0]["boundaries"]] == [f"1.{3 * count // 4}"]
    return is_right and (count != 300 or (cold[1] < COLD_SECONDS and warm[1] < WARM_SECONDS))


if __name__ == "__main__":
    sys.exit(0 if min(map(measure, (30, 300, 1000))) else 1)
