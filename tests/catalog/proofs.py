"""Scoring the catalog on captured crashes. benchmarks/accuracy.py reports what these tests assert."""

import json
import shutil
from functools import cache

from crashlab.api.diagnosing import diagnose_crashes
from crashlab.catalog import BUILT_IN, load_catalog
from crashlab.packages.environment import read_environment
from crashlab.readers import read_text

LEVELS = ("traceback", "traceback+versions", "traceback+source")


@cache
def catalog():
    return load_catalog(BUILT_IN)


def label(folder):
    return json.loads((folder / "case.json").read_text(encoding="utf-8"))


def findings(folder, level, scratch):
    """Diagnose a captured crash with this much evidence."""
    project = None
    if level != "traceback":
        project = scratch / level / folder.name
        project.mkdir(parents=True)
    if level == "traceback+versions":
        pins = read_environment(folder / "repro.py").packages
        (project / "requirements.txt").write_text("".join(f"{n}=={v.value}\n" for n, v in pins.items()))
    if level == "traceback+source":
        shutil.copy(folder / "repro.py", project / "main.py")
    crashes = read_text((folder / "crash.txt").read_text(encoding="utf-8"))
    return diagnose_crashes(crashes, project=project, catalog=catalog())[0].findings


def with_generalisations(slug):
    """A rule and those that it refines: each of them is a true statement about its crash."""
    return {slug}.union(*map(with_generalisations, catalog().get(slug).refines))


def is_cause(folder, finding):
    """By the proof's rule, or by the engine that this rule advises or was retired for."""
    return finding.tells(catalog().get(folder.parent.name))


def is_true(folder, finding):
    return any(finding.tells(catalog().get(slug)) for slug in with_generalisations(folder.parent.name))


def confidently_wrong(folder, found):
    sure = [finding for finding in found if finding.certainty != "possible"]
    return [finding.rule or finding.story for finding in sure if not is_true(folder, finding)]
