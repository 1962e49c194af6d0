import httpx
import pytest

from crashlab.api.feeds import publish_rules, update_rules
from crashlab.model import InputError
from crashlab.storage import Caching, open_destination
from tests.outside.feeds import write_rule


@pytest.mark.parametrize("kind", ["folder", "bucket"])
def test_folders_and_buckets_behave_alike(kind, request, tmp_path):
    address = str(tmp_path / "new") if kind == "folder" else request.getfixturevalue("s3").new_prefix()[0]
    destination = open_destination(address)
    assert (destination.names(), destination.read("a/b.json")) == (set(), None)
    for content in (b"1", b"2"):
        destination.write("a/b.json", content, Caching.BRIEFLY)
    destination.write(".empty", b"", Caching.NEVER)
    assert {"a/b.json", ".empty"} <= destination.names()
    assert (destination.read("a/b.json"), destination.read(".empty")) == (b"2", b"")
    for _ in range(2):
        destination.delete("a/b.json")
    assert destination.read("a/b.json") is None


def test_a_feed_in_a_bucket_is_cached_rightly_and_can_be_followed(s3, feed):
    bucket, url = s3.new_prefix()
    publish_rules(bucket, feed.keys, [write_rule(feed.rules)])
    assert httpx.get(f"{url}/metadata/timestamp.json").headers["cache-control"] == "no-cache"
    assert "immutable" in httpx.get(f"{url}/metadata/1.root.json").headers["cache-control"]
    assert update_rules(url, feed.root).updated == ("sealed-ledger",)
    assert not update_rules(bucket, feed.root).changed


def test_wrong_credentials_are_explained_without_showing_them(s3, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-the-secret")
    with pytest.raises(InputError, match="AWS_") as raised:
        open_destination(s3.new_prefix()[0]).write("a", b"", Caching.NEVER)
    assert "not-the-secret" not in str(raised.value)


def test_a_bucket_without_credentials_is_refused_before_any_request():
    with pytest.raises(InputError, match="no credentials"):
        open_destination("s3://bucket/prefix")


def test_a_file_in_place_of_the_folder_is_explained(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Cannot use the folder"):
        open_destination(str(tmp_path / "file")).write("a", b"", Caching.NEVER)
