"""A missing name across a package boundary names the packages on both sides."""

import pytest

import crashlab

SITE = "/srv/app/.venv/lib/python3.12/site-packages"
WRAPPED = f"""\
Traceback (most recent call last):
  File "/srv/app/main.py", line 3, in <module>
    ask()
  File "{SITE}/smolagents/models.py", line 9, in generate
    return self.client.responses.create(
  File "{SITE}/openai/_utils/_utils.py", line 286, in wrapper
    return func(*args, **kwargs)
TypeError: Responses.create() got an unexpected keyword argument 'flavour'

smolagents==1.20.0
openai==1.70.0
"""


def test_a_keyword_that_a_clients_wrapper_refuses_names_the_caller_and_the_client():
    first = crashlab.diagnose(WRAPPED).findings[0]
    assert first.title == "smolagents 1.20.0 does not fit openai 1.70.0"
    # The app may have handed the keyword down itself.
    assert first.certainty == "possible"


def paste(error, *frames):
    """A traceback from (file, function, code) frames. A relative file is a library's."""
    lines = [
        f'  File "{file if file.startswith("/") else f"{SITE}/{file}"}", line 9, in {function}\n    {code}\n'
        for file, function, code in frames
    ]
    return f"Traceback (most recent call last):\n{''.join(lines)}{error}\n"


def rules(text):
    return {finding.rule: finding.certainty for finding in crashlab.diagnose(text).findings}


@pytest.mark.parametrize(
    ("callee", "certainty"), [("Runner.run", "likely"), ("instrument.<locals>.run", "possible")]
)
def test_a_keyword_that_a_local_function_refuses_may_be_a_patchs_fault(callee, certainty):
    text = paste(
        f"TypeError: {callee}() got an unexpected keyword argument 'factory'",
        ("/srv/app/main.py", "<module>", "server.run()"),
        ("uvicorn/server.py", "run", "return run(self.serve(), factory=factory)"),
    )
    assert rules(text)["library-version-skew"] == certainty


IMPORT = ("/srv/app/main.py", "<module>", "import crewai")
TOP_LEVEL = ("crewai/settings.py", "<module>", "class Settings(BaseModel):")
REFUSAL = ("pydantic/fields.py", "__init__", "raise TypeError(reason)")


def test_a_failing_import_names_both_packages():
    text = paste("TypeError: bad field", IMPORT, TOP_LEVEL, REFUSAL) + "\ncrewai==0.80.0\npydantic==2.12.0\n"
    first = crashlab.diagnose(text).findings[0]
    assert first.title == "crewai 0.80.0 fails on import, and may not fit pydantic 2.12.0"
    assert first.certainty == "possible"


@pytest.mark.parametrize(
    "frames",
    [
        [IMPORT, ("/srv/app/models.py", "<module>", "class Order(BaseModel):"), REFUSAL],
        [IMPORT, TOP_LEVEL, ("/srv/app/plugin.py", "register", "Field(1, default_factory=int)"), REFUSAL],
        [IMPORT, TOP_LEVEL],
        [
            ("/usr/lib/python3.12/runpy.py", "_run_code", "exec(code, run_globals)"),
            ("uvicorn/__main__.py", "<module>", "uvicorn.main()"),
            REFUSAL,
        ],
    ],
    ids=["own module", "own callback", "one library", "a program"],
)
def test_other_failures_in_top_level_code_are_not_put_down_to_two_packages(frames):
    assert "library-fails-on-import-inside-another" not in rules(paste("TypeError: bad field", *frames))


APP = ("/srv/app/main.py", "<module>", "main()")


def first(error, *frames, pins=""):
    return crashlab.diagnose(f"{paste(error, APP, *frames)}\n{pins}").findings[0]


def test_a_well_known_callee_and_a_plugin_of_a_namespace_are_both_named():
    finding = first(
        "TypeError: wrap_function_wrapper() got an unexpected keyword argument 'module'",
        ("opentelemetry/instrumentation/crewai/__init__.py", "_instrument", "wrap_function_wrapper("),
        pins="opentelemetry-instrumentation-crewai==0.59.0\nwrapt==2.1.2\n",
    )
    assert finding.title == "opentelemetry-instrumentation-crewai 0.59.0 does not fit wrapt 2.1.2"
    assert "pip install -U opentelemetry-instrumentation-crewai wrapt" in finding.fixes[0].text


def test_a_module_that_words_the_missing_attribute_itself_is_understood():
    finding = first(
        "AttributeError: module aiohttp has no attribute SocketTimeoutError",
        ("litellm/transport.py", "<module>", "aiohttp.SocketTimeoutError: httpx.ReadTimeout,"),
        ("aiohttp/__init__.py", "__getattr__", "raise AttributeError(text)"),
    )
    assert (finding.title, finding.certainty) == ("litellm does not fit aiohttp", "likely")


def test_the_library_that_imports_a_private_name_has_to_move():
    finding = first(
        f"ImportError: cannot import name 'helper' from 'pydantic._internal' ({SITE}/pydantic/_internal.py)",
        ("mcp/tools.py", "<module>", "from pydantic._internal import helper"),
    )
    assert finding.fixes[0].text.startswith("Upgrade mcp:")


@pytest.mark.parametrize(
    ("kind", "file", "code", "rule"),
    [
        ("Notes", "crewai/agent.py", "memory.shape", "library-given-object-it-cannot-use"),
        ("Crew", "crewai/crew.py", "self.shape", None),
        ("AsyncPregelLoop", "langgraph/pregel/main.py", "loop.shape", None),
        ("CompletionUsage", "crewai/llm.py", "usage.shape", "library-version-skew"),
        ("RedisSaver", "langgraph/checkpoint/redis/base.py", "self.shape", "library-version-skew"),
    ],
    ids=["passed in", "its own self", "its own class", "another's class", "inherited"],
)
def test_an_objects_missing_attribute_is_skew_only_across_packages(kind, file, code, rule):
    finding = first(f"AttributeError: '{kind}' object has no attribute 'shape'", (file, "run", code))
    assert (finding.rule, finding.certainty) == (rule, "possible")


def test_the_projects_import_names_the_package_that_refuses_a_keyword(tmp_path):
    line = "crew = Crew(agents=[], full_output=True)"
    (tmp_path / "main.py").write_text(f"from crewai import Crew\n{line}\n")
    (tmp_path / "requirements.txt").write_text("crewai==1.2.0\n")
    text = paste(
        "TypeError: Crew.__init__() got an unexpected keyword argument 'full_output'",
        ("/srv/app/main.py", "<module>", line),
    )
    finding = crashlab.diagnose(text, project=tmp_path).findings[0]
    assert "upgrade crewai" in finding.fixes[0].text
    assert any("crewai 1.2.0" in each.text for each in finding.evidence)


def own(code, function="<module>"):
    return ("/srv/app/main.py", function, code)


RELAY = ("pydantic/main.py", "__getattr__", "raise AttributeError(text)")
NO_STEPS = "AttributeError: 'Planner' object has no attribute 'steps'"


@pytest.mark.parametrize(
    "text",
    [
        NO_STEPS,
        paste(NO_STEPS, own("planner.steps")),
        paste(NO_STEPS, own("planner.steps"), RELAY),
        paste("AttributeError: module 'tools' has no attribute 'search'", own("tools.search()")),
        paste("TypeError: plan() got an unexpected keyword argument 'depth'", own("plan(depth=1)")),
    ],
)
def test_what_may_be_the_users_own_is_not_taken_for_version_skew(text):
    assert not {"code-written-for-other-release", "library-version-skew"} & set(rules(text))


@pytest.mark.parametrize(
    ("source", "error", "frames", "title"),
    [
        ("class ToolNode: ...", "AttributeError: 'ToolNode' object has no attribute 'steps'", [], None),
        (
            "class Planner: ...",
            "TypeError: Planner.run() got an unexpected keyword argument 'stop'",
            [("lib/core.py", "call", "return it.run(stop=stop)")],
            None,
        ),
        ("import tools", "ModuleNotFoundError: No module named 'tools.steps'", [], None),
        (
            "from pathlib import PosixPath",
            "AttributeError: 'PosixPath' object has no attribute 'steps'",
            [],
            None,
        ),
        ("from planning import Planner", NO_STEPS, [], "Your code uses Planner.steps"),
    ],
    ids=["a library's name", "an override", "a module", "standard", "a package's"],
)
def test_the_source_tells_whose_class_or_module_it_is(tmp_path, source, error, frames, title):
    line = "use(thing.steps)"
    (tmp_path / "main.py").write_text(source + "\n" * 8 + f"{line}\n")
    (tmp_path / "tools.py").touch()
    findings = crashlab.diagnose(paste(error, own(line), *frames), project=tmp_path).findings
    skews = [each.title.partition(",")[0] for each in findings if each.dimension == "dependencies"]
    assert skews == ([title] if title else [])


GONE = f"ImportError: cannot import name 'Gone' from 'dep.types' ({SITE}/dep/types.py)"
ASKS = "from dep.types import Gone"


@pytest.mark.parametrize(
    ("text", "start", "certainty"),
    [
        (paste(GONE, own(ASKS)), "Your code uses", "likely"),
        (
            paste(
                GONE,
                own("from dep.types import ("),
                ("dep/types.py", "__getattr__", "raise ImportError(text)"),
            ),
            "Your code uses",
            "likely",
        ),
        (
            paste(GONE, own("from lib import Thing"), ("lib/__init__.py", "__getattr__", ASKS)),
            "lib does not fit dep",
            "likely",
        ),
        (
            paste(GONE, own("import lib"), ("/src/lib/__init__.py", "<module>", ASKS)),
            "lib/__init__.py uses",
            "likely",
        ),
        (paste(GONE, own("import lib")), "The code that failed uses", "possible"),
        (GONE, "The code that failed uses", "possible"),
    ],
    ids=["own", "relayed", "lazy import", "a checkout", "frames left out", "no frames"],
)
def test_an_import_is_put_down_only_to_the_code_that_makes_it(text, start, certainty):
    finding = crashlab.diagnose(text).findings[0]
    assert (finding.title[: len(start)], finding.certainty) == (start, certainty)


@pytest.mark.parametrize(("module", "certainty"), [("dep", "possible"), ("dep.types", "likely")])
def test_a_top_level_module_that_lacks_an_attribute_may_be_a_namesake(module, certainty):
    error = f"AttributeError: module '{module}' has no attribute 'Gone'"
    finding = first(error, ("lib/core.py", "run", f"{module}.Gone()"))
    assert (finding.title, finding.certainty) == ("lib does not fit dep", certainty)


@pytest.mark.parametrize(
    ("error", "code"),
    [
        ("TypeError: WorkPlan.__init__() got an unexpected keyword argument 'tag'", "type(self)(**fields)"),
        ("AttributeError: 'WorkPlan' object has no attribute 'tag'", "getattr(self, name)"),
    ],
)
def test_a_library_that_trips_over_its_own_class_is_no_skew(error, code):
    assert first(error, ("lib/work_plan.py", "copy", code)).rule is None


def test_a_shortened_path_is_not_called_the_users_code():
    finding = crashlab.diagnose(paste(GONE, ("/.../lib/hooks.py", "install", ASKS))).findings[0]
    assert finding.title.startswith("hooks.py uses")
