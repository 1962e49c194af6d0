"""What users stored with a released crashlab. tests/data/released/1/README.md says how it was made."""

import shutil
import tarfile

import pytest

from tests.outside.fixtures import data, github  # noqa: F401
from tests.support import DATA


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """The unpacked files, to be read only."""
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(DATA / "released" / "1" / "stored.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture
def restore(released, data):  # noqa: F811
    """Makes one of the released folders this test's data folder."""
    return lambda name: shutil.copytree(released / name, data, symlinks=True)
