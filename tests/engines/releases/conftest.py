import os
from contextlib import closing

import pytest

from crashlab.api import Catalog, ReleaseAccess, diagnose_crashes
from crashlab.readers import read_text
from tests.engines.releases.index import RangeIndex


@pytest.fixture
def index(tmp_path, monkeypatch):
    """The only index that the user's settings name."""
    for name in [name for name in os.environ if name.startswith(("UV_", "PIP_"))]:
        monkeypatch.delenv(name)
    with closing(RangeIndex()) as index:
        monkeypatch.setenv("UV_DEFAULT_INDEX", index.url)
        monkeypatch.setenv("UV_NO_SYSTEM_CONFIG", "1")
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
        monkeypatch.setenv("CRASHLAB_CACHE", str(tmp_path / "cache"))
        monkeypatch.chdir(tmp_path)
        yield index


@pytest.fixture
def diagnose(index, tmp_path):
    """Crash a program on some releases, and diagnose that without any rule."""

    def diagnose(program, *, stated="", project=False, catalog=None, **versions):
        crashes = read_text(f"{index.crash(tmp_path, program, **versions)}\n{stated}")
        folder = tmp_path / "app" if project else None
        [diagnosis] = diagnose_crashes(
            crashes, project=folder, catalog=catalog or Catalog(), releases=ReleaseAccess()
        )
        return diagnosis

    return diagnose
