import subprocess

import pytest

from crashlab.code.moved_imports import with_import_moved
from crashlab.lab.edits import Edit, patch_of, tampering
from crashlab.packages.rewriting import with_requirement, with_specifiers
from tests.engines.releases.conftest import index  # noqa: F401
from tests.support import crashlab

HEADER = '# /// script\n# dependencies = ["gadget==1.1"]\n# ///\n'


@pytest.mark.parametrize(
    ("later", "change"),
    [
        ({"__init__.py": "", "parts.py": "def spin(): pass"}, "+from gadget.parts import spin"),
        ("", '+# dependencies = ["gadget==1.0"]'),
    ],
)
def test_a_release_crash_is_mended_with_no_agent(index, tmp_path, later, change):  # noqa: F811
    index.history("gadget", "def spin(): pass", later, day="2026-01-01T00:00:00Z")
    app = tmp_path / "app"
    app.mkdir()
    (app / "main.py").write_text(f"{HEADER}from gadget import spin\n\nspin()\n")
    captured = crashlab("run", "--capture", "../crash.capsule", "main.py", cwd=app)
    assert "ImportError" in captured.stderr
    ran = crashlab("fix", "../crash.capsule", "--patch", "../fix.patch", cwd=app)
    assert ran.returncode == 0, ran.stderr
    patch = (tmp_path / "fix.patch").read_text()
    assert change in patch, ran.stderr
    assert "python=" not in patch


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("from a import b, c as d  # why\r\n", "from z.y import b\r\nfrom a import c as d  # why\r\n"),
        ("if x:\n\tfrom a import (\n  c,\n  b)\n", "if x:\n\tfrom a import c\n\tfrom z.y import b\n"),
        ("\ufeffé = 1; from a.b.c import e\n", "\ufeffé = 1; from z.y.b.c import e\n"),
        (
            "import a.b as n\nfrom .a import b\nfrom a import bb",
            "import z.y.b as n\nfrom .a import b\nfrom a import bb",
        ),
    ],
)
def test_only_the_moved_import_is_rewritten(before, after):
    assert with_import_moved(before.encode(), "a.b", "z.y.b").decode() == after


@pytest.mark.parametrize(
    ("is_list", "text"),
    [
        (True, "# a_b 1\r\nA_B[x]{} ; os_name == 'posix'  # why\r\na-b-c==1\r\n"),
        (True, "\ufeffa-b{}"),
        (False, 'keywords = ["a-b"]\ndependencies = [\n  "c[d]",\n  "a.b[x]{}",\n]\n'),
        (False, "# dependencies = ['c', 'a-b{}']\nx = 'a-b'\n"),
    ],
)
def test_only_the_requirement_is_rewritten(is_list, text):
    assert with_specifiers(text.format(">=1,<3"), {"a-b": "==2"}, is_list=is_list) == (
        text.format("==2"),
        {"a-b"},
    )
    added = with_requirement(text.format(""), "new==1", is_list=is_list)
    assert with_specifiers(added, {"new": "==1"}, is_list=is_list) == (added, {"new"})


def test_git_applies_a_patch_byte_for_byte(tmp_path):
    edits = [
        Edit("my café.py", b"a = '\xe9'\r\n\x0cb = 1", b"a = '\xe9'\r\n\x0cb = 2"),
        Edit("new/__init__.py", None, b""),
        Edit("old.py", b"x\n", None),
    ]
    for edit in edits[::2]:
        (tmp_path / edit.path).write_bytes(edit.before)
    subprocess.run(["git", "apply"], input=patch_of(edits), cwd=tmp_path, check=True)
    files = {file.relative_to(tmp_path).as_posix(): file.read_bytes() for file in tmp_path.rglob("*.py")}
    assert files == {edit.path: edit.after for edit in edits[:2]}


@pytest.mark.parametrize(
    ("edit", "is_refused"),
    [
        (Edit("tests/data.json", b"1", b"2"), True),
        (Edit("app_test.py", b"assert x", None), True),
        (Edit("conftest.py", None, b"collect_ignore_glob = ['*']"), True),
        (Edit("pyproject.toml", b"[project]\n", b"[project]\n[tool.pytest]\naddopts = ['--co']\n"), True),
        (Edit("pyproject.toml", b"[tool.pytest]\n[project]\n", b"[tool.pytest]\n[project]\nx = 1\n"), False),
        (Edit("tests/test_new.py", None, b"assert x"), False),
        (Edit("contest.py", b"1", b"2"), False),
    ],
)
def test_a_change_may_add_tests_but_not_alter_what_judges_it(edit, is_refused):
    assert bool(tampering([edit])) == is_refused
