import json
import os
import shutil
import subprocess
import sys
import time
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler

import pytest
from click.testing import CliRunner
from tuf.api.metadata import Metadata

import crashlab
from crashlab.api.active_rules import active_catalog
from crashlab.api.feeds import feed_source, resign_feed, update_rules
from crashlab.catalog import BUILT_IN, load_catalog
from crashlab.catalog.feed import bundle as _bundle
from crashlab.catalog.feed import publishing, updating
from crashlab.catalog.feed.keys import Keys
from crashlab.cli import main
from crashlab.model import InputError
from tests.outside.feeds import Feed, rule_text, traceback, write_rule
from tests.outside.web import serving, serving_folder

SLUG = "sealed-ledger"
GOOD, NEWER = {SLUG: rule_text("Good")}, {SLUG: rule_text("Newer")}


def run(*arguments):
    return CliRunner().invoke(main, ["rules", *map(str, arguments)])


def title(slug=SLUG):
    rule = active_catalog().get(slug)
    return rule and rule.title


@pytest.fixture
def subscribed(feed):
    """The feed, with its first rules installed over HTTP."""
    feed.publish(GOOD)
    with serving_folder(feed.folder) as url:
        update_rules(url, feed.root)
        yield feed


def test_a_published_rule_explains_a_crash_that_none_did(feed):
    def causes():
        return [finding.rule for finding in crashlab.diagnose(traceback()).diagnoses[0].findings]

    assert SLUG not in causes()
    published = run("publish", feed.folder, "--keys", feed.keys, "--rules", write_rule(feed.rules))
    assert str(feed.root) in published.output
    assert run("update", "--url", feed.folder, "--root", feed.root).output == f"Updated: {SLUG}\n"
    assert causes()[0] == SLUG
    assert run("update").output == "The rules are up to date.\n"
    run("update", "--forget")
    assert SLUG not in causes()


def test_no_feed_is_followed_by_default_or_without_a_pinned_root(feed, monkeypatch):
    assert feed_source() is None
    assert "No rule feed is configured" in run("update").output
    feed.publish(GOOD)
    monkeypatch.setenv("CRASHLAB_FEED_URL", feed.folder.as_uri())
    assert "No root is pinned" in run("update").output
    monkeypatch.setenv("CRASHLAB_FEED_ROOT", str(feed.root))
    assert update_rules().changed


def test_rules_are_changed_and_withdrawn(subscribed):
    before = active_catalog().version
    subscribed.publish(NEWER)
    assert (update_rules().updated, title()) == ((SLUG,), "Newer")
    assert active_catalog().version != before
    subscribed.publish()
    assert update_rules().removed == (SLUG,)
    assert active_catalog() == load_catalog(BUILT_IN)


def roll_back(feed):
    old = (feed.folder / "metadata/timestamp.json").read_bytes()
    feed.publish(GOOD)
    update_rules()
    (feed.folder / "metadata/timestamp.json").write_bytes(old)


def sign_with_other_keys(feed):
    impostor = Feed(feed.home / "impostor")
    impostor.publish(NEWER)
    shutil.copytree(impostor.folder, feed.folder, dirs_exist_ok=True)


def append_to_rules(feed):
    for path in feed.folder.glob("targets/*"):
        path.write_bytes(path.read_bytes() + b" " * 100)


BAD_FEEDS = {
    "altered rules": (lambda feed: feed.alter("targets/*"), "altered"),
    "lengthened rules": (append_to_rules, "altered"),
    "altered targets": (lambda feed: feed.alter("metadata/*.targets.json"), "altered"),
    "altered snapshot": (lambda feed: feed.alter("metadata/*.snapshot.json"), "altered"),
    "altered timestamp": (lambda feed: feed.alter("metadata/timestamp.json"), "altered"),
    "other keys": (sign_with_other_keys, "not signed under the pinned root"),
    "rolled back": (roll_back, "rolled back"),
    "expired": (Feed.expire, "expired"),
    "not metadata": (lambda feed: (feed.folder / "metadata/timestamp.json").write_text("<html>"), "invalid"),
    "missing rules": (lambda feed: shutil.rmtree(feed.folder / "targets"), "cannot be fetched"),
    "invalid TOML": (lambda feed: feed.publish_unchecked(NEWER | {"bad": "= ="}), "Rule bad is invalid"),
    "unknown field": (lambda feed: feed.publish_unchecked({SLUG: rule_text(more='run = "x"')}), "invalid"),
    "invalid pattern": (lambda feed: feed.publish_unchecked({SLUG: rule_text(type="(")}), "invalid"),
    "path as a name": (lambda feed: feed.publish_unchecked({"../up": rule_text()}), "invalid"),
    "newer format": (lambda feed: feed.publish_unchecked(NEWER, version=2), "newer crashlab"),
}


@pytest.mark.parametrize("kind", BAD_FEEDS)
def test_a_bad_feed_is_refused_and_the_last_good_rules_stay(subscribed, kind):
    spoil, reason = BAD_FEEDS[kind]
    subscribed.publish(NEWER)
    spoil(subscribed)
    result = run("update")
    assert result.exit_code == 2
    assert "refused" in result.output
    assert reason in result.output
    assert title() == "Good"


def test_a_mended_feed_is_taken_again(subscribed):
    subscribed.publish_unchecked({"bad": "= ="})
    with pytest.raises(InputError):
        update_rules()
    subscribed.publish(NEWER)
    assert update_rules().changed


def test_a_redirect_is_not_followed(subscribed):
    good = feed_source().url

    class Redirect(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(302)
            self.send_header("Location", good + self.path)
            self.end_headers()

    with serving(Redirect) as url, pytest.raises(InputError, match=f"moved to {good}"):
        update_rules(url)
    assert feed_source().url == good


@pytest.mark.parametrize("content", [None, b"", b"\xff", b"{}"])
def test_an_unusable_root_is_explained(subscribed, tmp_path, content):
    if content is not None:
        (tmp_path / "root.json").write_bytes(content)
    with pytest.raises(InputError, match=r"N\.root\.json"):
        update_rules(root=tmp_path / "root.json")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_root_saved_on_windows_is_the_same_root(subscribed, tmp_path, encoding):
    (tmp_path / "root.json").write_text(subscribed.root.read_text() + "\r\n", encoding)
    subscribed.publish(NEWER)
    assert update_rules(root=tmp_path / "root.json").changed


def test_a_rule_for_a_newer_crashlab_is_skipped_and_listed(subscribed):
    subscribed.publish(NEWER | {"future": rule_text(more='requires = ">=99"\nnew_field = 1')})
    assert "Skipped: Rule future needs crashlab >=99" in run("update").output
    assert "future needs crashlab" in run("list").output
    assert (title(), title("future")) == ("Newer", None)


def test_a_newer_publishers_rule_that_we_cannot_read_is_skipped(subscribed):
    subscribed.publish_unchecked(NEWER, built_in={"future": rule_text(more="new_field = 1")}, crashlab="99")
    assert update_rules().skipped[0].startswith("Rule future needs crashlab 99")
    assert title() == "Newer"


def test_an_old_feed_does_not_shadow_the_rules_of_an_upgraded_crashlab(subscribed, monkeypatch):
    one, two = load_catalog(BUILT_IN).rules[:2]
    stale = rule_text("Stale")
    subscribed.publish_unchecked(GOOD | {one.slug: stale}, built_in={two.slug: stale, "retired": stale})
    update_rules()
    assert list(map(title, [one.slug, two.slug, "retired", SLUG])) == ["Stale", "Stale", "Stale", "Good"]
    monkeypatch.setattr(_bundle, "__version__", "99")
    assert list(map(title, [one.slug, two.slug, "retired", SLUG])) == [one.title, two.title, None, "Good"]
    assert one.slug in active_catalog().skipped[0]


def test_team_rules_win_over_the_feed(subscribed, tmp_path, monkeypatch):
    folders = [write_rule(tmp_path / name, text=rule_text(name)) for name in ("first", "second", "given")]
    monkeypatch.setenv("CRASHLAB_RULES", os.pathsep.join(map(str, folders[:2])))
    assert title() == "second"
    assert active_catalog(folders[2]).get(SLUG).title == "given"


@pytest.mark.parametrize(("content", "reason"), [("{", "invalid"), ('{"version": 2}', "newer crashlab")])
def test_with_an_unusable_installed_feed_the_built_in_rules_still_work(subscribed, data, content, reason):
    (data / "feed/installed.json").write_text(content)
    assert active_catalog().rules == load_catalog(BUILT_IN).rules
    assert reason in active_catalog().skipped[0]
    assert update_rules(str(subscribed.folder), subscribed.root).changed


def test_without_tuf_an_installed_feed_is_read_and_updating_says_what_to_install(subscribed):
    program = "import sys; sys.modules.update(tuf=None, httpx=None); import crashlab.cli as c; c.main()"
    command = [sys.executable, "-c", program, "rules"]
    assert SLUG in subprocess.check_output([*command, "list"], text=True)
    result = subprocess.run([*command, "update"], capture_output=True, text=True)
    assert (result.returncode, "`server` extra" in result.stderr) == (2, True)


def test_signing_again_revives_a_feed_and_needs_only_the_timestamp_key(subscribed):
    subscribed.expire()
    for path in [*subscribed.keys.glob("root-*.pem"), *subscribed.keys.glob("targets-*.pem")]:
        path.unlink()
    assert run("publish", subscribed.folder, "--keys", subscribed.keys, "--resign").exit_code == 0
    assert not update_rules().changed
    with pytest.raises(InputError, match=r"The targets key .* is missing"):
        subscribed.publish(NEWER)


def test_signing_again_never_vouches_for_altered_rules(subscribed):
    subscribed.alter("metadata/*.targets.json")
    with pytest.raises(InputError, match="signed with these keys"):
        resign_feed(str(subscribed.folder), subscribed.keys)


@pytest.mark.parametrize("key", ["root", "targets", "timestamp"])
def test_subscribers_follow_a_rotated_key_from_their_old_pin(subscribed, key):
    old = Feed(subscribed.home / "old")
    shutil.copytree(subscribed.keys, old.keys)
    subscribed.publish(NEWER, rotate=[key])
    assert update_rules().changed
    old.folder = subscribed.folder
    with pytest.raises(InputError, match="rotated"):
        old.publish(GOOD)


def test_a_key_that_was_rotated_out_signs_nothing_that_is_accepted(subscribed):
    old = Feed(subscribed.home / "old")
    shutil.copytree(subscribed.keys, old.keys)
    subscribed.publish(GOOD, rotate=["targets", "timestamp"])
    update_rules()
    old.publish(NEWER)
    with pytest.raises(InputError, match="not signed under the pinned root"):
        update_rules(str(old.folder))


def test_keys_are_private_and_can_be_encrypted(feed, monkeypatch):
    monkeypatch.setenv("CRASHLAB_KEY_PASSPHRASE", "open sesame")
    feed.publish(GOOD)
    keys = list(feed.keys.glob("*.pem"))
    assert [(path.stat().st_mode & 0o777, "ENCRYPTED" in path.read_text()) for path in keys] == [
        (0o600, True)
    ] * 3
    assert not any(b"PRIVATE" in path.read_bytes() for path in feed.folder.glob("*/*"))
    monkeypatch.delenv("CRASHLAB_KEY_PASSPHRASE")
    with pytest.raises(InputError, match="CRASHLAB_KEY_PASSPHRASE"):
        feed.publish(NEWER)


def test_only_the_text_of_rules_is_published(feed):
    (write_rule(feed.rules) / SLUG / "repro.py").write_text("print('a program')")
    run("publish", feed.folder, "--keys", feed.keys, "--rules", feed.rules, "--no-built-in")
    [target] = feed.folder.glob("targets/*")
    bundle = json.loads(target.read_text())
    assert (bundle["built_in"], bundle["added"]) == ({}, {SLUG: rule_text()})


def test_mistakes_in_publishing_are_refused_and_change_nothing(feed, tmp_path):
    feed.publish(GOOD)
    before = sorted(tmp_path.rglob("*.json"))
    for options, message in [
        (["--keys", feed.folder / "keys"], "would be published"),
        (["--keys", tmp_path / "other"], "not made with the keys"),
        (["--keys", tmp_path / "other", "--resign"], "no keys"),
        (["--keys", feed.keys, "--rules", write_rule(tmp_path / "bad", text="= =")], "invalid"),
        (["--keys", feed.keys, "--rules", feed.rules / SLUG], "no rule in"),
        (["--keys", feed.keys, "--no-built-in"], "no rules to publish"),
        (["--keys", feed.keys, "--resign", "--rotate", "root"], "neither rules nor keys"),
    ]:
        result = run("publish", feed.folder, *options)
        assert (result.exit_code, message in result.output) == (2, True), result.output
    assert sorted(tmp_path.rglob("*.json")) == before


@pytest.mark.parametrize("pin", ["1.root.json", "2.root.json"])
def test_following_another_feed_does_not_open_the_first_to_a_rollback(feed, pin):
    feed.publish(GOOD, built_in=False, rotate=["targets"])
    old = (feed.folder / "metadata/timestamp.json").read_bytes()
    feed.publish(NEWER, built_in=False)
    update_rules(str(feed.folder), feed.root)
    other = Feed(feed.home / "other")
    other.publish(GOOD, built_in=False, rotate=["targets"])
    update_rules(str(other.folder), other.root)
    (feed.folder / "metadata/timestamp.json").write_bytes(old)
    with pytest.raises(InputError, match="rolled back"):
        update_rules(str(feed.folder), feed.keys / pin)


def test_what_an_earlier_release_knew_against_rollbacks_still_holds(subscribed, data):
    roll_back(subscribed)
    [trusted] = data.glob("feed/trusted*")
    trusted.rename(data / "feed/trusted")
    with pytest.raises(InputError, match="rolled back"):
        update_rules()


def test_a_new_timestamp_key_undoes_versions_that_were_run_up(subscribed, monkeypatch):
    with monkeypatch.context() as thief:
        thief.setattr(publishing.Publisher, "_next_version", lambda _: 10**15)
        resign_feed(str(subscribed.folder), subscribed.keys)
    update_rules()
    subscribed.publish(NEWER, built_in=False, rotate=["timestamp"])
    assert update_rules().changed
    timestamp = json.loads((subscribed.folder / "metadata/timestamp.json").read_text())
    assert timestamp["signed"]["version"] < time.time() + 60


@pytest.mark.parametrize("role", ["targets", "snapshot"])
def test_signing_again_never_vouches_for_an_older_file_under_a_newer_name(subscribed, role):
    subscribed.publish(NEWER, built_in=False)
    shutil.copyfile(*sorted(subscribed.folder.glob(f"metadata/*.{role}.json")))
    with pytest.raises(InputError, match="signed with these keys"):
        resign_feed(str(subscribed.folder), subscribed.keys)


def test_every_root_gets_published_and_followed_however_many(subscribed):
    keys = Keys(subscribed.keys)
    root, signer = Metadata(keys.root()), keys.signer("root")
    for version in range(2, 259):
        root.signed.version = version
        root.sign(signer)
        root.to_file(str(subscribed.keys / f"{version}.root.json"))
    resign_feed(str(subscribed.folder), subscribed.keys)
    assert (subscribed.folder / "metadata/258.root.json").exists()
    subscribed.publish(NEWER, built_in=False, rotate=["targets"])
    assert update_rules(str(subscribed.folder)).changed


def test_rules_that_subscribers_would_refuse_for_their_size_are_not_published(feed):
    with pytest.raises(InputError, match="Subscribers refuse more than"):
        feed.publish_unchecked({SLUG: "#" * updating.LARGEST_BUNDLE})
    assert not feed.folder.exists()


def test_passing_faults_of_the_server_are_tried_again(feed, monkeypatch):
    faults = [503, None]

    class Flaky(SimpleHTTPRequestHandler):
        def do_GET(self):
            if not faults:
                super().do_GET()
            elif status := faults.pop():
                self.send_error(status)

    monkeypatch.setattr(updating, "_RETRY_PAUSES", (0, 0))
    feed.publish(GOOD, built_in=False)
    with serving(partial(Flaky, directory=feed.folder)) as url:
        assert update_rules(url, feed.root).changed
        faults += [503] * 3
        with pytest.raises(InputError, match="cannot be fetched"):
            update_rules()


def test_a_subscribers_key_need_not_list_the_bucket(feed, monkeypatch):
    class Unlistable(SimpleHTTPRequestHandler):
        """AWS answers such a key 403 for a missing file. SeaweedFS cannot be made to."""

        def send_error(self, *_):
            super().send_error(403)

    feed.publish(GOOD, built_in=False)
    with serving(partial(Unlistable, directory=feed.home)) as url:
        monkeypatch.setenv("AWS_ENDPOINT_URL", url)
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "reader")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "its-secret")
        assert update_rules("s3://feed", feed.root).changed
