"""Applying a proof's fix.diff, a unified diff of one file."""

import re

_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+.*\n", re.MULTILINE)


def patched(text: str, diff: str) -> str:
    """The text after the diff. Raises ValueError if a hunk does not fit.

    As with patch(1), a hunk may have moved, so that an edit elsewhere in the text leaves the diff good.
    """
    _, *parts = _HUNK.split(diff)
    if not parts:
        raise ValueError("it is not a unified diff")
    lines = text.removesuffix("\n").split("\n")
    result: list[str] = []
    done = drift = 0
    for line, count, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        # Editors strip the space that marks an empty line of context.
        rows = [row or " " for row in body.rstrip("\n").split("\n")]
        old = [row[1:] for row in rows if row[0] in " -"]
        new = [row[1:] for row in rows if row[0] in " +"]
        # A hunk that only adds names the line before it.
        stated = int(line) if count == "0" else int(line) - 1
        places = [at for at in range(done, len(lines) + 1) if lines[at : at + len(old)] == old]
        if not places:
            raise ValueError(f"its hunk for line {line} does not fit")
        _, start = min((abs(at - stated - drift), at) for at in places)
        result += lines[done:start] + new
        done, drift = start + len(old), start - stated
    return "\n".join(result + lines[done:]) + "\n"
