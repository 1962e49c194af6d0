"""After a crash: what the operating system said, which a client may hide with `raise ... from None`."""

from __future__ import annotations

import errno

from .events import Event
from .stacks import Failure, is_a


def testify(failure: Failure) -> Event:
    # The resolver and TLS have numbers of their own.
    errors = (each for each in failure.errors if not is_a(each, "gaierror", "herror", "SSLError"))
    numbers = [each.errno for each in errors if isinstance(each, OSError) and type(each.errno) is int]
    return {"errno": sorted({errno.errorcode[each] for each in numbers if each in errno.errorcode}) or None}
