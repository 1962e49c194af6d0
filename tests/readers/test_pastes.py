"""Tracebacks as people cut, retype and quote them."""

import json

import pytest

from crashlab.readers import read_stream, read_text
from tests.readers.forms import LINE_WRAPPERS, NOISE, in_a_large_log, only, traceback_of
from tests.support import DATA, case, cases

HEADLINE = "RuntimeError: Called get_config outside of a runnable context"
CLEAN = (case("hitl-async-python-310") / "crash.txt").read_text()


def places(raised):
    return [(frame.file, frame.line, frame.function) for frame in raised.frames]


@pytest.mark.parametrize("path", sorted((DATA / "pastes").iterdir()), ids=lambda path: path.name)
def test_one_crash_in_fifteen_forms(path):
    with path.open("rb") as file:
        [crash] = read_stream(file)
    raised = crash.exception
    assert (f"{raised.type}: {raised.message}", crash.count) == (HEADLINE, 1)
    assert [(frame.line, frame.function) for frame in raised.frames[-4:]] == [
        (381, "aafter_model"),
        (331, "after_model"),
        (515, "interrupt"),
        (29, "get_config"),
    ]
    assert crash.environment.python.value == "3.10"
    expected = {"top-cut-off": (False, True), "condensed-chain": (False, False)}.get(path.stem, (True, True))
    assert (raised.top_seen, raised.gapless) == expected


def test_every_captured_crash_is_one_crash():
    captures = [folder / "crash.txt" for folder in cases()]
    assert len(captures) >= 57
    counts = {path.parent.name: [crash.count for crash in read_text(path.read_text())] for path in captures}
    assert {name: found for name, found in counts.items() if found != [1]} == {
        # Two cancel-scope errors, of which neither says more than the other.
        "mcp-clients-closed-in-opening-order": [1, 1]
    }


@pytest.mark.parametrize("mark", ["...", "  [...]", "…", "<snip>", "... 12 more frames ...", "(and so on)"])
def test_an_elision_is_a_gap(mark):
    lines = CLEAN.splitlines()
    raised = only("\n".join([*lines[:3], mark, *lines[-5:]])).exception
    assert (len(raised.frames), raised.top_seen, raised.gapless) == (3, True, False)


def test_an_elision_under_the_header_is_a_cut_top():
    lines = CLEAN.splitlines()
    raised = only("\n".join([lines[0], "  ...", *lines[-5:]])).exception
    assert (raised.top_seen, raised.gapless) == (False, True)


def test_a_paste_that_starts_inside_a_group():
    text = (case("mcp-http-401-hidden-by-unclosed-exit-stack") / "crash.txt").read_text()
    crash = only(text[text.index("    |   File") :])
    assert (crash.exception.name, crash.exception.link, crash.exception.top_seen) == (
        "HTTPStatusError",
        "member",
        False,
    )
    assert [one.name for one in crash.exceptions].count("GeneratorExit") == 1


@pytest.mark.parametrize(
    "wrap",
    [
        lambda text: f"`{text.strip()}`\n\nHelp?",
        lambda text: repr({"error": "failed", "traceback": text.splitlines(keepends=True)}),
        lambda text: 'time,message,pod\n1,"{}",api\n'.format(text.replace('"', '""')),
        lambda text: text.replace("  File", "> File", 1) + "\nSystem Info\n\n> OS: Linux\n",
        lambda text: (
            "python : " + text.replace("\n", "\nAt line:1 char:1\n+ python main.py\n+ ~~~~~~\n\n", 1)
        ),
        lambda text: text.replace(", line ", ",\nline "),
    ],
    ids=["inline-code", "list-repr", "csv", "loguru-marker-in-an-issue", "powershell", "mail"],
)
def test_rarer_wrappings(wrap):
    assert only(wrap(CLEAN)).exceptions == only(CLEAN).exceptions


def test_a_message_that_goes_on_with_another_error():
    message = "Worker failed:\nValueError: no order"
    assert only(traceback_of(f"RuntimeError: {message}")).exception.message == message


def test_a_cut_end_keeps_its_frames_and_claims_no_error():
    raised = only("\n".join(CLEAN.splitlines()[:9])).exception
    assert (raised.type, len(raised.frames), raised.gapless) == ("", 4, False)
    assert "cut off" in raised.headline


def test_another_writer_between_frames_hides_none():
    lines = CLEAN.splitlines(keepends=True)
    assert (
        only("".join([*lines[:6], NOISE, *lines[6:-1], NOISE, lines[-1]])).exceptions
        == only(CLEAN).exceptions
    )


def test_lines_wrapped_by_a_narrow_terminal():
    wrapped = "\n".join(line[at : at + 80] for line in CLEAN.splitlines() for at in range(0, len(line), 80))
    assert places(only(wrapped).exception) == places(only(CLEAN).exception)


def test_tracebacks_of_two_containers_line_by_line():
    other = traceback_of("KeyError: 'order'", *[("/srv/app/jobs.py", n, "job") for n in range(14)])
    pairs = zip(CLEAN.splitlines(), other.splitlines(), strict=True)
    first, second = read_text("".join(f"api-1  | {one}\napi-2  | {two}\n" for one, two in pairs))
    assert (first.exceptions, second.exceptions) == (only(CLEAN).exceptions, only(other).exceptions)


@pytest.mark.parametrize(
    "above", [HEADLINE, f"```\n{HEADLINE}\n```\n\nStack trace:\n\n```", f"It raises `{HEADLINE}` here:"]
)
def test_the_error_above_its_frames(above):
    frames = "\n".join(CLEAN.splitlines()[-9:-1])
    for text in (f"{above}\n{frames}\n", in_a_large_log(f"{above}\n{frames}")):
        raised = only(text).exception
        assert (raised.headline, len(raised.frames), raised.gapless) == (HEADLINE, 4, False)


def test_several_errors_each_above_its_frames():
    text = 'KeyError: \'a\'\n  File "a.py", line 1, in a\n\nOSError: full\n  File "b.py", line 2, in b\n'
    assert [(crash.exception.type, places(crash.exception)) for crash in read_text(text)] == [
        ("KeyError", [("a.py", 1, "a")]),
        ("OSError", [("b.py", 2, "b")]),
    ]


def test_lambda():
    frame = '  File "/var/task/app.py", line 9, in handler\n    step()\n'
    logged = "[ERROR] KeyError: 'id'\rTraceback (most recent call last):\r" + frame.replace("  ", "\xa0\xa0")
    returned = json.dumps({"errorMessage": "'id'", "errorType": "KeyError", "stackTrace": [frame]})
    for text in (logged, returned):
        raised = only(text).exception
        assert (raised.headline, places(raised)) == ("KeyError: 'id'", [("/var/task/app.py", 9, "handler")])


@pytest.mark.parametrize(
    "chain",
    [
        "app/graph.py:12 -> approve\nlanggraph/config.py:29 -> get_config",
        "1. `app/graph.py:12` in `approve`\n2. `langgraph/config.py:29` in `get_config`",
        "- app/graph.py:12 (approve)\n- langgraph/config.py:29 (get_config)",
        "app/graph.py:12 approve > langgraph/config.py:29 get_config",
        "app/graph.py, line 12, in approve()\n  → langgraph/config.py, line 29, in get_config()",
        "langgraph/config.py:29 get_config\n  ← app/graph.py:12 approve",
    ],
)
def test_condensed_chains(chain):
    for text in (f"{HEADLINE}\n\n{chain}\n", f"{chain}\n{HEADLINE}\n"):
        raised = only(text).exception
        assert places(raised) == [("app/graph.py", 12, "approve"), ("langgraph/config.py", 29, "get_config")]
        assert (raised.headline, raised.top_seen, raised.gapless) == (HEADLINE, False, False)


def test_colab_with_links_and_folded_frames():
    raised = only("""\
---------------------------------------------------------------------------
KeyError                                  Traceback (most recent call last)
[<ipython-input-7-1c2d>](https://localhost:8080/#) in <cell line: 2>()
      1 graph = build()
----> 2 graph.invoke({})

9 frames
[/usr/local/lib/python3.11/dist-packages/langgraph/graph/state.py](https://localhost:8080/#) in _route(x)
     88         if x:
---> 89             return self.ends[x]

KeyError: 'tools'
""").exception
    assert [(frame.line, frame.function, frame.code) for frame in raised.frames] == [
        (2, "<module>", "graph.invoke({})"),
        (89, "_route", "return self.ends[x]"),
    ]
    assert (raised.frames[1].owner.package, raised.gapless) == ("langgraph", False)


def test_vs_code_with_links_and_a_truncated_middle():
    path = "~/app/.venv/lib/python3.12/site-packages/langgraph/pregel/main.py"
    raised = only(f"""\
KeyError                                  Traceback (most recent call last)
Cell In[4], [line 1](vscode-notebook-cell:?execution_count=4&line=1)
----> [1](vscode-notebook-cell:?execution_count=4&line=1) graph.invoke({{}})

File [{path}:3094](https://file+.vscode-resource.vscode-cdn.net/{path}:3094), in Pregel.invoke(self, input)
   <a href='file:///{path}?line=3092'>3093</a> chunks = []
-> <a href='file:///{path}?line=3093'>3094</a> for chunk in self.stream(
...
---> 12     return state["tools"]

KeyError: 'tools'
Output is truncated. View as a scrollable element or open in a text editor.
""").exception
    assert places(raised) == [("Cell In[4]", 1, "<module>"), (path, 3094, "invoke")]
    assert (raised.message, raised.frames[1].code) == ("'tools'", "for chunk in self.stream(")
    assert not raised.gapless


def test_an_issue_copied_from_its_web_page():
    """The page has eaten the indentation, `<module>` and the underscores of `__init__`."""
    trace = CLEAN.replace("<module>", "").replace("langgraph/types.py", "langgraph/types/init.py")
    crash = only(f"""\
{HEADLINE} with ainvoke #34974
Open
Example Code
try:
    await agent.ainvoke(state)
except KeyError as error:
    raise ValueError("no decision") from error
Error Message and Stack Trace (if applicable)
{"".join(line.lstrip() for line in trace.splitlines(keepends=True))}Description
I get "RuntimeError: Called get_config outside..." on each run.
System Info
System Information
OS: Linux
Package Information
langgraph: 1.0.7
""")
    raised = crash.exception
    assert (f"{raised.type}: {raised.message}", crash.count, len(raised.frames)) == (HEADLINE, 1, 14)
    assert raised.frames[0].function == "<module>"
    assert raised.frames[-2].owner.path == "langgraph/types/__init__.py"
    assert crash.environment.packages["langgraph"].basis == "observed"


@pytest.mark.parametrize(
    "after",
    ["\nWe run it in Docker.", "I tried twice.", "$ ls", NOISE, "INFO:     Shutting down", "\nPython 3.10"],
)
def test_what_follows_is_not_the_message(after):
    assert only(CLEAN + after).exceptions == only(CLEAN).exceptions


@pytest.mark.parametrize("form", ["{}", "Output:\n```\n{}```\nSee above."])
def test_a_message_of_several_paragraphs(form):
    message = "Could not import faiss.\n\nInstall it first."
    assert only(form.format(traceback_of(f"ImportError: {message}"))).exception.message == message


@pytest.mark.parametrize(
    "prefix", ["", "WARNING:lib.serde:", "2026-11-03 10:15:42,120 - lib.serde - WARNING - ", "[warning] "]
)
def test_a_logged_warning_counts_with_or_without_a_log_format(prefix):
    warning = "Could not reconstruct shop.Order from checkpoint"
    log = f"{prefix}{warning}\n2026-11-03 10:15:42,121 INFO Skipping the cache\n{CLEAN}"
    assert only(log).warnings == (warning,)


def test_warnings_next_to_the_traceback_and_no_others():
    far = "/srv/app/a.py:1: UserWarning: long ago\n" + NOISE * 6
    near = "/srv/app/a.py:2: RuntimeWarning: coroutine 'run' was never awaited\n  run()\n"
    text = far + near + CLEAN + "sys:1: ResourceWarning: unclosed socket\n"
    for wrapped in (text, LINE_WRAPPERS["compose"](text), in_a_large_log(text)):
        assert only(wrapped).warnings == (
            "RuntimeWarning: coroutine 'run' was never awaited",
            "ResourceWarning: unclosed socket",
        )


def test_secrets_are_removed():
    key = "sk-" + "a1B2" * 8
    crash = only(traceback_of(f"ValueError: bad key {key}").replace("step()", f'connect(api_key="{key}")'))
    assert key not in repr(crash)


@pytest.mark.parametrize("ending", ["", "\nKeyError: 'id'"])
@pytest.mark.parametrize("indent", ["", "  "])
def test_the_debugger_of_vs_code_shows_the_innermost_call_first(indent, ending):
    [crash] = read_text(
        "Exception has occurred: KeyError\n'id'\n"
        f'{indent}File "/app/tools.py", line 2, in find\n{indent * 2}return row["id"]\n'
        f'{indent}File "/app/main.py", line 9, in <module>\n{indent * 2}find(row){ending}'
    )

    assert crash.exception.headline == "KeyError: 'id'"
    assert places(crash.exception) == [("/app/main.py", 9, "<module>"), ("/app/tools.py", 2, "find")]
