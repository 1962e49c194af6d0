"""Running the programs that prove a rule of the catalog."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from crashlab.model import Crash
from crashlab.packages.script_environment import script_installation

from .program import Program
from .runner import Runner
from .trial import Trial

_LIMIT_SECONDS = 300
_HOME = "/srv/app"


class ProofProgram:
    """A proof's files, run in /srv/app on the releases that the header of main.py pins."""

    def __init__(self, script: Path, files: Mapping[str, str], variables: Mapping[str, str]) -> None:
        """Without a header, the releases are those of the project around `script`."""
        self._installation = script_installation(script, files["main.py"])
        copied = {f"app/{name}": text.encode() for name, text in files.items()}
        self._program = Program("app/main.py", copied, {"app": _HOME})
        # Live, since a proof may need the PostgreSQL server that --env names.
        self._runner = Runner(_LIMIT_SECONDS, variables=variables, live=True)

    def run(self) -> Trial:
        """One run. Its `stderr` names no folder of this machine, and its crashes know their releases."""
        installation = self._installation
        trial = self._runner.run(installation, self._program)
        neutral = trial.stderr.replace(str(installation.folder), f"{_HOME}/.venv")
        return replace(
            trial,
            stderr=neutral.replace(f"{installation.base.prefix}/lib/", "/usr/local/lib/"),
            crashes=tuple(
                structs.replace(crash, environment=installation.environment) for crash in trial.crashes
            ),
        )

    def record(self, crash: Crash) -> Crash:
        """The crash with the facts of one more run, under the flight recorder."""
        return self._runner.record(self._installation, self._program, crash)
