"""What the hooks of one process share."""

from __future__ import annotations

import sys
from errno import EACCES

from ..bounds import Files, Outside
from ..ledger import Ledger

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

UNSEEN = "which cannot be confined on this system"


class Guard:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.files = Files(ledger)
        self.checks: dict[str, Callable[..., None]] = {}
        """By audit event. Each gets the event's arguments, and may raise `Outside`."""

    def start(self) -> None:
        def audit(event: str, arguments: tuple[Any, ...]) -> None:
            if event in self.checks:
                self.enforce(self.checks[event], *arguments)

        sys.addaudithook(audit)

    def enforce(self, check: Callable[..., None], /, *arguments: Any, **options: Any) -> None:
        try:
            check(*arguments, **options)
        except Outside as attempt:
            self.ledger.add("stopped", str(attempt))
            raise PermissionError(EACCES, f"crashlab stopped an attempt to {attempt}") from None
