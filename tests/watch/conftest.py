from contextlib import closing

import pytest

from crashlab.readers.github import GitHub
from crashlab.watch import Watcher, WatchSettings
from tests.outside.feeds import write_rule
from tests.outside.fixtures import data, feed, github, s3, s3_server, sleepless  # noqa: F401
from tests.outside.github import REPOSITORY, TOKEN


@pytest.fixture
def rules(tmp_path):
    return write_rule(tmp_path / "rules")


@pytest.fixture
def site(tmp_path):
    return tmp_path / "site"


@pytest.fixture
def watch(github, sleepless, rules, site):  # noqa: F811
    """One pass of a new watcher, as after a restart. It must have no problems, unless `failing`."""

    def one_pass(*repositories, token=TOKEN, delivery=None, failing=False, **options):
        defaults = {"site": str(site), "site_url": "https://reports.example/x/", "rules": (rules,)}
        settings = WatchSettings(repositories or (REPOSITORY,), **defaults | options)
        client = GitHub(github.url, token, clock=sleepless.clock)
        with closing(Watcher(settings, github=client)) as watcher:
            outcome = watcher.handle(delivery) if delivery else watcher.poll()
        assert bool(outcome.problems) == failing, outcome.problems
        return outcome

    return one_pass
