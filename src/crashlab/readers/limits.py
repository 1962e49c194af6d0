"""How much a reader takes. docs/inputs.md states the same numbers."""

from crashlab.model import InputError

LINE_BYTES = 1 << 20
TRACEBACK_BYTES = 4 << 20
MESSAGE_CHARACTERS = 20_000
MESSAGE_LINES = 200
FRAMES = 20_000
EXCEPTIONS = 1_000
NESTING = 200
GROUPS = 5_000
WARNINGS = 20
COMPARED = 200
"""With how many crashes of its type a lone error line is compared, to see if it only quotes one."""

SHORTEN = "Cut out its repeated middle, keep its top and its end, and try again."


def too_many(what: str, limit: int) -> InputError:
    return InputError(f"A crash in the input has more than {limit:,} {what}.", SHORTEN)


def too_deep() -> InputError:
    return too_many("levels of chained or nested exceptions", NESTING)


def line_too_long() -> InputError:
    return InputError(
        f"A line of the input is longer than {LINE_BYTES >> 20} MiB.",
        "Put each record on a line of its own (for a JSON array: jq -c '.[]'), or give just the traceback.",
    )
