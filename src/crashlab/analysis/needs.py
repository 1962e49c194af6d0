"""From what is unknown to the commands that would tell."""

import shlex
from collections.abc import Iterable

from crashlab.model import Case, Examination, Need, listed

_CHEAPEST_FIRST = ("traceback", "versions", "project", "releases", "recording", "capsule", "experiment")


class Needs:
    """Fits needs to one case, so that nobody is asked for what they have already given."""

    def __init__(self, case: Case, examination: Examination) -> None:
        self._case = case
        self._experimented = bool(examination.experiments)
        # Such a failure comes with its recording, and an experiment needs an error to look for.
        self._is_silent = case.crash is not None and case.crash.kind != "crash"
        origins = (hypothesis.origin for hypothesis in examination.hypotheses)
        self._turns_on_a_reply = any(origin and origin.kind in ("model", "service") for origin in origins)

    def fitted(self, needs: Iterable[Need]) -> list[Need]:
        """Each need once, with its command and its sentence, cheapest first."""
        needs = [] if self._is_silent else list(needs)
        fitted = [need for need in needs if need.text]
        kinds = {need.kind for need in needs if not need.text}
        if "traceback" in kinds:
            fitted.append(
                Need("traceback", "crashlab diagnose WHOLE_TRACEBACK", "Paste the whole traceback.")
            )
        if "versions" in kinds:
            fitted.append(_versions(tuple(dict.fromkeys(name for need in needs for name in need.packages))))
        if "releases" in kinds:
            command = "crashlab diagnose SOURCE --releases"
            text = f"Run `{command}` to read from the package index which release changed this."
            fitted.append(Need("releases", command, text))
        # One step at a time: the source may settle what a recording would, and a recording an experiment.
        if "project" in kinds and not self._case.has("source"):
            text = "Pass --project DIR, so that the source can decide."
            fitted.append(Need("project", "crashlab diagnose SOURCE --project DIR", text))
        elif kinds & {"project", "recording"} and not self._case.has("recording"):
            command = f"crashlab run {self._case.program}"
            fitted.append(Need("recording", command, f"Run `{command}` to record what leads up to it."))
        elif kinds & {"project", "recording", "experiment"}:
            fitted.append(self._experiment())
        if "capsule" in kinds:
            fitted.append(self._experiment() if self._has_capsule else self._capsule())
        if self._case.monitored_as is not None:
            fitted = [self._for_monitor(need) for need in fitted]
        return sorted(dict.fromkeys(fitted), key=lambda need: _CHEAPEST_FIRST.index(need.kind))

    def confirmation(self) -> list[Need]:
        """What would prove a likely cause, unless that has just been tried."""
        return [] if self._experimented or self._is_silent else [self._experiment()]

    def _for_monitor(self, need: Need) -> Need:
        """Nobody pastes into a monitor's group or passes it an option."""
        if need.kind == "project":
            command = self._case.source_option
            return Need("project", command, f"Run `{command}`, so that the source can decide.")
        if need.kind == "versions" and need.packages:
            text = f"Report through `crashlab.init(dsn)`, which sends the version of {listed(need.packages)}."
            return Need("versions", "crashlab.init(dsn)", text, need.packages)
        if need.kind == "releases":
            command = "crashlab serve --releases"
            return Need(
                "releases", command, f"Start `{command}`, so that it can tell which release changed this."
            )
        if need.kind == "traceback":
            command = "logging.exception(...)"
            return Need("traceback", command, f"Report it with its traceback, as `{command}` does.")
        return need

    @property
    def _has_capsule(self) -> bool:
        return bool(self._experimented or (self._case.crash and self._case.crash.capsule))

    def _capsule(self) -> Need:
        if self._case.monitored_as is not None:
            command = "crashlab.init(dsn, capture=True)"
            how = f"Start the app with `{command}`"
        else:
            command = f"crashlab run --capture crash.capsule {self._case.program}"
            how = f"Run `{command}` until it fails"
        then = "`crashlab prove` then tests the cause and your fix on that capsule, offline."
        return Need("capsule", command, f"The reply may not come again. {how}: {then}")

    def _experiment(self) -> Need:
        # To run the program again would ask the model again, and most likely get another answer.
        if self._turns_on_a_reply and not self._has_capsule:
            return self._capsule()
        capsule = self._case.crash and self._case.crash.capsule
        command = f"crashlab prove {shlex.quote(capsule.path) if capsule else self._case.program}"
        if self._experimented:
            command += " --fix FILE"
            return Need("experiment", command, f"Try a change of your own with `{command}`.")
        return Need("experiment", command, f"Run `{command}` to see which change makes it pass.")


def sentences(needs: Iterable[Need]) -> str:
    return " ".join(need.text for need in needs)


def _versions(packages: tuple[str, ...]) -> Need:
    command = "python -V" if packages == ("Python",) else "pip freeze"
    text = f"Give the version of {listed(packages)}: paste `{command}` too, or pass --project."
    return Need("versions", command, text, packages)
