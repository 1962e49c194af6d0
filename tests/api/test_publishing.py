"""A cause that `prove` found without a rule is a cause wherever the user sends it."""

import json

import pytest

from crashlab import InputError, diagnose
from crashlab.api import publisher_for
from tests.monitor.harness import until
from tests.outside.github import REPOSITORY
from tests.support import crashlab

CAUSE = "The crash stops with lib 2.0"
PASTE = """\
Traceback (most recent call last):
  File "/srv/site-packages/lib/__init__.py", line 2, in work
ValueError: {}
"""


@pytest.fixture
def script(shop, index):
    index.publish("lib", "1.0", "def work():\n    raise ValueError('boom')")
    index.publish("lib", "2.0", "def work():\n    pass")
    return shop.script("import lib\nlib.work()\n", "lib==1.0")


def test_it_shows_in_an_alert_and_on_the_dashboard_until_the_group_regresses(
    script, shop, launch, own_webhook, monkeypatch
):
    server = launch("serve", "--alert", own_webhook.url).ready()
    project = server.project()
    project.crash("boom")
    project.crash("another")
    other, group = project.diagnosed(2)
    assert group["findings"][0]["engine"] is None
    monkeypatch.setenv("CRASHLAB_TOKEN", project.token)
    diagnosis = shop.prove(script)

    with pytest.raises(InputError, match="holds another crash"):
        publisher_for(other["url"])(diagnosis)
    publisher_for(group["url"])(diagnosis)
    publisher_for(group["url"])(diagnosis)

    [alert] = until(lambda: [each for each in own_webhook.about(project) if "Cause proven" in each["title"]])
    assert f"Cause (proven): {CAUSE}\nFix: Upgrade to lib 2.0" in alert["message"]
    assert [each["kind"] for each in project.alerts()] == ["new", "new", "proven"]
    [known] = project.groups(cause="known")
    assert [known["findings"][0][key] for key in ("engine", "rule", "title")] == ["experiment", None, CAUSE]
    for page in (f"/projects/{project.id}", f"/groups/{group['id']}"):
        assert CAUSE in project.get(page).text
    assert "Cause proven" in project.get("/alerts").text

    project.set_status(group, "resolved")
    project.crash("boom")
    until(lambda: not project.groups(cause="known"))

    monkeypatch.setenv("CRASHLAB_TOKEN", "revoked")
    with pytest.raises(InputError, match="answered 401"):
        publisher_for(group["url"])


def test_it_shows_on_the_site_and_in_the_comment(script, github, data, tmp_path):
    def watch():
        result = crashlab("watch", REPOSITORY, "--once", "--comment", "--site", tmp_path / "site")
        assert result.returncode == 0, result.stderr

    watch()
    github.open_issue(PASTE.format("boom"))
    watch()
    assert github.comments(1) == []

    result = crashlab("prove", script, "--publish", f"{REPOSITORY}#1")
    assert result.returncode == 0, result.stderr
    watch()

    [comment] = github.comments(1)
    assert "**Cause (proven)**" in comment["body"] and CAUSE in comment["body"].replace("\\", "")
    [page] = (tmp_path / "site" / "causes").iterdir()
    assert (
        CAUSE in page.read_text() and f"causes/{page.name}" in (tmp_path / "site" / "index.html").read_text()
    )
    report = json.loads((tmp_path / "site" / "reports" / REPOSITORY / "1.json").read_text())
    assert report["diagnoses"][0]["boundaries"][0]["first_fixed"] == "2.0"


def test_what_is_not_proven_is_not_published(github, data):
    github.open_issue(PASTE.format("boom"))
    with pytest.raises(InputError, match="Nothing was proven"):
        publisher_for(f"{REPOSITORY}#1")(diagnose(PASTE.format("boom")).diagnoses[0])
    with pytest.raises(InputError, match="neither a group nor an issue"):
        publisher_for("site/")
