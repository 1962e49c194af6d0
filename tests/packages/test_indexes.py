"""Release lists and files."""

import json
import os
import subprocess

import pytest
from uv import find_uv_bin

from crashlab.model import InputError
from crashlab.packages.indexes import Indexes, Unavailable
from crashlab.packages.script_environment import script_python
from crashlab.packages.uv import NotInstallable

OURS = '[[index]]\nname = "our-own"\nurl = "PRIVATE"\n'


def indexes(world, settings=""):
    world.write({"uv.toml": settings})
    return Indexes.of(world.folder)


def versions(releases):
    return [str(release.version) for release in releases]


def test_a_release_has_its_files_and_what_the_index_says_of_them(world):
    def entry(version, kind="-py3-none-any.whl", **more):
        return {"filename": f"lib-{version}{kind}", "url": f"lib-{version}{kind}", "hashes": {}, **more}

    files = [
        entry("9.0", yanked="broken", **{"requires-python": ">=3.12"}),
        entry("1.0", **{"upload-time": "2025-02-01T00:00:00Z"}),
        entry("1.0", ".tar.gz", yanked=True, **{"upload-time": "2025-01-01T00:00:00Z"}),
        entry("2.0rc1"),
        entry("1.0", ".exe"),
    ]
    world.public.pages["lib"] = json.dumps({"files": files})
    found = indexes(world)
    first, _, last = releases = found.releases("Lib")
    assert versions(releases) == ["1.0", "2.0rc1", "9.0"]
    assert (first.uploaded, first.yanked, len(first.files)) == ("2025-01-01T00:00:00Z", False, 2)
    assert (last.yanked, last.files[0].requires_python) == (True, ">=3.12")
    assert versions(found.releases("lib", python="3.11.4")) == ["1.0", "2.0rc1"]


def test_a_download_is_checked_for_its_size_and_hash(world):
    found = indexes(world)
    [file] = found.releases("dep")[0].files
    stored = world.public.folder / "dep" / file.filename
    assert found.download(file, limit=10_000) == stored.read_bytes()
    with pytest.raises(Unavailable, match="larger than 10 bytes"):
        found.download(file, limit=10)
    stored.write_bytes(b"other")
    with pytest.raises(Unavailable, match="does not match the hash"):
        found.download(file, limit=10_000)


@pytest.mark.parametrize(
    ("status", "settings", "goes_on"),
    [
        (404, OURS, True),
        (401, OURS, False),
        (403, OURS, False),
        (403, OURS + "ignore-error-codes = [403]", True),
        (401, OURS + "ignore-error-codes = [403]", False),
        (403, 'index-strategy = "unsafe-best-match"\n' + OURS, True),
    ],
)
def test_an_error_of_an_extra_index_ends_the_search_only_where_uv_ends_it(world, status, settings, goes_on):
    world.private.missing = status
    if goes_on:
        assert versions(indexes(world, settings).releases("dep")) == ["9.0"]
    else:
        with pytest.raises(Unavailable):
            indexes(world, settings).releases("dep")
        assert not world.public.asked


def test_a_public_package_with_the_name_of_a_private_one_is_left_out(world):
    found = indexes(world, 'index-strategy = "unsafe-best-match"\n' + OURS)
    assert versions(found.releases("lib", in_use="2.0")) == ["1.0", "2.0"]
    assert versions(found.releases("lib", in_use="9.0")) == ["1.0", "2.0", "9.0"]


@pytest.mark.parametrize("place", ["url", "variables", "netrc", "store", "keyring"])
def test_credentials_reach_their_index_and_no_other(world, monkeypatch, tmp_path, place):
    world.private.login = "me:p@ss"
    url, settings = world.private.url, ""
    if place == "url":
        url = url.replace("://", "://me:p%40ss@")
    elif place == "variables":
        monkeypatch.setenv("UV_INDEX_OUR_OWN_USERNAME", "me")
        monkeypatch.setenv("UV_INDEX_OUR_OWN_PASSWORD", "p@ss")
    elif place == "netrc":
        world.write({"netrc": "machine 127.0.0.1 login me password p@ss"})
        monkeypatch.setenv("NETRC", str(world.folder / "netrc"))
    elif place == "store":
        login = ["auth", "login", url, "--username", "me", "--password", "p@ss"]
        subprocess.run([find_uv_bin(), "--quiet", *login], check=True)
    else:
        url, settings = url.replace("://", "://me@"), 'keyring-provider = "subprocess"\n'
        world.write({"bin/keyring": '#!/bin/sh\n[ "$3" = me ] && echo p@ss\n'})
        (world.folder / "bin/keyring").chmod(0o755)
        monkeypatch.setenv("PATH", f"{world.folder / 'bin'}:{os.environ['PATH']}")
    found = indexes(world, settings + OURS.replace("PRIVATE", url))

    # The public index refuses any request that has credentials.
    assert world.build({"requirements.txt": "lib\ndep"}) == {"lib": "private 2.0", "dep": "public 9.0"}
    assert found.download(found.releases("lib")[-1].files[0], limit=10_000).startswith(b"PK")
    assert versions(found.releases("dep")) == ["9.0"]
    kept = [path for path in (tmp_path / "cache").rglob("*") if path.is_file() and not path.is_symlink()]
    assert not [path for path in kept if b"p@ss" in path.read_bytes() or b"p%40ss" in path.read_bytes()]


@pytest.mark.parametrize(
    "lines",
    [
        "-i http://sesame@HOST\nlib",
        "-i http://me:sesame@HOST\nlib",
        "-i http://HOST/sesame/simple\nlib",
        "--no-index\n-f http://sesame@HOST/lib/\nlib",
        "lib @ http://sesame@HOST/lib/lib-1.0-py3-none-any.whl?token=sesame",
        "http://sesame@HOST/lib.zip",
        "lib @@ http://sesame@HOST/lib.zip",
        "-r http://sesame@HOST/more.txt",
    ],
)
def test_no_error_shows_credentials(world, lines):
    world.private.login = "me:other"
    world.write({"main.py": "", "requirements.txt": lines.replace("HOST", world.private.url[7:])})
    with pytest.raises(InputError) as built:
        script_python(world.folder / "main.py")
    assert "sesame" not in str(built.value)
    found = Indexes.of(world.folder)
    assert "sesame" not in str([index.label for index in found.serving("lib")])
    if lines.startswith(("-i", "--no-index")):
        with pytest.raises(Unavailable, match=r"the index at 127\.0\.0\.1:\d+ answered 401"):
            found.releases("lib")


def test_a_source_archive_is_listed_without_being_fetched_and_is_not_built_against_the_settings(world):
    (world.private.folder / "source").mkdir()
    entry = {"filename": "source-1.0.tar.gz", "url": "/archive/source-1.0.tar.gz", "hashes": {}}
    world.private.pages["source"] = json.dumps({"files": [entry]})
    assert versions(indexes(world, "no-build = true\n" + OURS).releases("source")) == ["1.0"]
    with pytest.raises(NotInstallable, match="no usable wheels"):
        world.build({"requirements.txt": "source"})
    assert "archive" not in world.private.asked


def test_nothing_is_asked_offline(world):
    with pytest.raises(Unavailable, match="offline"):
        indexes(world, "offline = true").releases("lib")
    assert not world.public.asked
