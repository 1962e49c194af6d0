"""Rule feeds, good and bad, and crashes that only their rules explain."""

import json
import shutil
from datetime import datetime, timedelta, timezone

from tuf.api.metadata import Metadata

from crashlab.api.feeds import publish_rules
from crashlab.catalog.feed.bundle import Bundle
from crashlab.catalog.feed.keys import Keys
from crashlab.catalog.feed.publishing import Publisher
from crashlab.version import __version__


def traceback(error="QuotaLedgerError: ledger `eu-west` is sealed", function="book"):
    """By default, a crash that no built-in rule knows and that `rule_text()` explains."""
    return (
        "Traceback (most recent call last):\n"
        '  File "/srv/app/main.py", line 9, in <module>\n'
        f"    {function}()\n"
        f'  File "/srv/app/ledger.py", line 4, in {function}\n'
        "    raise error\n"
        f"{error}\n"
    )


def rule_text(title="The ledger {ledger} was sealed", *, type="QuotaLedgerError", more=""):
    return f"""
title = "{title}"
severity = "high"
dimension = "control-flow"
explanation = "A sealed ledger takes no more bookings."
fixes = ["Open a new ledger in place of {{ledger}}."]
{more}

[[symptom]]
type = "{type}"
message = 'ledger (?P<ledger>.+) is sealed'
"""


def write_rule(folder, slug="sealed-ledger", text=None):
    (folder / slug).mkdir(parents=True, exist_ok=True)
    (folder / slug / "rule.toml").write_text(text or rule_text(), encoding="utf-8")
    return folder


class Feed:
    """A feed in a folder. Its URL is that folder, or where `web.serving_folder(feed.folder)` serves it."""

    def __init__(self, home):
        self.home = home
        self.folder, self.keys, self.rules = home / "feed", home / "keys", home / "rules"
        self.root = self.keys / "1.root.json"

    @property
    def environment(self):
        return {"CRASHLAB_FEED_URL": str(self.folder), "CRASHLAB_FEED_ROOT": str(self.root)}

    def publish(self, rules=None, **options):
        """Publish the built-in rules and these, given as {slug: text}."""
        shutil.rmtree(self.rules, ignore_errors=True)
        for slug, text in (rules or {}).items():
            write_rule(self.rules, slug, text)
        return publish_rules(str(self.folder), self.keys, [self.rules] if rules else [], **options)

    def publish_unchecked(self, added, *, built_in=None, crashlab=None, version=1):
        """Sign a bundle that this release of `rules publish` would not make."""
        bundle = Bundle(version, crashlab or __version__, built_in or {}, added)
        Publisher(str(self.folder), self.keys).publish(bundle, days=1)

    def alter(self, pattern):
        """Change the newest file that matches, keeping its length and its JSON sound."""
        path = max(self.folder.glob(pattern), key=lambda path: (path.stat().st_mtime_ns, path.name))
        content = path.read_bytes()
        altered = content.replace(b"Open a new", b"Drop every").replace(b'"expires":"2', b'"expires":"3')
        assert altered != content and json.loads(altered)
        path.write_bytes(altered)

    def expire(self):
        """As if nobody had signed it again in time."""
        path = self.folder / "metadata" / "timestamp.json"
        timestamp = Metadata.from_file(str(path))
        timestamp.signed.expires = datetime.now(timezone.utc).replace(microsecond=0) - timedelta(hours=1)
        timestamp.signed.version += 1
        timestamp.sign(Keys(self.keys).signer("timestamp"))
        timestamp.to_file(str(path))
