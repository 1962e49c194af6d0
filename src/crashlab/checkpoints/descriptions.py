"""How findings and plans describe rows and tears. Stored values are private, so only their ids are shown."""

from crashlab.model import counted, listed

from .conversation import fields_of
from .decoding import Decoder, Stored
from .history import Place
from .packing import UNDECODABLE, spelled
from .tear_readings import TornList
from .tears import Tear


def row_name(place: Place) -> str:
    if place.table == "blobs":
        return f"the blob of {place.channel} at version {place.version}"
    if place.table == "writes":
        return f"write {place.idx} of task {place.task_id} at checkpoint {place.checkpoint_id}"
    return f"checkpoint {place.checkpoint_id}"


def damage(tear: Tear) -> str:
    """What the bytes show, to follow the name of their row."""
    if tear.verdict == "unreadable":
        return f"the value cannot be read, since {tear.flaw}"
    if tear.verdict == "ambiguous":
        suspects = listed([spelled(torn.path) for torn in tear.lists])
        return f"a list changed while it was packed, and several readings fit the bytes (in {suspects})"
    return "; ".join(
        f"{spelled(torn.path)} promises {counted(torn.promised, 'item')} and holds {torn.present:,}"
        for torn in tear.lists
    )


def mending(tear: Tear) -> str:
    return "; ".join(map(_mending, tear.lists))


def _mending(torn: TornList) -> str:
    name = spelled(torn.path)
    if torn.present > torn.promised:
        surplus = counted(torn.present - torn.promised, "surplus item")
        return f"drop the {surplus} of {name}, leaving the {torn.promised:,} that were meant"
    recovered = counted(torn.restored - torn.present, "missing item")
    recovery = f"recover {recovered} of {name} from the neighbouring checkpoint and its writes"
    if torn.restored == torn.promised:
        return recovery
    kept = f"keep the {torn.restored:,} left" + (
        f", the last being {last}" if (last := _named(torn.last_item)) else ""
    )
    lost = torn.promised - torn.restored
    loss = f"{lost:,} of the {torn.promised:,} items of {name} {'is' if lost == 1 else 'are'} lost; {kept}"
    return f"{recovery}; {loss}" if torn.restored > torn.present else loss


def _named(item: bytes | None) -> str:
    try:
        value = Decoder().value(item) if item else None
    except UNDECODABLE:
        return ""
    name = value.name if isinstance(value, Stored) else "item"
    return f"{name} {id}" if isinstance(id := fields_of(value).get("id"), str | int) else ""
