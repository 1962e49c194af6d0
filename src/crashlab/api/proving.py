"""Prove the cause of a script's crash, and its fixes, by experiment."""

import dataclasses
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from crashlab import analysis, lab
from crashlab.catalog import Catalog
from crashlab.model import Crash, Diagnosis, Environment, InputError, Rule, cleaned

from .diagnosing import diagnose_crashes


def prove(plan: lab.Plan, catalog: Catalog, say: Callable[[str], None] = lambda _: None) -> Diagnosis:
    """Run the script many times, and diagnose its crash in the light of the runs. `say` gets the progress."""
    return weigh(lab.study(dataclasses.replace(plan, record=bool(catalog.rules)), say), catalog)


def weigh(results: lab.Results, catalog: Catalog) -> Diagnosis:
    """The diagnosis that the results of a study and the rules give together."""
    crash = results.crash
    if crash is None:
        diagnosis = lab.without_crash(results)
    else:

        def fits(rule: Rule, environment: Environment) -> bool:
            alone = analysis.diagnose_crash(replace(crash, environment=environment), [rule])
            return alone.findings[0].rule == rule.slug

        suspected = _suspicions(crash, results.project, catalog)
        diagnosis = lab.conclude(suspected, results, catalog.rules, fits)
    return cleaned(replace(diagnosis, health=analysis.assess(diagnosis.findings, competing=True)))


def _suspicions(crash: Crash, project: Path, catalog: Catalog) -> Diagnosis:
    try:
        return diagnose_crashes([crash], project=project, catalog=catalog)[0]
    except InputError as error:
        # Minutes of experiments must not be lost to a broken file that the script does not even use.
        [diagnosis] = diagnose_crashes([crash], catalog=catalog)
        return replace(diagnosis, not_checked=(f"The project: {error.reason}", *diagnosis.not_checked))
