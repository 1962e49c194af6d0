"""Prove the cause of the crash of a script, a module or a capsule, and its fixes, by experiment."""

import dataclasses
from collections.abc import Callable

from crashlab import lab
from crashlab.analysis import judge_faults
from crashlab.catalog import Catalog
from crashlab.engines import Means, ReleaseAccess, examine
from crashlab.model import Boundary, Case, Crash, Diagnosis, Environment, cleaned, counted
from crashlab.runtime.redaction import remember

from .diagnosing import diagnose_after_run


def prove(plan: lab.Plan, catalog: Catalog, say: Callable[[str], None] = lambda _: None) -> Diagnosis:
    """Run the program many times, and diagnose its crash in their light. `say` gets the progress."""
    remember(plan.variables)

    def expected(crash: Crash, environment: Environment) -> list[Boundary]:
        means = Means(releases=ReleaseAccess(settings_from=plan.project or plan.script))
        found = examine(Case(crash=crash, environment=environment), means)
        return [boundary for hypothesis in found.hypotheses for boundary in hypothesis.boundaries]

    plan = dataclasses.replace(plan, record=bool(catalog.rules), expected=expected)
    return weigh(lab.study(plan, say), catalog)


def weigh(results: lab.Results, catalog: Catalog) -> Diagnosis:
    """The diagnosis that the results of a study and the rules give together."""
    if results.crash is None:
        return cleaned(judge_faults(_without_crash(results), examine(Case(), Means(study=results))))
    return cleaned(diagnose_after_run([results.crash], results.project, catalog=catalog, study=results)[0])


def _without_crash(results: lab.Results) -> str:
    name, runs = (
        results.name,
        sum(row.trials for row in results.experiments if row.outcome == "passes"),
    )
    if results.hang is not None:
        return f"{name} did not finish, and was stopped"
    return f"{name} did not crash in {counted(runs, 'run')}" if runs else f"{name} has not been run"
