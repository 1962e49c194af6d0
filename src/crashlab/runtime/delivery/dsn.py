"""The address of a project on a crashlab server."""

from __future__ import annotations

import re
from zlib import crc32

_FORM = (
    r"(https?)://([\w.~-]+)(?::[^@/]*)?@([\w.-]+|\[[\da-fA-F:.]+\])(:\d{1,5})?((?:/[\w.~%-]+)*)/([\w-]+)/?"
)


class Dsn:
    def __init__(self, text: str) -> None:
        found = re.fullmatch(_FORM, text, re.ASCII)
        if found is None:
            raise ValueError("is not of the form https://KEY@HOST/PROJECT")
        scheme, self.key, self.host, port, prefix, project = found.groups("")
        self.url = f"{scheme}://{self.host}{port}{prefix}/api/{project}/crashlab/"
        self.folder = f"{project}-{crc32(self.url.encode()):08x}"
        """Names this project's spool. The key is left out, so that a new key takes over what was waiting."""
