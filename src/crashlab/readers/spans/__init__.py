"""Agents' runs in OpenTelemetry spans, by the GenAI and the OpenInference conventions."""

from .traces import Traces
from .verdicts import Verdict

__all__ = ["Traces", "Verdict"]
