"""A framework is a folder, and only the parts that are needed load."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import crashlab
from tests.support import case

FOLDER = {
    "__init__.py": "",
    "facts.py": """
from crashlab.model import FactType
IDLE = FactType("source.crew-is-empty", "source", "A crew has no members.", crew=str)
""",
    "source.py": """
from crashlab.code.library import Library
from crashlab.frameworks.finding import Sighting, finder, on_stack
from crashlab.frameworks.support import Support
from . import facts
SUPPORT = Support(Library(local_calls=("Crew",)))
@finder(facts.IDLE, on_stack)
def idle(program):
    for call in program.trace.calls_to("crew.Crew"):
        yield Sighting(call, "Nobody is hired", {"crew": call.args[0]})
""",
}
RULE = """
title = "The crew {crew} is empty"
severity = "high"
dimension = "control-flow"
explanation = "E"
fixes = ["F"]
check = [{ fact = "source.crew-is-empty" }]
"""


def printed(script, **environment):
    command = [sys.executable, "-c", f"import crashlab, sys\n{script}"]
    return subprocess.check_output(command, text=True, env=os.environ | environment).strip()


def write(folder, files):
    folder.mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def test_a_new_framework_needs_no_change_outside_its_folder(tmp_path):
    package = shutil.copytree(Path(crashlab.__file__).parent, tmp_path / "lib" / "crashlab")
    write(package / "frameworks" / "crew", FOLDER)
    rules = write(tmp_path / "rules" / "crew-is-empty", {"rule.toml": RULE}).parent
    app = write(tmp_path / "app", {"main.py": "import crew\ndef start():\n    crew.Crew('night')\n"})
    script = f"print(crashlab.check({str(app)!r}).findings[0].title)"
    assert (
        printed(script, PYTHONPATH=str(package.parent), CRASHLAB_RULES=str(rules))
        == "The crew night is empty"
    )


def test_a_diagnosis_without_a_project_loads_no_interpreter(tmp_path):
    rule = RULE.replace("crew-is-empty", "undeclared-key")
    rules = write(tmp_path / "rules" / "mine", {"rule.toml": rule}).parent
    crash = case("undeclared-state-key-dropped") / "crash.txt"
    script = f"""
crashlab.diagnose(open({str(crash)!r}).read())
print([name for name in sys.modules if name.startswith("crashlab.code")])
"""
    assert printed(script, CRASHLAB_RULES=str(rules)) == "[]"
