"""Taking events in: three protocols, one way into the database."""

from .intake import Intake
from .limits import read_body
from .writer import Writer

__all__ = ["Intake", "Writer", "read_body"]
