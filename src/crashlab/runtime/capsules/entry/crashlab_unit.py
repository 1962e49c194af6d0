"""The program of a capsule that holds one request or one graph run."""

import sys

from crashlab.runtime.capsules.rerunning import rerun

sys.exit(rerun())
