"""Facts -> findings -> health score. Nothing here does I/O."""

from .checking import check_findings, checked_facts
from .diagnosing import diagnose_crash
from .health import assess
from .rule_text import finding_for

__all__ = ["assess", "check_findings", "checked_facts", "diagnose_crash", "finding_for"]
