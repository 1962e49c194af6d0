"""A failure of a destination that its callers tell apart."""

from crashlab.model import InputError


class AccessDenied(InputError):
    """A bucket's 403. To a key that may not list the bucket, it is also the answer for a missing file."""
