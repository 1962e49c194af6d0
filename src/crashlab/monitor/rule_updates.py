"""Keeping a running server's rules current."""

import logging
import threading

from crashlab.api import active_catalog, feed_source, update_rules
from crashlab.model import InputError, cleaned
from crashlab.report import printable

from .jobs import Runner
from .settings import Settings

_LOOK_SECONDS = 10
_log = logging.getLogger("crashlab")


class RuleSource:
    """This machine's rules: the built-in ones, the installed feed and the team's folders."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._catalog = active_catalog(*settings.rule_folders)
        self._reloading = threading.Lock()
        self._complaints: dict[str, str] = {}
        # A feed with no pinned root is a mistake in the settings, and is best heard of at the start.
        feed_source()

    def keep_in_force(self, runner: Runner) -> None:
        """Make these the rules of every process, now and whenever they change."""
        runner.catalog.publish(self._catalog)
        runner.repeat_here(_LOOK_SECONDS, lambda: self._reload(runner))
        # The feed is installed in the data folder, so each server fetches it for itself.
        runner.repeat_here(self._settings.feed_interval, lambda: self._update_feed(runner))

    def _update_feed(self, runner: Runner) -> None:
        try:
            changed = feed_source() is not None and update_rules().changed
        except InputError as error:
            self._complain("feed", error)
            return
        self._complaints.pop("feed", None)
        if changed:
            self._reload(runner)

    def _reload(self, runner: Runner) -> None:
        with self._reloading:
            try:
                catalog = active_catalog(*self._settings.rule_folders)
            except InputError as error:
                self._complain("folders", error)
                return
            self._complaints.pop("folders", None)
            if catalog.version != self._catalog.version:
                runner.catalog.publish(catalog)
                self._catalog = catalog
                _log.info("The rules changed; diagnosing the unresolved groups again")

    def _complain(self, source: str, error: InputError) -> None:
        if self._complaints.get(source) != error.reason:
            _log.error("The rules stay as they are. %s", printable(cleaned(str(error))))
        self._complaints[source] = error.reason
