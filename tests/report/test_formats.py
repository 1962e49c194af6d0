import json
from importlib.resources import files

import jsonschema
import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace

import crashlab
from crashlab.model import Boundary, CapsulePlace, Divergence, Experiment, GraphRun, Listing, Subject
from crashlab.report import FORMATS, markdown_text, render
from tests.support import case, cases

SCHEMA = json.loads(files("crashlab.report").joinpath("report.schema.json").read_text())
KEY = "sk-ant-api03-" + "Zq81" * 8
HOSTILE = (
    "<img src=x onerror=alert(1)> ``` `@octocat [x](javascript:1) \u202e\x07 </pre><script>alert(1)</script>"
)


def diagnosis_of(name):
    return crashlab.diagnose((case(name) / "crash.txt").read_text(encoding="utf-8")).diagnoses[0]


def full_diagnosis(text):
    """A diagnosis with every field filled, and this text wherever outside text can reach."""
    traceback = f'Traceback (most recent call last):\n  File "/a/{text}.py", line 1, in f\n    x("{text}")\n'
    found = crashlab.diagnose(f"{traceback}ValueError: {text}").diagnoses[0]
    graph = GraphRun(
        ("__start__", text, "b", "__end__"), (("__start__", text),), (("b", text),), ((text,), ("b",)), ("b",)
    )
    return replace(
        found,
        crash=replace(found.crash, graph=graph, count=3),
        findings=(
            replace(found.findings[0], rule="r", title=text, subject=Subject(text), references=(text,)),
        ),
        experiments=(Experiment("fix", text, text, 3, "same-crash", 2, text),),
        boundaries=(Boundary("httpx", "0.28.0"),),
        divergence=Divergence(text, 1, text, text, text),
        listings=(Listing(text, text),),
        not_checked=(text,),
    )


def test_every_report_fits_the_published_schema():
    found = [*(diagnosis_of(folder.name) for folder in cases()[::5]), full_diagnosis("x")]
    document = json.loads(render(found, "json"))
    jsonschema.validate(document, SCHEMA)
    assert set(document["diagnoses"][0]) == set(SCHEMA["$defs"]["diagnosis"]["properties"])


def test_json_puts_the_exception_that_matters_first():
    crash = json.loads(render([diagnosis_of("mcp-http-401-hidden-by-unclosed-exit-stack")], "json"))[
        "diagnoses"
    ][0]["crash"]
    assert (crash["exceptions"][0]["type"], crash["python"]) == ("HTTPStatusError", "3.12")
    assert crash["versions"]["python"]["basis"] == "observed"


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_a_report_gives_cause_evidence_fix_and_chain(format):
    report = " ".join(render([diagnosis_of("thread-pool-drops-context")], format).split())
    order = ["Cause (likely)", "Evidence", "Or submit each job", "Does not help", "your last frame"]
    positions = [report.index(part) for part in order]
    assert positions == sorted(positions)
    assert "ContextVars are not copied" in report


@pytest.mark.parametrize("format", FORMATS)
def test_secrets_and_control_characters_reach_no_format(format):
    report = render([full_diagnosis(f"{KEY} {HOSTILE}")], format)
    assert "Zq81" not in report
    assert not {"\x07", "\u202e", "\x1b"} & set(report)


def test_markdown_keeps_pasted_text_as_text():
    tokens = MarkdownIt().enable("table").parse(render([full_diagnosis(HOSTILE)], "markdown"))
    inline = [child for token in tokens for child in token.children or ()]
    assert not {token.type for token in (*tokens, *inline)} & {
        "html_block",
        "html_inline",
        "link_open",
        "image",
    }
    assert not any("@octocat" in token.content for token in inline if token.type == "text")


def test_markdown_prose_keeps_its_code_spans():
    assert markdown_text("Use `a<b`, *not* #12") == r"Use `a<b`, \*not\* `#12`"


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_page_fits_a_phone_and_loads_nothing(browser, scheme):
    page = browser.new_page(viewport={"width": 360, "height": 700}, color_scheme=scheme)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_content(render([full_diagnosis(HOSTILE), diagnosis_of("hitl-async-python-310")], "html"))
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.locator("script:not(.cl-brief > script), img").count() == 0
    assert "<img src=x" in page.locator("h1").first.inner_text()
    assert page.locator(".cl-graph .cl-failed text").text_content() == "b"
    assert page.locator(".cl-dimensions li").count() == 12
    background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (int(background[4:].split(",")[0]) < 128) == (scheme == "dark")
    assert requests == []
    page.close()


def test_a_brief_keeps_outside_text_in_fences_marked_as_data():
    tokens = MarkdownIt().parse(render([full_diagnosis(f"{HOSTILE}\n```\n# octocat says")], "prompt"))
    holders = [position for position, token in enumerate(tokens) if "octocat" in token.content]
    assert {(tokens[position].type, tokens[position - 2].content) for position in holders} == {
        ("fence", "Data:")
    }


def test_a_brief_gives_the_cause_what_does_not_help_and_the_command_that_verifies():
    found = diagnosis_of("hitl-async-python-310")
    found = replace(found, crash=replace(found.crash, capsule=CapsulePlace("my crash.capsule")))
    brief, cause = render([found], "prompt"), found.findings[0]
    for part in (cause.title, cause.does_not_help[0], "crashlab prove 'my crash.capsule' --fix fix.diff"):
        assert part in brief


@pytest.mark.parametrize("scripts", [True, False])
def test_the_brief_is_copied_from_a_page_with_or_without_scripts(browser, tmp_path, scripts):
    found = full_diagnosis(HOSTILE)
    (tmp_path / "report.html").write_text(render([found], "html"), encoding="utf-8")
    page = browser.new_page(java_script_enabled=scripts)
    page.goto((tmp_path / "report.html").as_uri())
    assert page.get_by_role("button").count() == scripts
    if scripts:
        page.get_by_role("button").click()
        page.get_by_text("Copied").wait_for()
    else:
        page.get_by_text("Read the brief").click()
        page.click(".cl-brief pre")
        page.keyboard.press("ControlOrMeta+C")
    page.goto("data:text/html,<textarea></textarea>")
    page.press("textarea", "ControlOrMeta+V")
    assert page.input_value("textarea").strip() == render([found], "prompt").strip()
    page.close()


def test_an_agent_is_told_not_to_invent_a_variable_that_is_missing():
    unset = """Traceback (most recent call last):
  File "/srv/app/main.py", line 2, in <module>
    channel = os.environ["ALERT_CHANNEL"]
  File "<frozen os>", line 714, in __getitem__
KeyError: 'ALERT_CHANNEL'
"""
    assert "invent no value" in crashlab.diagnose(unset).render("prompt")
    assert "invent no value" not in crashlab.diagnose("KeyError: 'title'").render("prompt")
