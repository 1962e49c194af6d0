import os
import sys
import textwrap
from importlib.metadata import distributions

import pytest

from crashlab.packages import index_choice
from crashlab.packages.budget import Budget
from crashlab.packages.pythons import probe
from crashlab.packages.script_environment import read_recipe
from tests.packages.indexes import ServedIndex


class World:
    """A user's folder, a public index and a private one. Both hold `lib`, whose source says whose it is."""

    def __init__(self, folder):
        self.folder = folder / "work"
        self.public, self.private = ServedIndex(folder / "public"), ServedIndex(folder / "private")
        self.public.publish("top", "1.0", "public", requires=["lib"])
        for version in ("1.0", "9.0"):
            self.public.publish("lib", version, "public")
        self.public.publish("dep", "9.0", "public")
        for version in ("1.0", "2.0"):
            self.private.publish("lib", version, "private")

    def fill(self, text):
        for name, value in (
            ("PUBLIC", self.public.url),
            ("PRIVATE", self.private.url),
            ("ROOT", self.folder.parent),
        ):
            text = text.replace(name, str(value))
        return text

    def write(self, files):
        for name, text in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(self.fill(textwrap.dedent(text)))

    def build(self, files, script="main.py"):
        """What crashlab installs for a script."""
        self.write({script: ""} | files)
        self.recipe = read_recipe(self.folder / script)
        installer, python = self.recipe.installer(Budget()), probe(sys.executable)
        return self.contents(installer.install(python, self.recipe.resolve(installer, python)).folder)

    @staticmethod
    def contents(environment):
        [site] = environment.glob("lib/*/site-packages")
        return {
            each.name: f"{(site / each.name / '__init__.py').read_text()} {each.version}"
            for each in distributions(path=[str(site)])
            if (site / each.name).is_dir()
        }


@pytest.fixture
def world(tmp_path, monkeypatch):
    world = World(tmp_path)
    for name in [name for name in os.environ if name.startswith(("UV_", "PIP_", "POETRY_", "VIRTUAL_ENV"))]:
        monkeypatch.delenv(name)
    for name in ("XDG_CONFIG_HOME", "XDG_CONFIG_DIRS", "XDG_DATA_HOME", "HOME"):
        monkeypatch.setenv(name, str(tmp_path / name.lower()))
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("UV_NO_SYSTEM_CONFIG", "1")
    monkeypatch.setenv("CRASHLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(index_choice, "public_index_url", lambda: world.public.url)
    yield world
    world.public.close()
    world.private.close()
