"""Testing rules against their proofs, on the releases that those pin."""

import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from crashlab.catalog import BUILT_IN, Catalog, load_catalog
from crashlab.lab import ProofProgram, Trial, crashes_in, signature
from crashlab.model import Crash, InputError, cleaned

from .checking import check_project
from .diagnosing import diagnose_crashes

# Some proofs are races.
_ATTEMPTS = 5


@dataclass(frozen=True)
class ProofResult:
    status: Literal["passed", "failed", "skipped"]
    reason: str = ""


class _Failed(Exception):
    """A proof does not show what it claims."""


def find_proofs(slugs: Sequence[str] = (), rules: Path | None = None) -> list[Path]:
    """The proof folders, RULES/SLUG/CASE, of these rules or of all."""
    folder = rules or BUILT_IN
    proofs = sorted(script.parent for script in folder.glob("*/*/repro.py"))
    if not proofs and rules is None:
        raise InputError(
            "This installation of crashlab holds no proofs: a wheel ships only each rule's rule.toml.",
            "Run this in a clone of the repository, or name a folder of rules with --rules.",
        )
    if not proofs:
        raise InputError(
            f"There are no proofs in {folder}.", "A proof is a folder SLUG/CASE that holds a repro.py."
        )
    if unproven := sorted(set(slugs) - {proof.parent.name for proof in proofs}):
        raise InputError(
            f"There is no proof for {', '.join(unproven)} in {folder}.",
            "Check the name with `crashlab rules list`. A proof is a folder SLUG/CASE that holds a repro.py.",
        )
    return [proof for proof in proofs if not slugs or proof.parent.name in slugs]


def sample_proofs(proofs: Sequence[Path], size: int, seed: int) -> list[Path]:
    """Some of the proofs. Consecutive seeds take consecutive slices, so that each proof gets its turn."""
    return sorted({proofs[(seed * size + offset) % len(proofs)] for offset in range(min(size, len(proofs)))})


def proof_catalog(rules: Path | None) -> Catalog:
    """The rules under test beside the built-in ones, which they must hold their own against."""
    return load_catalog(BUILT_IN, *filter(None, [rules]))


def run_proof(folder: Path, catalog: Catalog, *, capture: bool = False) -> ProofResult:
    """Run repro.py and fixed.py. With `capture`, write crash.txt instead of comparing with it."""
    try:
        label = _label(folder)
        needs = label.get("needs")
        if needs and not os.environ.get("DATABASE_URL"):
            return ProofResult("skipped", f"DATABASE_URL is not set, and it needs {needs}")
        variables = {"DATABASE_URL": os.environ["DATABASE_URL"]} if needs else {}
        repro = ProofProgram(folder / "repro.py", variables)
        trial = _reproduce(repro, None if capture else _captured(folder))
        if capture:
            (folder / "crash.txt").write_text(trial.stderr, encoding="utf-8", newline="\n")
        # Some faults, such as a vulnerable release, are known to `check` alone: no crash shows them.
        if label.get("decidable_from") == "check":
            _expect_checked(folder.parent.name, repro, catalog)
        elif not capture or (folder.parent / "rule.toml").exists():
            _expect_finding(folder.parent.name, repro, trial, catalog)
        fixed = ProofProgram(folder / "fixed.py", variables).run()
        if fixed.outcome(None, survivable=trial.status == 0) != "passes":
            raise _Failed(f"fixed.py {_ending(fixed)}")
    except (_Failed, InputError, OSError) as error:
        return ProofResult("failed", cleaned(str(error)))
    return ProofResult("passed", "wrote crash.txt" if capture else "")


def _label(folder: Path) -> dict[str, object]:
    file = folder / "case.json"
    try:
        return dict(json.loads(file.read_bytes())) if file.exists() else {}
    except (ValueError, TypeError) as error:
        raise _Failed(f"case.json is not a JSON object: {error}") from error


def _captured(folder: Path) -> Crash:
    file = folder / "crash.txt"
    crashes = crashes_in(file.read_text(encoding="utf-8-sig", errors="replace")) if file.exists() else []
    if not crashes:
        raise _Failed("crash.txt is missing or holds no crash; write it with --capture")
    return crashes[-1]


def _reproduce(repro: ProofProgram, expected: Crash | None) -> Trial:
    for _ in range(_ATTEMPTS):
        trial = repro.run()
        if trial.outcome(signature(expected), survivable=True) == "same-crash" if expected else trial.crashes:
            return trial
        if trial.status is None:
            break
    wanted = f", but crash.txt has {expected.exception.headline}" if expected else ""
    raise _Failed(f"repro.py {_ending(trial)}{wanted}")


def _expect_finding(slug: str, repro: ProofProgram, trial: Trial, catalog: Catalog) -> None:
    if catalog.get(slug) is None:
        raise _Failed(f"the catalog has no rule {slug}; write its rule.toml")
    found = _rules_found(trial.crashes, repro, catalog)
    if slug not in found:  # Some causes show only in a recording.
        found += _rules_found([repro.record(trial.crashes[-1])], repro, catalog)
    if slug not in found:
        others = ", ".join(dict.fromkeys(found)) or "none"
        raise _Failed(f"the rule is not among the findings for repro.py, which are: {others}")


def _expect_checked(slug: str, repro: ProofProgram, catalog: Catalog) -> None:
    with _alone(repro) as project:
        found = [finding.rule for finding in check_project(project / "main.py", catalog=catalog).findings]
    if slug not in found:
        raise _Failed("`crashlab check` does not find the rule in repro.py")


@contextmanager
def _alone(repro: ProofProgram) -> Iterator[Path]:
    """A project that holds only the program: the source of fixed.py would be evidence too."""
    with tempfile.TemporaryDirectory() as project:
        Path(project, "main.py").write_bytes(repro.source)
        yield Path(project)


def _rules_found(crashes: Sequence[Crash], repro: ProofProgram, catalog: Catalog) -> list[str]:
    with _alone(repro) as project:
        diagnoses = diagnose_crashes(crashes, project=project, catalog=catalog)
    return [finding.rule for diagnosis in diagnoses for finding in diagnosis.findings if finding.rule]


def _ending(trial: Trial) -> str:
    if trial.status is None:
        return "did not finish in time"
    return f"ends in {trial.crashes[-1].exception.headline}" if trial.crashes else "passes"
