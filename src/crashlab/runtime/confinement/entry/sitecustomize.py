"""The way into a confined run, which needs no crashlab on the path.

As a script, `sitecustomize.py kernel|hooks LEDGER COMMAND...` starts the run. If that takes the hooks, this
folder leads PYTHONPATH, so that each Python of the run imports this file as it starts.
"""

import os
import sys

_here = os.path.dirname(os.path.abspath(__file__))
_package = sys.modules["crashlab_confinement"] = type(sys)("crashlab_confinement")
_package.__path__ = [os.path.dirname(_here)]


def _load(name: str):  # type: ignore[no-untyped-def]  # Importing typing would slow every start.
    return __import__(f"{_package.__name__}.{name}", fromlist=["run"])


if __name__ == "__main__":
    _means, _ledger, *_command = sys.argv[1:]
    if _means == "kernel" and sys.platform == "linux":
        _load("kernel.warden").run(_ledger, _command)  # It returns only if this kernel cannot do it.
    _load("hooks").run(_ledger, _command)
else:
    _load("hooks").install()
    # This file hides any other of its name, which must run all the same.
    sys.path[:] = [folder for folder in sys.path if folder != _here]
    _this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ModuleNotFoundError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, _this)
