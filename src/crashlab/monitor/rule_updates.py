"""Keeping a running server's rules current."""

import logging
import threading

from crashlab.api import active_catalog, feed_source, update_rules
from crashlab.model import InputError, cleaned
from crashlab.report import printable

from .jobs import Jobs, Runner
from .settings import Settings
from .store.documents import share

PROBLEMS = "rule-problems"
"""The shared value that says why the rules could not be updated."""
_LOOK_SECONDS = 10
_log = logging.getLogger("crashlab")


class RuleSource:
    """This machine's rules: the built-in ones, the installed feed and the team's folders."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._catalog = active_catalog(*settings.rule_folders)
        self._reloading = threading.Lock()
        self._noting = threading.Lock()
        self._complaints: dict[str, str | None] = {}
        # A feed with no pinned root is a mistake in the settings, and is best heard of at the start.
        feed_source()

    def keep_in_force(self, jobs: Jobs, runner: Runner) -> None:
        """Make these the rules of every process, now and whenever they change."""
        with jobs.database.write() as connection:
            share(connection, PROBLEMS, {})
        runner.catalog.publish(self._catalog)
        runner.repeat_here(_LOOK_SECONDS, lambda: self._reload(jobs, runner))
        # The feed is installed in the data folder, so each server fetches it for itself.
        runner.repeat_here(self._settings.feed_interval, lambda: self._update_feed(jobs, runner))

    def _update_feed(self, jobs: Jobs, runner: Runner) -> None:
        try:
            changed = feed_source() is not None and update_rules().changed
        except InputError as error:
            self._note(jobs, "feed", error)
            return
        self._note(jobs, "feed", None)
        if changed:
            self._reload(jobs, runner)

    def _reload(self, jobs: Jobs, runner: Runner) -> None:
        with self._reloading:
            try:
                catalog = active_catalog(*self._settings.rule_folders)
            except InputError as error:
                self._note(jobs, "folders", error)
                return
            self._note(jobs, "folders", None)
            if catalog.version != self._catalog.version:
                runner.catalog.publish(catalog)
                self._catalog = catalog
                _log.info("The rules changed; diagnosing the unresolved groups again")

    def _note(self, jobs: Jobs, source: str, error: InputError | None) -> None:
        """Tell the log and the dashboard when the feed or the folders are refused, or no longer are."""
        complaint = cleaned(str(error)) if error else None
        with self._noting:
            if self._complaints.get(source) == complaint:
                return
            if complaint:
                _log.error("The rules stay as they are. %s", printable(complaint))
            complaints = self._complaints | {source: complaint}
            with jobs.database.write() as connection:
                share(connection, PROBLEMS, {name: text for name, text in complaints.items() if text})
            self._complaints = complaints
