"""What writers, Markdown and web pages do to a traceback."""

import html
import json

import pytest

from crashlab.readers import read_text
from tests.readers.forms import in_a_large_log, only, traceback_of
from tests.support import DATA, crashlab

MISREAD = DATA / "misread"
FRAMES = """\
  File "/srv/app/main.py", line 22, in <module>
    print(nearest(name))
  File "/srv/app/ports.py", line 18, in nearest
    return ports[name]
"""
ERROR = "KeyError: 'Oban'"
TRACE = f"Traceback (most recent call last):\n{FRAMES}{ERROR}"
LAST = ("/srv/app/ports.py", 18, "nearest")
PLACES = [("/srv/app/main.py", 22, "<module>"), LAST]


def read(text):
    raised = only(text).exception
    return f"{raised.type}: {raised.message}", [(one.file, one.line, one.function) for one in raised.frames]


def each_line(form, text=TRACE):
    return "\n".join(form.format(line, n=n) for n, line in enumerate(text.splitlines(), 1))


@pytest.mark.parametrize(("name", "expected"), json.loads((MISREAD / "expected.json").read_text()).items())
def test_what_a_person_reads(name, expected):
    raised = only((MISREAD / name).read_text()).exception
    assert raised.type == expected.get("type", "")
    assert expected.get("message", "") in raised.message
    assert expected.get("function", "") in ["", *(frame.function for frame in raised.frames)]


def test_a_torn_checkpoint_is_found_with_no_type_and_a_heading_for_an_error_line():
    report = json.loads(
        crashlab("diagnose", MISREAD / "heading-under-last-frame.txt", "--format=json").stdout
    )
    assert report["diagnoses"][0]["findings"][0]["rule"] == "list-mutated-while-packed"


@pytest.mark.parametrize("gap", ["", "\n"])
@pytest.mark.parametrize(
    "after",
    [
        "Description\n\nIt stops.",
        "Description:\nIt stops.",
        "### Description",
        "**Description**",
        "Reproducer",
        "Beschreibung",
        "Note: it worked last week",
        "Environment: Docker",
        "LangGraph: 1.0.7",
        "GitHub",
        "Error",
        "Thanks",
        "Expected behavior\nNo crash",
        "What am I doing wrong?",
        "---\nOS: Linux",
    ],
)
def test_what_follows_the_frames_is_not_their_error(gap, after):
    assert read(f"I get `{ERROR}`:\n\n{FRAMES}{gap}{after}\n") == (ERROR, PLACES)
    raised = only(f"{FRAMES}{gap}{after}\n").exception
    assert (raised.type, len(raised.frames), raised.gapless) == ("", 2, False)


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("raise Abort", "Abort"),
        ("raise self.problem", "Abort"),
        ("check()", "Forbidden: no access"),
        ("raise Problem(text)", "Problem: no access"),
        ("raise Refused(text)", "\nRefused: no access"),
        ("check()", "\nQuotaSpent: no access"),
        ("check()", "\nqueue.Full"),
    ],
)
def test_an_exception_with_a_plain_name_is_still_one(code, error):
    assert (
        only(traceback_of(error).replace("step()", code)).exception.headline == error.strip().split(".")[-1]
    )


@pytest.mark.parametrize(
    "above",
    [
        "Failure in worker 7: the port is not known",
        "Lookup failed: the port is not known",
        "`the port is not known`",
        "All I see is: `the port is not known`",
    ],
)
def test_a_message_with_no_type_belongs_to_the_frames_under_it(above):
    assert read(f"What I see\n\n{above}\n\n{FRAMES}\nDescription\n") == (": the port is not known", PLACES)


def test_a_heading_is_no_part_of_the_message():
    assert only(traceback_of("TimeoutError") + "\nReproduction\n\nRun it twice.").exception.message == ""


def test_a_log_has_no_title_and_no_cut_frames():
    assert read_text(in_a_large_log(FRAMES)) == []
    log = in_a_large_log(TRACE) + in_a_large_log("Error: cannot find the port")
    assert [crash.exception.message for crash in read_text(log)] == ["'Oban'", "cannot find the port"]


def test_the_error_is_in_the_title_far_above():
    assert read(f"# {ERROR}\n\n" + "graph.add_node(step)\n" * 40 + FRAMES) == (ERROR, PLACES)


@pytest.mark.parametrize("end", ["", "ValueErr", "\nBefore that it was `OSError: full`."])
def test_a_cut_end_is_read_from_the_raise(end):
    text = FRAMES.replace("return ports[name]", 'raise ValueError("no port")') + end
    assert read_text(text)[0].exception.headline == "ValueError: no port"


WRAPPED = {
    "backticks": f"`{TRACE}`",
    "backticks-from-a-frame": f"`{FRAMES}{ERROR}`",
    "backticks-in-a-sentence": f"I get `{FRAMES.lstrip()}{ERROR}` and no more.",
    "backtick-on-its-own-line": f"`{TRACE}\n`\nHelp",
    "backticks-round-other-output-too": f"I get `Starting up\n{TRACE}` and no more.",
    "backticks-above-and-below": f"`\n{TRACE}\n`",
    "two-backticks": f"``{FRAMES}{ERROR}``",
    "fence-without-breaks": f"```{FRAMES}{ERROR}```\nSee above",
    "fence-closed-on-the-error": f"```\n{TRACE}```\nSee above",
    "backticks-on-each-line": each_line("`{}`"),
    "backticks-on-each-paragraph": each_line("`{}`\n"),
    "backticks-on-one-line": "It says `" + " ".join(TRACE.split()) + "` and stops.",
    "quotes": f'It says "{TRACE}"\nWhy?',
    "quotes-from-a-frame": f'"{FRAMES.lstrip()}{ERROR}"',
    "curly-quotes": f"“{TRACE}”",
    "curly-paths": TRACE.replace(' "', " “").replace('",', "”,"),
    "block-quote": each_line("> {}"),
    "block-quote-twice": each_line(">> {}"),
    "block-quote-of-the-first-line": f"> {FRAMES}{ERROR}",
    "block-quote-of-backticks": each_line("> {}", f"`{TRACE}`"),
    "bullets": each_line("- {}"),
    "bullets-of-backticks": each_line("* `{}`"),
    "numbers": each_line("{n}. {}"),
    "in-a-list-item": "1. Run it\n2. See: " + each_line("   {}").lstrip(),
    "comments": each_line("# {}"),
    "bold-lines": each_line("**{}**"),
    "bold": f"**{TRACE}**",
    "italic": f"_{FRAMES.lstrip()}{ERROR}_",
    "under-a-heading": f"{FRAMES}\nException\n\n{ERROR}",
    "after-a-label": f"{FRAMES}\nError: {ERROR}",
    "bold-type": TRACE.replace("KeyError", "**KeyError**"),
    "error-in-backticks": f"{FRAMES}`{ERROR}`",
    "table-of-lines": "| Output |\n|---|\n" + each_line("| {} |"),
    "table-cell": "| Run | Result |\n| --- | --- |\n| 1 | " + TRACE.replace("\n", "<br>") + " |",
    "table-of-frames": f"{ERROR}\n\n| File | Line | Function |\n|--|--|--|\n"
    + "".join(f"| `{file}` | {line} | `{name}` |\n" for file, line, name in PLACES),
    "words-before-the-first-frame": f"The log ends with: {FRAMES.lstrip()}{ERROR}",
    "pre": f"<pre><code>{TRACE}</code></pre>\nSee above",
    "pre-on-lines": f"<details><pre>\n{TRACE}\n</pre></details>",
    "page": f"<html><body><p>It stops:</p><pre>{html.escape(TRACE)}</pre></body></html>",
    "page-of-rows": each_line('<div class="row">{}</div>', html.escape(TRACE, quote=False)).replace("\n", ""),
    "page-with-breaks": TRACE.replace("\n", "<br>\n"),
    "module-eaten": TRACE.replace("<module>", ""),
    "module-and-indentation-eaten": "\n".join(map(str.strip, TRACE.replace("<module>", "").splitlines())),
    "module-eaten-on-one-line": " ".join(
        TRACE.replace("<module>", "").replace("print", "port = str").split()
    ),
    "header-cut": TRACE[14:],
    "word-file-cut": FRAMES[4:] + ERROR,
    "path-wrapped-once": TRACE.replace("app/po", "app/po\n"),
}


@pytest.mark.parametrize("form", WRAPPED)
def test_a_traceback_in_any_wrapping(form):
    assert read(WRAPPED[form]) == (ERROR, PLACES)


@pytest.mark.parametrize(
    "text",
    [
        f'It fails at File "/srv/app/ports.py", line 18, in nearest with {ERROR}',
        f'It fails at `File "/srv/app/ports.py", line 18, in nearest` with `{ERROR}`.',
        f'I get `{ERROR}` from `File "/srv/app/ports.py", line 18, in nearest`, each time.',
        f'I get {ERROR}.\n\nThe last frame is File "/srv/app/ports.py", line 18, in nearest.',
        f'I get {ERROR} (File "/srv/app/ports.py", line 18, in nearest)',
        f"It breaks in `/srv/app/ports.py`, line 18, in `nearest`:\n\n{ERROR}",
        f"{ERROR}\n\nIt is raised at line 18 of /srv/app/ports.py, in nearest.",
        f"It fails at `/srv/app/ports.py:18 in nearest` for us.\n\n{ERROR}",
        f'`File "/srv/app/ports.py", line 18, in nearest` raises `{ERROR}`',
    ],
)
def test_a_frame_in_a_sentence(text):
    assert read(text) == (ERROR, [LAST])


def test_a_message_may_name_a_frame():
    error = 'ValueError: bad template at File "page.py", line 3, in render'
    assert read(traceback_of(error)) == (error, [("/srv/app/main.py", 3, "main")])


def test_a_cut_anywhere_in_the_first_frame():
    for at in range(FRAMES.index("22") + 1):
        error, places = read(FRAMES[at:] + ERROR)
        assert (error, [place[1:] for place in places]) == (ERROR, [(22, "<module>"), LAST[1:]]), at


def test_a_cut_anywhere_after_the_last_path():
    for at in range(TRACE.index("ports.py") + 8, TRACE.index("KeyError")):
        raised = only(TRACE[:at]).exception
        assert (raised.type, [frame.file for frame in raised.frames][1:]) == ("", [LAST[0]]), at


def test_a_cut_path_is_still_a_librarys():
    frame = only(f'ckages/tidebook/ports.py", line 18, in nearest\n{ERROR}').exception.frames[0]
    assert frame.owner[:2] == ("library", "tidebook/ports.py")


@pytest.mark.parametrize(
    "location",
    [
        "File [{0}:18](https://file+.vscode-resource.vscode-cdn.net{0}:18), in nearest(name)",
        "File [{0}:18](http://localhost:8888/lab/tree/ports.py#line=17), in Ports.nearest(self)",
        "File [{0}:18](app/ports.py#L18), in nearest(name)",
        "File [{0}:18], in nearest(name)",
        "[{0}:18], in nearest(name)",
        "[{0}](https://localhost:8080/#) in nearest(name)",
        "[{0}] in nearest(name)",
        "{0}:18, in nearest(name)",
        "File {0}:18, in nearest(name)",
    ],
)
@pytest.mark.parametrize("number", ["{}", "[{}]", "[{0}](vscode-notebook-cell:?line={0})"])
def test_notebook_links(location, number):
    text = f"{location.format(LAST[0])}\n     {number.format(17)} name = name.title()\n"
    text += f"---> {number.format(18)} return ports[name]\n\n{ERROR}"
    assert read(text) == read(f"`{text}`") == (ERROR, [LAST])


@pytest.mark.parametrize(
    "cell", ["[](https://localhost:8080/#) in <cell line: 2>()", " in ", "Cell In[4], [line 2]"]
)
def test_a_cell_whose_name_was_eaten(cell):
    raised = only(
        f"Timeout   Traceback (most recent call last)\n{cell}\n----> 2 ask()\n\nTimeout: slow"
    ).exception
    assert (raised.headline, [(one.line, one.function) for one in raised.frames]) == (
        "Timeout: slow",
        [(2, "<module>")],
    )


def test_names_that_markdown_has_eaten():
    raised = only(r"""Traceback (most recent call last):
File "", line 198, in _run_module_as_main
File "/srv/app/tides/init.py", line 1, in
from tides import ports
File "C:\app\.venv\Lib\site-packages\tidebook_init_.py", line 2, in
book = Book()
File "/srv/app/book.py", line 3, in init
tracing.init()
File "/srv/app/tracing.py", line 4, in init
return exporter(spans)
File "/srv/app/tracing.py", line 5, in call
raise ValueError("no spans")
ValueError: no spans""").exception
    assert [(frame.owner.origin, frame.owner.path, frame.function) for frame in raised.frames] == [
        ("stdlib", "runpy.py", "_run_module_as_main"),
        ("user", "/srv/app/tides/__init__.py", "<module>"),
        ("library", "tidebook/__init__.py", "<module>"),
        ("user", "/srv/app/book.py", "__init__"),
        ("user", "/srv/app/tracing.py", "init"),
        ("user", "/srv/app/tracing.py", "__call__"),
    ]


@pytest.mark.parametrize(
    "message",
    [
        "no <code> block in <b>reply</b>",
        "not JSON: see [the docs](https://shop.example/docs)",
        "expected <pre>...</pre>, got a<br>b",
        'bad link <a href="https://shop.example">here</a>',
        "got <html>\n<body>\n<h1>502 Bad Gateway</h1><br>\n<p>nginx</p>\n</body>\n</html>",
    ],
)
def test_tags_in_a_message_stay(message):
    trace = traceback_of(f"ValueError: {message}")
    forms = [
        trace,
        f"<pre>{trace}</pre>",
        f"<pre>{html.escape(trace)}</pre>",
        json.dumps({"exc_info": trace}),
    ]
    for text in (*forms, in_a_large_log(trace), f"<b>Help</b>\n\n```\n{trace}```"):
        assert only(text).exception.message == message


@pytest.mark.parametrize("form", ["<code>{}: {}</code>", "<p>I get <code>{}: {}</code></p>", "<b>{}</b>: {}"])
def test_tags_round_an_error_go(form):
    assert read(form.format("KeyError", "'Oban'")) == (ERROR, [])


@pytest.mark.parametrize(
    "title",
    [
        "# Error: cannot find the port",
        "Error: cannot find the port",
        "[BUG] Error when sailing: cannot find the port",
        "Title: Error in planner: cannot find the port",
        "Error in planner: cannot find the port #212",
        "## Planner fails: cannot find the port",
        "Traceback (most recent call last): when I sail",
    ],
)
def test_a_title_is_no_crash_next_to_a_traceback(title):
    for trace in (TRACE, FRAMES + ERROR):
        assert read(f"{title}\n\n{trace}") == (ERROR, PLACES)


def test_an_error_in_a_title_comes_after_the_traceback_however_often_it_is_repeated():
    crashes = read_text("ValueError: no route\n\n" * 3 + FRAMES + ERROR)
    assert [(crash.exception.type, len(crash.stack())) for crash in crashes] == [
        ("KeyError", 2),
        ("ValueError", 0),
    ]


def test_a_chain_that_is_cut_after_its_last_header_keeps_its_error():
    link = "The above exception was the direct cause of the following exception:"
    assert read(f"{TRACE}\n\n{link}\n\nTraceback (most recent call last):\n") == (ERROR, PLACES)


def test_a_traceback_in_the_place_of_a_message_is_the_cause():
    outer = '  File "/srv/app/team.py", line 7, in wrapper\n    raise Exception(format_exc())\n'
    crash = only(f"Traceback (most recent call last):\n{outer}Exception: {TRACE}\n")
    assert [(each.type, each.link) for each in crash.exceptions] == [
        ("KeyError", "cause"),
        ("Exception", "final"),
    ]


def test_a_path_that_is_wrapped_onto_a_line_of_its_own():
    wrapped = TRACE.replace('  File "', 'File\n"').replace(", line", ",\nline")
    assert read(wrapped) == (ERROR, PLACES)
