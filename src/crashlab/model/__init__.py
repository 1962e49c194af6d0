"""Frozen types that every other layer shares."""

from .cleaning import cleaned
from .crash import CUT_OFF, Crash, Frame, GraphRun, Link, Raised
from .diagnosis import (
    CERTAINTIES,
    Boundary,
    Certainty,
    Crossing,
    Deduction,
    Diagnosis,
    Divergence,
    Experiment,
    Finding,
    Fix,
    Health,
    Listing,
    Outcome,
    Subject,
)
from .environment import Basis, Environment, Version
from .errors import InputError
from .fact import Evidence, EvidenceKind, Fact, FactType
from .location import Location, Origin, Owner, canonical_name, distribution_of, owner_of
from .pattern import compile_pattern
from .phrases import counted, listed, quoted
from .placeholders import fill
from .rule import DIMENSIONS, SEVERITIES, Condition, Dimension, Rule, Severity, Symptom
from .stack import Stack

__all__ = [
    "CERTAINTIES",
    "CUT_OFF",
    "DIMENSIONS",
    "SEVERITIES",
    "Basis",
    "Boundary",
    "Certainty",
    "Condition",
    "Crash",
    "Crossing",
    "Deduction",
    "Diagnosis",
    "Dimension",
    "Divergence",
    "Environment",
    "Evidence",
    "EvidenceKind",
    "Experiment",
    "Fact",
    "FactType",
    "Finding",
    "Fix",
    "Frame",
    "GraphRun",
    "Health",
    "InputError",
    "Link",
    "Listing",
    "Location",
    "Origin",
    "Outcome",
    "Owner",
    "Raised",
    "Rule",
    "Severity",
    "Stack",
    "Subject",
    "Symptom",
    "Version",
    "canonical_name",
    "cleaned",
    "compile_pattern",
    "counted",
    "distribution_of",
    "fill",
    "listed",
    "owner_of",
    "quoted",
]
