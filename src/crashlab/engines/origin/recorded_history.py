"""What the environment and the steps of a recorded run say of a birthplace that is no reply."""

from collections.abc import Iterator

from msgspec.structs import replace

from crashlab.model import Case, Evidence, Fact, Hypothesis, OriginStep

from .birthplace import Birthplace

_NEVER_RAN = "recording.node-never-ran"


def did_not_happen(birth: Birthplace, case: Case) -> bool:
    if birth.how == "unset":
        return _state_of(birth.subject, case) == "set"
    graph = case.crash.graph if case.crash else None
    if birth.how == "skipped" and graph and any(birth.subject in step for step in graph.path[:-1]):
        return True
    idle = [fact for fact in case.facts if fact.name == _NEVER_RAN]
    return any(_holds(node, step) for node in idle for step in birth.path) and not any(
        _holds(node, birth.path[-1]) for node in idle
    )


def confirmed(told: Hypothesis, birth: Birthplace, case: Case) -> Hypothesis:
    """What the source holds to be the only way is shown, once the recording has seen it happen."""
    seen = tuple(_sightings(birth, case))
    if not seen:
        return told
    standing = "shown" if told.standing == "met" else told.standing
    return replace(told, evidence=(*told.evidence, *seen), standing=standing, support=told.support + 5)


def is_in(file: str, step: OriginStep) -> bool:
    """Whether a step is in a file of the machine that recorded the run."""
    return f"/{file}".replace("\\", "/").endswith(f"/{step.file}")


def _sightings(birth: Birthplace, case: Case) -> Iterator[Evidence]:
    if birth.how == "unset" and _state_of(birth.subject, case) == "unset":
        yield Evidence("recording", f"The variable {birth.subject} was not set in the process")
    wanted = {
        "skipped": (_NEVER_RAN, "node"),
        "misspelt": ("recording.write-dropped", "key"),
        "undeclared": ("recording.write-dropped", "key"),
    }
    name, detail = wanted.get(birth.how, ("", ""))
    for fact in case.facts:
        if fact.name == name and fact.details.get(detail) == birth.subject:
            yield fact.evidence


def _state_of(variable: str, case: Case) -> str | None:
    return case.crash.shapes.variables.get(variable) if case.crash and case.crash.shapes else None


def _holds(node: Fact, step: OriginStep) -> bool:
    """Whether a step is in the body of a node's function. Its first line runs when it is defined."""
    place = node.evidence.location
    if place is None or not is_in(place.file, step):
        return False
    return (place.line or 0) < step.line <= int(node.details["last_line"])
