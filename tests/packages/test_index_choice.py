"""Where each package comes from. Where uv can read a project, it is run too, and must agree."""

import subprocess
import sys

import pytest
from uv import find_uv_bin

from crashlab.model import InputError
from crashlab.packages.indexes import Indexes
from crashlab.packages.script_environment import read_recipe
from crashlab.packages.uv import NotInstallable

DEFAULT = '[[tool.uv.index]]\nurl = "PUBLIC"\ndefault = true\n'
OURS = '[[tool.uv.index]]\nname = "ours"\nurl = "PRIVATE"\n'
EXPLICIT = OURS + "explicit = true\n"
TIE = '[tool.uv.sources]\nlib = { index = "ours" }\n'
PRIVATE, PUBLIC = {"lib": "private 2.0"}, {"lib": "public 9.0"}
TOP = {"top": "public 1.0"}


def project(*dependencies, rest="", name="app"):
    head = f'[project]\nname = "{name}"\nversion = "1"\nrequires-python = ">=3.10"\n'
    return f"{head}dependencies = {list(dependencies)}\n{rest}"


def header(*dependencies, rest=""):
    lines = ["/// script", f"dependencies = {list(dependencies)}", *rest.splitlines(), "///"]
    return "".join(f"# {line}\n" for line in lines)


def uv(world, *arguments, folder="."):
    command = [find_uv_bin(), "--quiet", "--cache-dir", world.folder.parent / "uv", *arguments]
    return subprocess.run([*command, "--python", sys.executable], cwd=world.folder / folder, check=True)


def as_uv_would(world, folder="."):
    if (world.folder / "pyproject.toml").exists():
        uv(world, "sync", "--no-install-workspace", "--no-install-package=near", folder=folder)
        return world.contents(world.folder / ".venv")
    uv(world, "sync", "--script", "main.py")
    return world.contents(next(world.folder.parent.glob("uv/environments-*/*")))


def listed(world, package="lib"):
    return [str(each.version) for each in Indexes.of(world.folder / "main.py").releases(package)]


@pytest.mark.parametrize("form", [project, header])
@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (TIE + EXPLICIT, PRIVATE),
        (EXPLICIT, PUBLIC),
        (OURS, PRIVATE),
        ('[tool.uv]\nindex-strategy = "unsafe-best-match"\n' + OURS, PUBLIC),
        (
            '[tool.uv]\nconstraint-dependencies = ["lib<2", "dep==9"]\n' + TIE + EXPLICIT,
            {"lib": "private 1.0"},
        ),
        (TIE.replace("}", ", marker = \"os_name == 'nt'\" }") + EXPLICIT, PUBLIC),
        (TIE + EXPLICIT.replace("PRIVATE", "../private/lib") + 'format = "flat"\n', PRIVATE),
        ('[tool.uv.sources]\nlib.url = "PRIVATE/lib/lib-2.0-py3-none-any.whl"\n', PRIVATE),
        ('[tool.uv.sources]\nlib.path = "../private/lib/lib-2.0-py3-none-any.whl"\n', PRIVATE),
    ],
)
def test_uvs_settings_in_a_project_or_a_header(world, form, settings, expected):
    name = "pyproject.toml" if form is project else "main.py"
    assert world.build({name: form("lib", rest=settings + DEFAULT)}) == expected
    if expected != PUBLIC:
        assert "lib" not in world.public.asked
    assert as_uv_would(world) == expected


@pytest.mark.parametrize(
    ("files", "variables", "expected"),
    [
        ({"uv.toml": 'index-url = "PUBLIC"', "pyproject.toml": project("lib", rest=OURS)}, {}, PUBLIC),
        (
            {"uv.toml": 'index-url = "PUBLIC"', "pyproject.toml": project("lib", rest=TIE + EXPLICIT)},
            {},
            PRIVATE,
        ),
        ({"../uv.toml": 'index-url = "PRIVATE"'}, {}, PRIVATE),
        ({"../xdg_config_home/uv/uv.toml": 'index-url = "PRIVATE"'}, {}, PRIVATE),
        (
            {"../xdg_config_home/uv/uv.toml": 'index-url = "PUBLIC"', "uv.toml": 'index-url = "PRIVATE"'},
            {},
            PRIVATE,
        ),
        ({"uv.toml": 'index-url = "PUBLIC"'}, {"UV_INDEX": "ours=PRIVATE"}, PRIVATE),
        ({"uv.toml": 'index-url = "PUBLIC"'}, {"UV_INDEX_URL": "PRIVATE"}, PRIVATE),
        (
            {"uv.toml": 'index-url = "PUBLIC"', "other.toml": 'index-url = "PRIVATE"'},
            {"UV_CONFIG_FILE": "ROOT/work/other.toml"},
            PRIVATE,
        ),
        ({"pyproject.toml": project("lib", rest=TIE + EXPLICIT + DEFAULT)}, {"UV_NO_SOURCES": "1"}, PUBLIC),
        ({"uv.toml": 'no-index = true\nfind-links = ["../private/lib"]'}, {}, PRIVATE),
    ],
)
def test_the_precedence_of_uvs_files_and_variables(world, monkeypatch, files, variables, expected):
    for name, value in variables.items():
        monkeypatch.setenv(name, world.fill(value))
    assert world.build({"pyproject.toml": project("lib")} | files) == expected
    assert listed(world) == ["1.0", expected["lib"].split()[1]]
    assert ("lib" in world.public.asked) == (expected == PUBLIC)
    assert as_uv_would(world) == expected


@pytest.mark.parametrize("direct", [(), ("lib>=2",)])
def test_a_tie_holds_for_a_package_that_is_overridden(world, direct):
    world.private.publish("lib", "1.5", "private", requires=["dep"])
    settings = '[tool.uv]\noverride-dependencies = ["lib==1.5"]\n' + TIE + EXPLICIT + DEFAULT
    expected = TOP | {"lib": "private 1.5", "dep": "public 9.0"}
    assert world.build({"pyproject.toml": project("top", *direct, rest=settings)}) == expected
    assert "lib" not in world.public.asked
    assert as_uv_would(world) == expected


def test_a_tied_package_is_installed_only_if_something_needs_it(world):
    assert world.build({"main.py": header("dep", rest=TIE + EXPLICIT)}) == {"dep": "public 9.0"}
    assert world.build({"main.py": header("top", rest=TIE + EXPLICIT)}) == TOP | PRIVATE
    assert "lib" not in world.public.asked


def test_an_explicit_default_index_leaves_no_other(world):
    settings = TIE + EXPLICIT + "default = true\n"
    assert world.build({"main.py": header("lib", rest=settings)}) == PRIVATE
    with pytest.raises(NotInstallable):
        world.build({"main.py": header("lib", "dep", rest=settings)})
    assert not world.public.asked


def test_a_tie_to_an_index_that_is_not_defined_is_refused(world):
    with pytest.raises(InputError, match="lib is to come from the index 'ours'"):
        world.build({"pyproject.toml": project("lib", rest=TIE)})


def test_a_virtual_environment_is_copied_from_the_indexes_that_filled_it(world):
    world.write({"pyproject.toml": project("lib==1.0", rest=TIE + EXPLICIT + DEFAULT)})
    assert as_uv_would(world) == {"lib": "private 1.0"}
    assert world.build({"requirements.txt": "not a requirement"}) == {"lib": "private 1.0"}
    assert world.recipe.installed
    assert "lib" not in world.public.asked


def test_a_workspace_with_its_lock_groups_and_path_sources(world):
    world.public.publish("core", "9.0", "public")
    world.public.publish("plugin", "1.0", "public", requires=["core"])
    root = (
        '[tool.uv.workspace]\nmembers = ["parts/*"]\n' + TIE + "core.workspace = true\n" + EXPLICIT + DEFAULT
    )
    near = '[dependency-groups]\ndev = ["plugin"]\n[tool.uv.sources]\nnear.path = "../../near"\n'
    files = {
        "pyproject.toml": root,
        "parts/app/pyproject.toml": project("core[fast]", "near", rest=near),
        "parts/core/pyproject.toml": project(rest='optional-dependencies.fast = ["lib"]', name="core"),
        "near/pyproject.toml": project("dep", name="near"),
    }
    world.write(files)
    uv(world, "lock")
    world.private.publish("lib", "3.0", "private")

    expected = PRIVATE | {"dep": "public 9.0", "plugin": "public 1.0"}
    assert world.build({}, "parts/app/main.py") == expected
    assert [folder.name for folder in world.recipe.local] == ["app", "core", "near"]
    assert not world.public.asked & {"lib", "core", "near"}
    assert Indexes.of(world.folder / "parts/app").serving("core") == []
    assert as_uv_would(world, "parts/app") == expected


def test_a_repository_stays_at_its_locked_commit(world):
    lock = (
        '[[package]]\nname = "lib"\nversion = "1"\nsource.git = "https://git.invalid/lib?branch=main#abc123"'
    )
    source = '[tool.uv.sources]\nlib = { git = "https://git.invalid/lib", branch = "main" }'
    world.write({"main.py": "", "uv.lock": lock, "pyproject.toml": project("lib>=1", rest=source)})
    assert read_recipe(world.folder / "main.py").constraints == ("lib @ git+https://git.invalid/lib@abc123",)
    assert Indexes.of(world.folder).serving("lib") == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("uv.lock", '[[package]]\nname = "lib"\nversion = "1.0"\nsource.registry = "PRIVATE"'),
        ("uv.lock", '[[package]]\nname = "lib"\nversion = "1.0"\nsource.registry = "../private/lib"'),
        ("pylock.toml", '[[packages]]\nname = "lib"\nversion = "1.0"\nindex = "PRIVATE"'),
        (
            "poetry.lock",
            '[[package]]\nname = "lib"\nversion = "1.0"\nsource = {type = "legacy", url = "PRIVATE"}',
        ),
    ],
)
def test_a_lock_ties_a_package_to_the_index_that_it_records(world, name, text):
    assert world.build({"pyproject.toml": project("top"), name: text}) == TOP | {"lib": "private 1.0"}
    assert listed(world) == ["1.0", "2.0"]
    assert "lib" not in world.public.asked


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"requirements.txt": "-i PRIVATE\nlib"}, PRIVATE),
        ({"requirements.txt": "-r a.txt\nlib", "a.txt": "--index-url=${OUR_INDEX}  # ours"}, PRIVATE),
        ({"requirements.txt": "--extra-index-url PRIVATE\nlib"}, PUBLIC),
        ({"requirements.txt": "--extra-index-url PRIVATE\nlib==1.0"}, {"lib": "private 1.0"}),
        ({"requirements.txt": "-r a/b.txt", "a/b.txt": "--no-index -f ../../private/lib\nlib"}, PRIVATE),
        ({"requirements.txt": "../private/lib/lib-2.0-py3-none-any.whl"}, PRIVATE),
        ({"requirements.txt": "-c c.txt\nlib", "c.txt": "-i PRIVATE\nlib<2\ndep==9"}, {"lib": "private 1.0"}),
        ({"requirements.txt": "-c c.txt", "c.txt": "-r r.txt", "r.txt": "lib"}, PUBLIC),
        (
            {"requirements.txt": "lib", "pip.conf": "[global]\nindex-url = PRIVATE\nextra-index-url ="},
            PRIVATE,
        ),
        (
            {
                "requirements.txt": "lib",
                "pip.conf": "[install]\nindex_url = PRIVATE\n[global]\nindex-url = PUBLIC",
            },
            PRIVATE,
        ),
        ({"requirements.txt": "-i PRIVATE\nlib", "pip.conf": "[global]\nextra-index-url = PUBLIC"}, PRIVATE),
        (
            {"requirements.txt": "-e ./own[x]\n-i PRIVATE", "own/pyproject.toml": project("lib", name="own")},
            PRIVATE,
        ),
    ],
)
def test_pips_files(world, monkeypatch, files, expected):
    monkeypatch.setenv("OUR_INDEX", world.private.url)
    if "pip.conf" in files:
        monkeypatch.setenv("PIP_CONFIG_FILE", str(world.folder / "pip.conf"))
    assert world.build(files) == expected
    if expected != PUBLIC and "--extra" not in files["requirements.txt"]:
        assert not world.public.asked


def test_the_index_of_a_requirements_file_comes_before_a_mirror_in_the_users_uv_settings(world, monkeypatch):
    monkeypatch.setenv("UV_DEFAULT_INDEX", world.public.url)
    assert world.build({"requirements.txt": "-i PRIVATE\nlib"}) == PRIVATE
    assert not world.public.asked


def test_pip_goes_on_to_the_main_index_for_a_wheel_that_fits(world):
    world.private.publish("dep", "9.0", "private", tag="cp39-cp39-win_amd64")
    files = {"requirements.txt": "--extra-index-url PRIVATE\nlib==1.0\ndep==9.0"}
    assert world.build(files) == {"lib": "private 1.0", "dep": "public 9.0"}


@pytest.mark.parametrize(("tool", "expected"), [("pip", ["1.0", "2.0"]), ("uv", ["1.0", "9.0"])])
def test_the_tool_that_filled_the_environment_decides_whose_settings_count(
    world, monkeypatch, tool, expected
):
    monkeypatch.setenv("UV_DEFAULT_INDEX", world.public.url)
    monkeypatch.setenv("PIP_INDEX_URL", world.private.url)
    info = ".venv/lib/python3/site-packages/lib-1.0.dist-info"
    world.write(
        {".venv/pyvenv.cfg": "", f"{info}/INSTALLER": tool, f"{info}/METADATA": "Name: lib\nVersion: 1.0"}
    )
    assert listed(world) == expected


@pytest.mark.parametrize("source", ['index = "ours"', 'url = "PRIVATE/lib/lib-2.0-py3-none-any.whl"'])
def test_a_source_for_a_default_group(world, source):
    rest = f'[dependency-groups]\ndev = ["lib"]\n[tool.uv.sources]\nlib = {{ {source}, group = "dev" }}\n'
    assert world.build({"pyproject.toml": project(rest=rest + EXPLICIT + DEFAULT)}) == PRIVATE
    assert not world.public.asked
    assert as_uv_would(world) == PRIVATE


def test_a_project_may_be_named_after_the_package_that_it_installs(world):
    assert world.build({"pyproject.toml": project(name="lib"), "requirements.txt": "lib"}) == PUBLIC


@pytest.mark.parametrize(
    ("dependency", "priority", "expected"),
    [
        ('{ version = "^1", source = "Ours" }', "explicit", "private 1.0"),
        ('"*"', "explicit", "public 9.0"),
        ('"*"', "primary", "private 2.0"),
        ('"*"', "supplemental", "public 9.0"),
        ('"~2.0"', "supplemental", "private 2.0"),
        (
            '[{ version = "1.0", python = "^3.8" }, { version = "9.0", python = "<3.8" }]',
            "primary",
            "private 1.0",
        ),
    ],
)
def test_poetrys_sources(world, monkeypatch, dependency, priority, expected):
    world.private.login = "me:sesame"
    monkeypatch.setenv("POETRY_HTTP_BASIC_OURS_PASSWORD", "sesame")
    text = f"""
        [tool.poetry.dependencies]
        python = "^3.10"
        lib = {dependency}
        dep = {{ version = "*", optional = true }}
        [[tool.poetry.source]]
        name = "Ours"
        url = "PRIVATE"
        priority = "{priority}"
    """
    login = {"../xdg_config_home/pypoetry/auth.toml": '[http-basic.Ours]\nusername = "me"'}
    assert world.build({"pyproject.toml": text} | login) == {"lib": expected}
    if priority == "primary" or "source" in dependency:
        assert not world.public.asked
