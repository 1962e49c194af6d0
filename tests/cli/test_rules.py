import json

from crashlab.catalog import BUILT_IN, rule_files
from tests.support import crashlab


def test_list_names_every_rule():
    listed = json.loads(crashlab("rules", "list", "--format", "json").stdout)["rules"]
    assert {rule["slug"] for rule in listed} == set(rule_files(BUILT_IN))
    assert "thread-id-not-passed" in crashlab("rules", "list").stdout


def test_show_explains_a_rule():
    shown = crashlab("rules", "show", "async-run-config-before-python-311").stdout
    assert "Does not help" in shown
    assert "On Python 3.10 and older" in shown


def test_show_suggests_a_close_name():
    result = crashlab("rules", "show", "thread-id-not-past")
    assert result.returncode == 2
    assert "Did you mean thread-id-not-passed" in result.stderr
