"""The releases that a crash ran on, as its paths and messages give them away."""

import re
from collections.abc import Iterable
from functools import lru_cache

from crashlab.model import Environment, Raised, Version, canonical_name

_PATHS = "the paths in the traceback"
# The folder that holds the library comes first: the name of an environment can say anything.
_MINOR = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"/lib(?:64)?/(?:python|pypy)([23])\.(\d\d?)t?/",
        r"(?<!envs)/Python ?([23])\.?(\d\d?)(?:-\w+)?/Lib/",
        r"/Python/Python(3)(\d\d?)/site-packages/",
        r"(?:Python3?\.framework/Versions/|Library/Python/|Foundation\.Python\.|pythoncore-)(3)\.(\d\d?)(?!\d)",
        r"(?:\.cpython-|\.cp|/python)(3)(\d\d?)(?:t?-\w|\.pyc|\.zip)",
        r"(?:^|(?<!envs)/)python(3)\.(\d\d?)t?/(?:site-packages|dist-packages|asyncio|concurrent|\w+\.py$)",
        r"-py(3)\.(\d\d?)(?:/Lib/|\.egg)",
    )
]
_FULL = re.compile(
    r"(?:/versions/|/cpython-|/python/|/python@3\.\d\d?/|-python3-|/python-)(3\.\d\d?\.\d\d?)(?=[-/_+t])",
    re.IGNORECASE,
)
_VERSIONED_FOLDER = re.compile(
    r"(?:-packages/|-python3\.\d\d?-)([A-Za-z][\w.-]{0,60}?)-(\d+(?:\.\d+)+\w{0,10})"
    r"(?:-py[\w.-]{1,40}\.egg|\.dist-info|/lib)/"
)
_PYDANTIC_LINK = re.compile(r"errors\.pydantic\.dev/(\d+\.\d+(?:\.\d+)?)/")


def shown_by(exceptions: Iterable[Raised]) -> tuple[Environment, Environment]:
    """What the paths show, and what the messages suggest. The exception that matters has the first word."""
    python = ""
    packages: dict[str, Version] = {}
    linked: dict[str, Version] = {}
    for raised in exceptions:
        for frame in reversed(raised.frames):
            release, package = _in_path(frame.file)
            if not python or release.startswith(f"{python}."):
                python = release
            if package:
                packages.setdefault(package[0], Version(package[1], "observed", _PATHS))
        if not python and raised.name == "ImportError":
            python = _in_path(raised.message[:1000])[0]
        if link := _PYDANTIC_LINK.search(raised.message):
            linked.setdefault("pydantic", Version(link[1], "inferred", "the link in the error message"))
    return Environment(Version(python, "observed", _PATHS) if python else None, packages), Environment(
        None, linked
    )


@lru_cache(maxsize=4096)
def _in_path(file: str) -> tuple[str, tuple[str, str] | None]:
    path = re.sub(r"[\\/]+", "/", file)
    minor = next((f"{found[1]}.{found[2]}" for pattern in _MINOR if (found := pattern.search(path))), "")
    full = _FULL.search(path)
    python = full[1] if full and full[1].startswith(f"{minor}." if minor else "") else minor
    folder = _VERSIONED_FOLDER.search(path)
    return python, (canonical_name(folder[1]), folder[2]) if folder else None
