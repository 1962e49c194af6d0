# /// script
# requires-python = "==3.10.*"
# dependencies = []
#
# [tool.uv]
# exclude-newer = "2026-12-25T00:00:00Z"
# ///
from typing import NotRequired, TypedDict


class State(TypedDict):
    draft: NotRequired[str]


assert State.__optional_keys__ == {"draft"}
