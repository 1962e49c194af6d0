"""Which environment a script gets."""

import subprocess
import sys

import pytest
from uv import find_uv_bin

from crashlab.model import Boundary, InputError
from crashlab.packages.script_environment import script_python


@pytest.fixture(autouse=True)
def _releases(index):
    for major in (1, 2, 3):
        index.publish("lib", f"{major}.0", f"MAJOR = {major}")


def major_for(script):
    return int(subprocess.check_output([script_python(script), "-c", "import lib; print(lib.MAJOR)"]))


def test_an_environment_is_built_once_and_outside_the_users_uv_cache(shop, monkeypatch, tmp_path):
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "users-cache"))
    first = script_python(shop.script("", "lib<3"))
    (mark := first.with_name("mark")).touch()
    assert script_python(shop.script("print()", "lib==2.0", name="other.py")) == first
    assert mark.exists()
    assert not (tmp_path / "users-cache").exists()


def test_environments_share_the_bytecode_of_equal_releases(shop, index):
    index.publish("extra", "1.0")
    major_for(shop.script("", "lib==1.0"))
    other = script_python(shop.script("", "lib==1.0", "extra")).parent.parent
    assert list(next(other.glob("lib/*/site-packages/lib")).glob("__pycache__/*.pyc"))


@pytest.mark.parametrize(
    "files",
    [
        {"requirements.txt": "-r base.txt\n-e .\n", "base.txt": "lib<3 \\\n  --hash=sha256:00  # why\n"},
        {"requirements.txt": "-c limits.txt\nlib\n", "limits.txt": "lib<3"},
        {"pyproject.toml": '[project]\nname = "app"\nversion = "1"\ndependencies = ["lib<3"]'},
        {
            "pyproject.toml": '[project]\nname = "app"\nversion = "1"\ndependencies = ["lib"]',
            "uv.lock": '[[package]]\nname = "lib"\nversion = "2.0"\n[[package]]\nname = "app"\nversion = "1"',
        },
    ],
)
def test_a_script_without_a_header_gets_its_projects_releases(shop, files):
    for name, text in files.items():
        shop.write(name, text)
    assert major_for(shop.write("scripts/main.py", "")) == 2


@pytest.mark.parametrize("form", [lambda text: "\ufeff" + text, lambda text: text.replace("\n", "\r\n")])
def test_a_header_saved_on_windows(shop, form):
    script = shop.script("", "lib==1.0")
    script.write_bytes(form(script.read_text()).encode())
    assert major_for(script) == 1


def test_a_virtual_environment_is_copied_with_its_conflicts_and_left_alone(
    shop, index, tmp_path, monkeypatch
):
    for version in ("1.0", "2.0"):
        index.publish(
            "top", version, "import lib\ndef work():\n    assert lib.MAJOR > 1", requires=["lib>=2"]
        )
    uv, venv = [find_uv_bin(), "--quiet", "--no-cache", "--no-config"], shop.folder / ".venv"
    subprocess.run([*uv, "venv", "--python", sys.executable, venv], check=True)
    subprocess.run([*uv, "pip", "install", "--python", venv, "--no-deps", "top==1.0", "lib==1.0"], check=True)
    shop.write("src/app/__init__.py", "from top import work")
    script = shop.write("main.py", "import app\napp.work()")
    before = sorted(shop.folder.rglob("*"))

    diagnosis = shop.prove(script)

    assert diagnosis.boundaries == (Boundary("lib", None, "2.0"),)
    assert sorted(shop.folder.rglob("*")) == before

    # Outside any project, the active environment is the only word on what a script needs.
    monkeypatch.setenv("VIRTUAL_ENV", str(venv))
    (loose := tmp_path / "loose.py").write_text("import os, lib")
    assert major_for(loose) == 1


@pytest.mark.parametrize(
    ("header", "reason"),
    [
        ('dependencies = ["absent"]', "Cannot build an environment from the header of main.py.*absent"),
        ('dependencies = "lib"', "not a list"),
        ('dependencies = ["lib==="]\n# oops', "not valid TOML"),
        ('dependencies = ["--index-url x"]', "A requirement .* is not valid"),
        ('requires-python = "==2.1"', "needs Python ==2.1"),
        ('requires-python = "newish"', "requires-python"),
        ('dependencies = ["lib"]\n# [tool.uv]\n# exclude-newer = "2001-01-01T00:00:00Z"', "Cannot build"),
        ('[tool.uv]\n# index = "somewhere"', r"\[tool.uv\]"),
    ],
)
def test_an_unusable_header_is_explained(shop, header, reason):
    with pytest.raises(InputError, match=reason):
        script_python(shop.write("main.py", f"# /// script\n# {header}\n# ///\n"))
