import pytest
from packaging.specifiers import SpecifierSet

import crashlab
from crashlab.packages.ranges import Range


@pytest.mark.parametrize(
    ("allowed", "wanted", "lies_in", "ends_in"),
    [
        (">=1.13", ">=1.12.3", True, True),
        (">=1.10,<2", ">=1.12.3", None, True),
        ("", ">=3", None, True),
        ("", "<3", None, False),
        ("~=0.0.55", "<0.2", True, False),
        ("==2.*", ">=3", False, False),
        ("<3", ">=3", False, False),
        (">2,<3", "<=2.5", None, False),
    ],
)
def test_a_range_is_compared_as_a_whole_and_by_its_newest_release(allowed, wanted, lies_in, ends_in):
    declared = Range(SpecifierSet(allowed), "requirements.txt")
    assert (declared.lies_in(wanted), declared.ends_in(wanted)) == (lies_in, ends_in)


PROJECT = '[project]\ndependencies = ["fastmcp>=2"]\n'
COMMAND = '[project.scripts]\nserve = "app:main"\n[build-system]\n'
LOCK = '[[package]]\nname = "fastmcp"\nversion = "2.12.0"\n'


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"requirements.txt": "fastmcp>=3.1"}, [("high", "likely")]),
        ({"requirements.txt": "fastmcp"}, [("high", "possible")]),
        ({"requirements.txt": "fastmcp>=2,<3"}, []),
        ({"requirements.txt": "requests"}, []),
        ({"pyproject.toml": PROJECT, "uv.lock": LOCK}, []),
        ({"pyproject.toml": PROJECT + COMMAND, "uv.lock": LOCK}, [("medium", "possible")]),
        ({"requirements.txt": "fastmcp==3.1.0", "server/requirements.txt": "fastmcp==2.12.0"}, []),
    ],
)
def test_check_decides_a_release_by_what_is_declared(files, expected, tmp_path):
    (tmp_path / "server").mkdir()
    for name, text in {"server/app.py": "import fastmcp\nfastmcp.FastMCP(port=80)", **files}.items():
        (tmp_path / name).write_text(text)
    assert [(each.severity, each.certainty) for each in crashlab.check(tmp_path).findings] == expected
