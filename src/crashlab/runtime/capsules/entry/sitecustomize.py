"""Starts capture or playback in a Python that need not have crashlab. Any Python 3 must parse this."""

import os
import sys
from importlib import import_module

_here = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [folder for folder in sys.path if folder != _here]

if sys.version_info >= (3, 10) and "CRASHLAB_CAPSULE_FOLDER" in os.environ:
    sys.path.insert(0, os.path.join(os.path.dirname(os.path.dirname(_here)), "entry"))
    _orders = import_module("crashlab.runtime.capsule_orders")
    sys.path.append(sys.path.pop(0))
    _orders.follow()

# This file hides any other of its name, which must run all the same.
_this = sys.modules.pop(__name__)
try:
    import_module(__name__)
except ImportError as error:
    if error.name != __name__:
        raise
finally:
    sys.modules.setdefault(__name__, _this)
