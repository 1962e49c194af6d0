"""Patterns in rules. RE2 matches in linear time, so a downloaded rule cannot hang us."""

import re
from functools import lru_cache
from typing import cast


@lru_cache(maxsize=4096)
def compile_pattern(pattern: str) -> "re.Pattern[str]":
    """Compile with RE2, whose patterns have the interface of the standard library's."""
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return cast("re.Pattern[str]", re2.compile(pattern, options))
    except re2.error as error:
        raise ValueError(f"the pattern {pattern!r} is not valid RE2") from error
