"""Boundaries among the releases of tiny packages, and where release lists come from."""

import base64
import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from crashlab.api.proving import weigh
from crashlab.catalog import Catalog
from crashlab.lab import Plan, study
from crashlab.model import Boundary
from tests.packages.indexes import Index

BAD = """
def work(size=0):
    if size == 0:
        raise ValueError(f"no size for object {id(work)}")
"""
GOOD = BAD.replace("size=0", "size=1")
CALL = "import lib\nlib.work()\n"


def rows(diagnosis, name):
    return {row.value: row for row in diagnosis.experiments if row.name == name}


def test_both_boundaries_are_found_past_releases_that_cannot_be_judged(shop, index):
    for minor in range(64):
        if minor == 19:
            index.publish("lib", "1.19", GOOD, requires=["absent"])
        elif minor == 42:
            index.publish("lib", "1.42", "raise ImportError('broken release')")
        else:
            index.publish("lib", f"1.{minor}", BAD if 20 <= minor < 42 else GOOD)
    index.publish("lib", "1.43rc1", GOOD)

    diagnosis = shop.prove(shop.script(CALL, "lib==1.30"))

    assert diagnosis.boundaries == (Boundary("lib", "1.20", "1.43"),)
    tried = rows(diagnosis, "lib")
    assert {value: tried[value].outcome for value in ("1.18", "1.19", "1.20", "1.41", "1.42", "1.43")} == {
        "1.18": "passes",
        "1.19": "inconclusive",
        "1.20": "same-crash",
        "1.41": "same-crash",
        "1.42": "other-crash",
        "1.43": "passes",
    }
    assert len(tried) <= 20
    assert tried["1.43"].trials >= 5
    assert tried["1.41"].trials >= 3
    [finding] = diagnosis.findings
    assert (finding.rule, finding.certainty) == (None, "proven")
    assert finding.title == "The crash starts with lib 1.20 and stops with lib 1.43"
    assert diagnosis.next_step.startswith("The smallest change that passes: upgrade to lib 1.43.")
    assert "-def work(size=0):\n+def work(size=1):" in diagnosis.listings[0].text
    assert diagnosis.divergence.file.endswith("lib/__init__.py")
    assert diagnosis.divergence.text.startswith("`size == 0` is true in the failing run")


def test_a_dependency_that_is_not_on_the_stack_is_found(shop, index):
    index.publish("lib", "1.0", "import dep\ndef work():\n    dep.call(proxies=None)", requires=["dep"])
    for minor in range(6):
        index.publish("dep", f"0.{minor}", "def call(proxies): ..." if minor < 3 else "def call(): ...")
    assert shop.prove(shop.script(CALL, "lib", "dep==0.3")).boundaries == (Boundary("dep", "0.3", None),)


def test_one_run_clears_many_dependencies_and_halving_finds_the_one_at_fault(shop, index):
    idle = [f"idle{number}" for number in range(7)]
    for name in idle:
        for version in ("1.0", "2.0", "3.0"):
            index.publish(name, version)
    for version in ("1.0", "2.0", "3.0"):
        index.publish("dep", version, f"size = {int(version == '1.0')}")
    index.publish("lib", "1.0", "import dep\ndef work():\n    1 / dep.size", requires=[*idle, "dep"])

    diagnosis = shop.prove(shop.script(CALL, "lib", *(f"{name}==2.0" for name in (*idle, "dep"))))

    assert diagnosis.boundaries == (Boundary("dep", "2.0", None),)
    assert rows(diagnosis, "8 packages")["newest"].outcome == "same-crash"
    assert sum(row.trials for row in diagnosis.experiments) <= 22


def test_a_rule_says_which_releases_to_try_first(shop, index):
    for minor in range(40):
        index.publish("lib", f"1.{minor}", BAD if 3 <= minor < 37 else GOOD)
    shop.rule("known", 'when = [{ package = "lib", version = ">=1.3.0,<1.37" }]')

    diagnosis = shop.prove(shop.script(CALL, "lib==1.20"))

    assert diagnosis.boundaries == (Boundary("lib", "1.3", "1.37"),)
    assert rows(diagnosis, "lib").keys() == {"1.2", "1.3", "1.36", "1.37"}


def test_a_package_that_only_drags_the_fix_along_gets_no_boundary(shop, index):
    through = "import dep\ndef work():\n    dep.work()"
    index.publish("lib", "1.0", through, requires=["dep"])
    index.publish("lib", "2.0", through, requires=["dep>=3"])
    for major in (1, 2, 3):
        index.publish("dep", f"{major}.0", BAD if major == 1 else GOOD)

    diagnosis = shop.prove(shop.script(CALL, "lib==1.0", "dep==1.0"), packages=("lib",))

    assert diagnosis.boundaries == (Boundary("dep", None, "2.0"),)
    assert rows(diagnosis, "lib")["2.0"].note == "also moves dep to 3.0"
    assert [finding.title for finding in diagnosis.findings] == ["The crash stops with dep 2.0"]


THROUGH = "import dep\ndef work():\n    dep.{}()"


@pytest.mark.parametrize("old_requirement", ["dep", "dep<2"])
def test_the_holder_is_named_though_it_cannot_run_without_its_carrier(shop, index, old_requirement):
    index.publish("lib", "1.0", THROUGH.format("old"), requires=[old_requirement, "idle"])
    either = "import dep\ndef work():\n    (getattr(dep, 'new', None) or dep.old)()"
    index.publish("lib", "2.0", either, requires=["dep>=2.3", "idle>=2"])
    index.publish("dep", "1.0", BAD + "old = work")
    for minor in range(4):
        index.publish("dep", f"2.{minor}", (BAD if minor < 1 else GOOD) + "new = work")
    for version in ("1.0", "2.0"):
        index.publish("idle", version)

    diagnosis = shop.prove(shop.script(CALL, "lib==1.0", "dep==1.0", "idle==1.0"))

    [boundary] = diagnosis.boundaries
    assert boundary == Boundary("dep", None, "2.1" if old_requirement == "dep" else "2.3")
    assert [finding.title for finding in diagnosis.findings] == [
        f"The crash stops with dep {boundary.first_fixed}"
    ]
    assert "lib" in diagnosis.next_step


def test_a_package_that_passes_without_what_it_brings_keeps_its_boundary(shop, index):
    index.publish("lib", "1.0", "from dep import old" + BAD, requires=["dep<2"])
    index.publish("lib", "2.0", "import dep" + GOOD, requires=["dep>=2"])
    index.publish("dep", "1.0", "old = 1")
    index.publish("dep", "2.0", "new = 1")
    assert shop.prove(shop.script(CALL, "lib==1.0")).boundaries == (Boundary("lib", None, "2.0"),)


def test_packages_that_run_only_together_get_no_boundary(shop, index):
    for version, name, source in (("1.0", "old", BAD), ("2.0", "new", GOOD)):
        index.publish("lib", version, THROUGH.format(name), requires=[f"dep=={version}"])
        index.publish("dep", version, f"{source}{name} = work")

    diagnosis = shop.prove(shop.script(CALL, "lib==1.0"))

    assert diagnosis.boundaries == ()
    [finding] = diagnosis.findings
    assert finding.title == "The crash stops when several packages move together (dep to 2.0, lib to 2.0)"


def test_of_packages_that_run_only_together_the_one_that_lost_a_name_gets_the_boundary(shop, index):
    for version, name, offered in (("1.0", "old", "work = 1"), ("2.0", "new", "")):
        index.publish("lib", version, f"from dep import {name}\n{offered}", requires=[f"dep=={version}"])
        index.publish("dep", version, f"{name} = 1")

    results = study(Plan(shop.script("from lib import work", "lib==2.0")))

    assert results.boundaries == (Boundary("lib", "2.0", None),)
    [finding] = weigh(results, Catalog()).findings
    assert finding.title == "The crash starts with lib 2.0"
    assert "had to change too (dep to 1.0)" in finding.explanation


def test_either_package_of_a_pair_may_mend_the_crash(shop, index):
    index.publish("dep", "1.0", BAD)
    index.publish("dep", "2.0", GOOD)
    index.publish("lib", "1.0", THROUGH.format("work"), requires=["dep"])
    index.publish("lib", "2.0", "import dep\ndef work():\n    dep.work(1)", requires=["dep"])
    index.publish("lib", "3.0", THROUGH.format("work"), requires=["dep>=2"])

    results = study(Plan(shop.script(CALL, "lib==1.0", "dep==1.0")))

    assert set(results.boundaries) == {Boundary("dep", None, "2.0"), Boundary("lib", None, "2.0")}
    assert "3.0" not in rows(results, "lib")


def test_a_package_and_its_pinned_core_are_one_release(shop, index):
    for version, source in (("1.0", GOOD), ("2.0", BAD)):
        check = f"import lib_core\nassert lib_core.version == {version}"
        index.publish("lib", version, check + source, requires=[f"lib-core=={version}"])
        index.publish("lib_core", version, f"version = {version}")
    assert shop.prove(shop.script(CALL, "lib==2.0")).boundaries == (Boundary("lib", "2.0", None),)


def test_a_package_that_raises_for_its_caller_is_not_searched_at_length(shop, index):
    for minor in range(30):
        index.publish("dep", f"1.{minor}", BAD if minor < 2 or minor == 29 else f"{BAD}raise ImportError")
    index.publish("lib", "1.0", THROUGH.format("work"), requires=["dep<1.29"])
    index.publish("lib", "1.1", "import dep\ndef work():\n    dep.work(1)", requires=["dep"])

    # The bare study, since the source of the releases would give the answer away.
    results = study(Plan(shop.script(CALL, "lib==1.0", "dep==1.0")))

    assert results.boundaries == (Boundary("lib", None, "1.1"),)
    assert rows(results, "dep").keys() == {"1.1", "1.4", "1.29"}


def test_a_search_never_moves_a_private_package_to_a_public_one(shop, index, tmp_path, monkeypatch):
    private = Index(tmp_path / "private")
    private.publish("lib", "1.0", THROUGH.format("work"), requires=["dep"])
    private.publish("lib", "2.0", THROUGH.format("work"), requires=["dep>=2"])
    private.publish("dep", "1.0", BAD)
    for name in ("lib", "dep"):
        index.publish(name, "99.0", GOOD)
    monkeypatch.delenv("UV_DEFAULT_INDEX")
    shop.write("requirements.txt", f"-i {index.url}\n--extra-index-url {private.url}\nlib==1.0\ndep==1.0")

    diagnosis = shop.prove(shop.write("main.py", CALL))

    assert diagnosis.boundaries == ()
    assert rows(diagnosis, "lib").keys() == {"2.0"}
    assert "dep 99.0 is not on the index" in rows(diagnosis, "lib")["2.0"].note


def test_a_fix_may_tie_a_package_to_an_index_of_its_own(shop, index, tmp_path):
    private = Index(tmp_path / "private")
    private.publish("lib", "1.0", GOOD)
    index.publish("lib", "1.0", BAD)
    tie = f'[tool.uv.sources]\nlib.index = "ours"\n[[tool.uv.index]]\nname = "ours"\nurl = "{private.url}"'
    fix = shop.script(CALL, "lib==1.0", name="fix.py", settings=tie + "\nexplicit = true")
    diagnosis = shop.prove(shop.script(CALL, "lib==1.0"), fixes=(fix,))
    assert [row.outcome for row in diagnosis.experiments if row.kind == "fix"] == ["passes"]


def test_an_override_stays_in_force_while_other_packages_change(shop, index):
    for version in ("1.0", "2.0"):
        index.publish("lib", version, "import dep\ndef work():\n    dep.work()", requires=["dep>=2"])
    index.publish("dep", "1.0", BAD)
    index.publish("dep", "2.0", GOOD)
    settings = '[tool.uv]\noverride-dependencies = ["dep==1.0"]'

    diagnosis = shop.prove(shop.script(CALL, "lib==1.0", settings=settings), packages=("lib",))

    assert diagnosis.boundaries == (Boundary("dep", None, "2.0"),)
    assert rows(diagnosis, "lib")["2.0"].outcome == "same-crash"


@pytest.fixture
def two_releases(index):
    index.publish("lib", "1.0", BAD)
    index.publish("lib", "2.0", GOOD)
    return (Boundary("lib", None, "2.0"),)


class PrivateIndex(SimpleHTTPRequestHandler):
    """Wants a password, and answers in JSON."""

    def do_HEAD(self):
        self.send_error(405)

    def do_GET(self):
        if self.headers["Authorization"] != f"Basic {base64.b64encode(b'me:opensesame').decode()}":
            return self.send_error(401)
        if self.path != "/lib/":
            return super().do_GET()
        names = [f"lib-{version}-py3-none-any.whl" for version in ("1.0", "2.0")]
        files = [{"filename": name, "url": name, "hashes": {}, "yanked": "2.0" in name} for name in names]
        self.send_response(200)
        self.send_header("Content-Type", "application/vnd.pypi.simple.v1+json")
        self.end_headers()
        return self.wfile.write(
            json.dumps({"meta": {"api-version": "1.0"}, "name": "lib", "files": files}).encode()
        )


def test_a_private_index_gets_its_credentials(shop, index, two_releases, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(PrivateIndex, directory=index.folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"our-own=http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("UV_INDEX_OUR_OWN_USERNAME", "me")
        monkeypatch.setenv("UV_INDEX_OUR_OWN_PASSWORD", "opensesame")
        try:
            diagnosis = shop.prove(shop.script(CALL, "lib==1.0"))
        finally:
            server.shutdown()
    assert diagnosis.boundaries == two_releases
    assert "upgrade to lib 2.0 (yanked)" in diagnosis.next_step


def test_the_search_starts_at_the_release_whose_source_mends_the_crash(shop, index):
    bug = "def work(size=None):\n    return size.real\n"
    for minor in range(40):
        index.publish("lib", f"1.{minor}", bug if minor < 27 else bug.replace("real", "real if size else 0"))

    diagnosis = shop.prove(shop.script(CALL, "lib==1.0"))

    assert diagnosis.boundaries == (Boundary("lib", None, "1.27"),)
    assert set(rows(diagnosis, "lib")) <= {"1.0", "1.26", "1.27"}
