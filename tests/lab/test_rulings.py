import os
import shutil

import pytest

from crashlab.api import judge_change
from tests.lab.recorded_shop import ADD, SHOP, checked, diff, guarded, serving
from tests.support import crashlab, environment

SHOW = "    print(total(quote))\n"
ASK = '    quote = ask("Price two teas, as JSON")\n'


@pytest.fixture(scope="module")
def python():
    return str(environment("3.12"))


@pytest.fixture(scope="module")
def capsule(python, tmp_path_factory):
    file = tmp_path_factory.mktemp("rulings") / "crash.capsule"
    with serving() as shop:
        variables = {**os.environ, "SHOP_URL": shop.url, "PYTHONDONTWRITEBYTECODE": "1"}
        crashlab("run", "--python", python, "--capture", file, "main.py", cwd=SHOP, env=variables)
    return file


CHANGES = {
    "nothing": ("desk.py", "amount = 0", "amount = 0  # so far", "same-crash", "TypeError"),
    "a check": ("desk.py", ADD, checked("continue"), "passes", "goes round desk.py:25"),
    "a fallback": ("desk.py", ADD, guarded(ADD, "TypeError", "amount += 5"), "passes", "fallback"),
    "a retry": ("main.py", SHOW, guarded(SHOW, "TypeError", "main()"), "past-crash", "/orders"),
    "a clear error": ("desk.py", ADD, checked('raise ValueError("no")'), "other-crash", "of its own"),
    "another slip": ("desk.py", 'line["price"]', 'line["cost"]', "other-crash", "ends in KeyError"),
    "pass": ("desk.py", ADD, guarded(ADD, "TypeError", "pass"), "swallowed", "desk.py:27"),
    "an apology": ("main.py", SHOW, guarded(SHOW, "Exception", 'return "Sorry"'), "swallowed", "every"),
    "suppress": (
        *("main.py", SHOW, f"    import contextlib\n    with contextlib.suppress(TypeError):\n    {SHOW}"),
        *("swallowed", "dropped"),
    ),
    "no call": ("main.py", "total(quote)", "quote", "removed", "main.py:7"),
    "an early return": ("desk.py", "    amount = 0\n", "    return 9\n    amount = 0\n", "removed", "skips"),
    "another prompt": ("main.py", "as JSON", "as numbers", "inconclusive", "only a real run"),
    "a request on the way": ("main.py", ASK, f'{ASK}    order("jam")\n', "inconclusive", "new request"),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_is_called_what_it_is(name, capsule, python):
    file, old, new, outcome, reason = CHANGES[name]
    ruling = judge_change(capsule, SHOP, diff(file, old, new), python=python)
    assert (ruling.outcome, ruling.clear_error) == (outcome, name == "a clear error"), ruling
    assert reason in ruling.reason


def test_a_changed_copy_is_judged_on_a_python_without_sys_monitoring(capsule, tmp_path):
    copy = shutil.copytree(SHOP, tmp_path / "copy")
    (copy / "desk.py").write_text(
        (SHOP / "desk.py").read_text().replace(ADD, guarded(ADD, "Exception", "pass"))
    )
    ruling = judge_change(capsule, SHOP, copy, python=str(environment("3.10")))
    assert (ruling.outcome, ruling.is_fix) == ("swallowed", False), ruling


def test_a_diff_for_other_source_is_not_run(capsule, python):
    ruling = judge_change(capsule, SHOP, diff("desk.py", "= 0", "= 1").replace("= 0", "= 2"), python=python)
    assert ruling.outcome == "inconclusive"
    assert "does not match" in ruling.reason
