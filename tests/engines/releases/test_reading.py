"""What is asked of an index, what is kept, and what happens when it fails."""

import os
from contextlib import closing

import pytest

from crashlab.api import Catalog, ReleaseAccess, diagnose_crashes
from crashlab.engines.releases import examining
from crashlab.model import Boundary
from crashlab.packages import shelf, source_archives
from crashlab.packages.bounded_cache import BoundedCache
from crashlab.readers import read_text
from tests.engines.releases.index import RangeIndex
from tests.engines.releases.test_later_fixes import BUG, FAILING, RUN

FIXED = BUG.replace(FAILING, f"    if not usage:\n        return 0\n{FAILING}")
ANSWER = (Boundary("lib", first_fixed="1.1"),)


@pytest.mark.parametrize("serves_ranges", [True, False])
def test_a_wheel_is_read_in_parts_where_the_index_allows_and_only_once(index, diagnose, serves_ranges):
    ballast = {"weights.bin": os.urandom(1 << 20).hex()}
    index.history("lib", {"__init__.py": BUG} | ballast, {"__init__.py": FIXED} | ballast)
    index.serves_ranges = serves_ranges

    assert diagnose(RUN, lib="1.0").boundaries == ANSWER
    assert (index.sent < 500_000) == serves_ranges
    index.asked.clear()
    assert diagnose(RUN, lib="1.0").boundaries == ANSWER
    assert index.asked == ["/lib/"]


def test_nothing_fetched_is_run(index, diagnose, tmp_path):
    index.history("lib", BUG, f"{FIXED}\nopen({str(tmp_path / 'ran')!r}, 'w')")

    assert diagnose(RUN, lib="1.0").boundaries == ANSWER
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("folder", ["", "src/"])
def test_a_release_without_a_wheel_is_read_from_its_source_archive(index, diagnose, folder):
    index.publish_source("lib", "1.0", BUG, folder)
    index.publish_source("lib", "1.1", FIXED, folder)
    index.publish("lib", "1.2", FIXED)

    assert diagnose(RUN, lib="1.0").boundaries == ANSWER
    index.asked.clear()
    assert diagnose(RUN, lib="1.0").boundaries == ANSWER
    assert index.asked == ["/lib/"]


def test_a_source_archive_tells_its_requirements_and_is_unpacked_within_a_bound(index, diagnose, monkeypatch):
    index.publish_source("lib", "1.0", "import tides")
    with monkeypatch.context() as patch:
        patch.setattr(source_archives, "_MOST_UNPACKED", 10)
        assert "too large to unpack" in " ".join(diagnose("import lib", lib="1.0").not_checked)

    assert '"lib[sea]"' in diagnose("import lib", lib="1.0").findings[0].fixes[0].text


def test_a_dropped_connection_is_tried_again(index, diagnose):
    index.history("lib", BUG, FIXED)
    index.drops = 1

    assert diagnose(RUN, lib="1.0").boundaries == ANSWER


def test_the_cache_drops_what_was_used_longest_ago(index):
    for key in ("used", "unused", "new"):
        with closing(BoundedCache("releases", 2500)) as cache:
            if key == "new":
                cache.get("used")
            cache.put(key, os.urandom(1000))

    with closing(BoundedCache("releases", 2500)) as cache:
        assert [key for key in ("used", "unused", "new") if cache.get(key)] == ["used", "new"]


def test_a_damaged_cache_costs_only_downloads(index, diagnose, tmp_path):
    index.history("lib", BUG, FIXED)
    diagnose(RUN, lib="1.0")
    [file] = (tmp_path / "cache").rglob("files.sqlite")
    file.write_bytes(b"torn" * 1000)

    assert diagnose(RUN, lib="1.0").boundaries == ANSWER
    assert not file.exists()


@pytest.mark.parametrize(
    ("harm", "reason"),
    [
        (lambda index, patch: setattr(index, "status", 503), "answered 503"),
        (lambda index, patch: index.close(), "cannot be read"),
        (lambda index, patch: index.wheels.update(dict.fromkeys(index.wheels, b"<html>")), "is not a wheel"),
        (lambda index, patch: patch.setattr(shelf, "MOST_REQUESTS", 2), "the limit of 2 requests"),
        (lambda index, patch: patch.setattr(examining, "SECONDS", 0), "the limit of 0 s"),
    ],
)
def test_the_rest_of_the_diagnosis_comes_and_says_what_was_not_read(
    index, diagnose, monkeypatch, harm, reason
):
    index.history("lib", BUG, FIXED)
    harm(index, monkeypatch)

    diagnosis = diagnose(RUN, lib="1.0")

    assert diagnosis.findings[0].certainty == "possible"
    assert any(note.startswith("The releases of lib") and reason in note for note in diagnosis.not_checked)


def test_a_private_package_is_asked_only_of_its_own_index_and_never_for_strangers(index, tmp_path):
    with closing(RangeIndex()) as private:
        private.history("lib", BUG, FIXED)
        crashes = read_text(private.crash(tmp_path, RUN, lib="1.0"))
        (tmp_path / "pyproject.toml").write_text(
            '[project]\nname = "app"\nversion = "1"\ndependencies = ["lib"]\n'
            '[tool.uv.sources]\nlib = { index = "own" }\n'
            f'[[tool.uv.index]]\nname = "own"\nurl = "{private.url}"\nexplicit = true\n'
        )

        [own] = diagnose_crashes(crashes, catalog=Catalog(), releases=ReleaseAccess())
        [published] = diagnose_crashes(crashes, catalog=Catalog(), releases=ReleaseAccess(published=True))

    assert (own.boundaries, index.asked) == (ANSWER, [])
    assert (published.boundaries, published.crash.inferred_packages) == ((), {})
    assert private.url.removeprefix("http://") not in repr(published)
