"""How long a published file may be kept."""

from enum import Enum


class Caching(Enum):
    """How long a CDN or a browser may keep a file, as a Cache-Control header."""

    NEVER = "no-cache"
    BRIEFLY = "public, max-age=60"
    FOREVER = "public, max-age=31536000, immutable"
