"""Small projects on disk, and what their source says of a crash."""

import subprocess
import sys

from crashlab.api.diagnosing import diagnose_crashes
from crashlab.frameworks.source import read_source
from crashlab.readers import read_text
from tests.catalog.proofs import catalog
from tests.support import proof


def diagnose(project, crash):
    return diagnose_crashes(read_text(crash), project=project, catalog=catalog())[0]


def verdict(project, files, crash):
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text, encoding="utf-8")
    return [(finding.rule, finding.certainty) for finding in diagnose(project, crash).findings]


def crash_of(project):
    ran = subprocess.run([sys.executable, "main.py"], cwd=project, capture_output=True, text=True)
    assert ran.returncode
    return ran.stderr


def found(source, crash, fact, project):
    (project / "main.py").write_text(source, encoding="utf-8")
    facts = read_source(project).facts(read_text(crash)[0])
    return any(each.holds for each in facts if each.name == f"source.{fact}")


def programs_of(name):
    return proof(name).repro, proof(name).fixed, proof(name).crash


def found_in_repro_and_fixed(name, fact, project):
    repro, fixed, crash = programs_of(name)
    return found(repro, crash, fact, project), found(fixed, crash, fact, project)


def found_in_variant(name, fact, old, new, project):
    repro, _, crash = programs_of(name)
    assert old in repro
    return found(repro.replace(old, new), crash, fact, project)
