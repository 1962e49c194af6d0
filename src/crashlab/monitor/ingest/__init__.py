"""Taking events in: three protocols, one way into the database."""

from .intake import Intake
from .limits import read_body
from .writer import SWEEP_SECONDS, Writer

__all__ = ["SWEEP_SECONDS", "Intake", "Writer", "read_body"]
