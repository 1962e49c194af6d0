"""What extractors learn from evidence."""

from typing import Literal

from msgspec import Struct

from .location import Location

EvidenceKind = Literal["traceback", "version", "source", "recording", "experiment", "store"]


class Evidence(Struct, frozen=True):
    """One sentence on why we believe a finding."""

    kind: EvidenceKind
    text: str
    location: Location | None = None


class Fact(Struct, frozen=True):
    """One named observation, such as `source.interrupt-swallowed` in one node.

    A name can hold several times, once for each place. A fact with `holds=False` says that the extractor
    looked everywhere, so there are no instances beside those listed. Without it, what is not listed is
    unknown. `details` fill the placeholders in a rule's text, and rules can match on them.
    """

    name: str
    holds: bool
    evidence: Evidence
    details: dict[str, str] = {}
