"""The script that `launch_command` starts. Any Python 3 must be able to parse it."""

import os
import sys
from importlib import import_module

_here = os.path.dirname(os.path.abspath(__file__))
_launched = __name__ == "__main__"

if sys.version_info < (3, 10):  # noqa: UP036
    sys.stderr.write("crashlab: the recorder and the guards need Python 3.10; running without them.\n")
    sys.stderr.flush()
    os.execv(sys.executable, [sys.executable, *sys.argv[4:]])

# First, so that this release wins over one in the app's environment. Then last, for the app's own children.
sys.path[:] = [_here, *(folder for folder in sys.path if os.path.realpath(folder) != os.path.realpath(_here))]
_launch = import_module("crashlab.runtime.launch")
sys.path.append(sys.path.pop(0))

_launch.start(sys.argv[1:4] if _launched else globals()["worker_settings"])
if _launched:
    _launch.run(sys.argv[4:])
