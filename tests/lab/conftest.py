"""A machine of the tests' own: an index of tiny generated wheels, an empty cache, and chosen Pythons."""

import os
import shutil
import textwrap
from pathlib import Path

import pytest

from crashlab.api.proving import prove
from crashlab.catalog import load_catalog
from crashlab.lab import Plan
from tests.packages.indexes import Index
from tests.support import interpreter

# Only the interpreter's last collection of garbage finds this cycle.
FAILS_AT_EXIT = """\
import os
class Late:
    def __del__(self, leave=os._exit):
        leave(3)
late = Late()
late.itself = late
"""


class Workshop:
    """The user's folder, and the lab at work on it."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return path

    def script(self, body, *dependencies, python="", name="main.py", settings=""):
        header = [
            f"dependencies = {list(dependencies)}",
            f'requires-python = "{python}"',
            *settings.splitlines(),
        ]
        comment = "".join(f"# {line}\n" for line in ["/// script", *header, "///"])
        return self.write(name, comment + textwrap.dedent(body))

    def rule(self, slug, conditions, fixes='["Mend it."]'):
        """A rule for any ValueError. `conditions` is the rest of its TOML."""
        head = f'title = "{slug}"\nseverity = "high"\ndimension = "control-flow"\nexplanation = "Why."\n'
        text = f'{head}fixes = {fixes}\nsymptom = [{{ type = "ValueError" }}]\n{conditions}\n'
        return self.write(f".rules/{slug}/rule.toml", text)

    def prove(self, script, **options):
        rules = self.folder / ".rules"
        return prove(Plan(script, **options), load_catalog(*[rules] * rules.exists()))


@pytest.fixture
def pythons(tmp_path, monkeypatch):
    """Hide every Python but ours. Call it with the versions to put on PATH."""
    folder, outside = tmp_path / "bin", dict(os.environ)
    folder.mkdir()
    # uv's scripts and the lab's runs need the ordinary tools.
    for tool in filter(None, map(shutil.which, ("sh", "sleep", "realpath", "dirname"))):
        (folder / Path(tool).name).symlink_to(tool)

    def offer(*versions):
        with monkeypatch.context() as visible:
            for name in ("PATH", "HOME"):
                visible.setenv(name, outside[name])
            visible.setenv("PYENV_ROOT", outside.get("PYENV_ROOT", f"{outside['HOME']}/.pyenv"))
            for version in versions:
                (folder / f"python{version}").symlink_to(interpreter(version))

    monkeypatch.setenv("XDG_CACHE_HOME", os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")))
    monkeypatch.setenv("XDG_CONFIG_HOME", os.environ.get("XDG_CONFIG_HOME", str(Path.home() / ".config")))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", str(folder))
    for name in (
        "PYENV_ROOT",
        "VIRTUAL_ENV",
        "CONDA_PREFIX",
        "CONDA_EXE",
        "MAMBA_ROOT_PREFIX",
        "UV_PYTHON_INSTALL_DIR",
        "XDG_DATA_HOME",
    ):
        monkeypatch.delenv(name, raising=False)
    return offer


@pytest.fixture
def index(tmp_path, monkeypatch, pythons):
    index = Index(tmp_path / "index")
    for name in [name for name in os.environ if name.startswith(("UV_", "PIP_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "home" / ".config"))
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.url)
    monkeypatch.setenv("CRASHLAB_CACHE", str(tmp_path / "cache"))
    return index


@pytest.fixture
def shop(tmp_path, index):
    return Workshop(tmp_path / "work")
