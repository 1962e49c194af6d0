"""Experiments and bisection: finding a cause by running a program again."""

from .proofs import ProofProgram
from .results import Results
from .study import Plan, study
from .trial import Trial, crashes_in, signature

__all__ = [
    "Plan",
    "ProofProgram",
    "Results",
    "Trial",
    "crashes_in",
    "signature",
    "study",
]
