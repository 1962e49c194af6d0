"""A handler that fails hides the real error. A translation or a fallback does not."""

import linecache
import textwrap
import traceback

import pytest

from crashlab.readers import read_exception, read_text
from crashlab.readers.syntax import CONTEXT
from tests.readers.forms import only, traceback_of

LIBRARY = """
import contextlib, json, logging
logger = logging.getLogger("quiet")
class Refused(Exception): pass
class Other(Exception): pass
class Session:
    socket = None
    def __enter__(self): return self
    def __exit__(self, *error): raise OSError("the lock is not held")
    def close(self): self.socket.shutdown()
    def rollback(self): raise RuntimeError("no transaction")
    def on_llm_error(self, error): raise OSError("the tracer is down")
@contextlib.contextmanager
def opened():
    try:
        yield
    finally:
        Session().close()
@contextlib.contextmanager
def translated():
    try:
        yield
    except Refused:
        raise Other("try later")
def call(): raise Refused("over quota")
def look_up(): return {}["city"]
def describe(error): return error.body["text"]
def explain(error): raise Other("try later")
def keep(error): open("/no/such/folder/errors.log", "a")
def backup(): raise Other("the backup is down")
def compute(): return None.total
session, table = Session(), {}
"""


def crash_of(body):
    source = f"{LIBRARY}def main():\n{textwrap.indent(body, '    ')}\n"
    linecache.cache["/srv/app/desk.py"] = (len(source), None, source.splitlines(True), "/srv/app/desk.py")
    names = {"__name__": "__main__"}
    exec(compile(source, "/srv/app/desk.py", "exec"), names)
    with pytest.raises(Exception) as caught:
        names["main"]()
    crash = only("".join(traceback.format_exception(caught.value)))
    assert crash.fingerprint == read_exception(caught.value).fingerprint
    assert len(crash.exceptions) == 2
    return crash


def handling(attempt, handler):
    return f"try:\n    {attempt}\nexcept Exception as e:\n    {handler}"


@pytest.mark.parametrize(
    "body",
    [
        "try:\n    reply = call()\nfinally:\n    print(reply)",
        "try:\n    reply = table['city']\nfinally:\n    print(reply)",
        "try:\n    call()\nfinally:\n    session.close()",
        "try:\n    look_up()\nfinally:\n    session.close()",
        "try:\n    call()\nfinally:\n    table['calls'] += 1",
        "with session:\n    call()",
        "with opened():\n    call()",
        handling("reply = call()", "return reply"),
        handling("reply = call()", "raise Other(reply)"),
        handling("call()", "session.rollback()"),
        handling("call()", "session.on_llm_error(e)"),
        handling("call()", "log.error('failed')"),
        handling("call()", "logger.error('failed: ' + e)"),
        handling("call()", "raise Other(e.message)"),
        handling("call()", "return describe(e)"),
        handling("call()", "keep(e)"),
        handling("table['name']", "raise look_up()"),
        handling("call()", "return json.dumps({'error': e})"),
        handling("call()", "status = e.args[1]"),
        handling("table['city']", "return e.message"),
        handling("json.loads('Sure!')", "print(table['reply'])"),
    ],
)
def test_a_failing_handler_hides_the_crash(body):
    assert crash_of(body).exception.link == "context"


@pytest.mark.parametrize(
    "body",
    [
        handling("table['city']", "raise Other('no such city')"),
        handling("table['city']", "raise AttributeError('city')"),
        handling("call()", "raise TypeError('not a model')"),
        handling("call()", "raise Other"),
        handling("call()", "explain(e)"),
        "with translated():\n    call()",
        handling("call()", "backup()"),
        handling("call()", "return compute()"),
        handling("call()", "return table['default']"),
        handling("reply = call()", "reply = table['default']"),
        handling("table['role']", "table['type']"),
        handling("table['total']", "table['total'] = compute()"),
        handling("int('x')", "number = table['x']"),
        handling("json.loads('Sure!')", "found = None.group(1)"),
        handling("import no_such_module", "log.warning('slow')"),
    ],
)
def test_a_translation_or_a_fallback_is_the_crash(body):
    assert crash_of(body).exception.link == "final"


@pytest.mark.parametrize(
    ("rest", "first"),
    [
        ("NameError: name 'logger' is not defined", "OSError"),
        ("AttributeError: 'NoneType' object has no attribute 'close'", "OSError"),
        ('  File "/srv/app/db.py", line 9, in rollback\nRuntimeError: no transaction', "OSError"),
        ("ValueError: no such city", "ValueError"),
    ],
)
def test_a_handler_whose_frames_are_cut_away(rest, first):
    assert only(f"{traceback_of('OSError: down')}\n{CONTEXT}\n\n{rest}").exception.type == first


def test_failing_finalizers_come_after_the_crash_that_left_their_objects_half_built():
    finalizer = traceback_of("AttributeError: no attribute 'pool'", ("/srv/app/db.py", 9, "__del__"))
    text = traceback_of("KeyError: 'DSN'") + f"Exception ignored in: <function Db.__del__>\n{finalizer}" * 3
    assert [crash.exception.type for crash in read_text(text)] == ["KeyError", "AttributeError"]
