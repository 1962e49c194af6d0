"""Experiments and bisection: finding a cause by running a program again."""

from .proofs import ProofProgram
from .results import Results
from .sameness import crashes_in, signature
from .study import Plan, study
from .trial import Trial

__all__ = [
    "Plan",
    "ProofProgram",
    "Results",
    "Trial",
    "crashes_in",
    "signature",
    "study",
]
