"""The judge, and the health score. Nothing here does I/O."""

from .health import Scored, assess
from .judging import judge, judge_faults, unjudged

__all__ = ["Scored", "assess", "judge", "judge_faults", "unjudged"]
