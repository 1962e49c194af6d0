"""Reading, verifying and repairing LangGraph's stores, from their raw bytes and without LangGraph."""

from .opening import open_store
from .plan import Consent, ThreadPlan
from .repair import apply_plans, undo_repair
from .store import Store
from .surveying import Progress, Survey, survey

__all__ = [
    "Consent",
    "Progress",
    "Store",
    "Survey",
    "ThreadPlan",
    "apply_plans",
    "open_store",
    "survey",
    "undo_repair",
]
