"""GitHub's webhooks. A delivery only says where to look, so a late or replayed one does no harm."""

import hashlib
import hmac
import json
from typing import NamedTuple
from urllib.parse import parse_qs

import msgspec
from msgspec import Struct

from crashlab.model import InputError
from crashlab.readers.github import Comment, Issue, Repository


class Delivery(NamedTuple):
    """An issue to read again, or with no `number`, a repository. Plain values, fit for a job queue."""

    repository: str
    number: int | None


class _Payload(Struct):
    repository: Repository
    issue: Issue | None = None
    comment: Comment | None = None


def verify_signature(secret: str, body: bytes, signature: str | None) -> bool:
    """Whether `signature`, the X-Hub-Signature-256 header, is right. With no secret, none is."""
    expected = "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    given = (signature or "").encode(errors="replace")
    return bool(secret) and hmac.compare_digest(expected.encode(), given)


def read_delivery(event: str, body: bytes) -> Delivery | None:
    """What a verified delivery asks for, if anything. `event` is the X-GitHub-Event header."""
    if event not in ("issues", "issue_comment", "repository"):
        return None
    try:
        # A webhook sends a form unless its content type is set to JSON.
        text = parse_qs(body.decode())["payload"][0] if body.startswith(b"payload=") else body
        payload = msgspec.convert(json.loads(text), _Payload)
    except (ValueError, KeyError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(
            f"The body is not a GitHub `{event}` event.", "Point only GitHub's webhook at this address."
        ) from error
    if payload.issue is None:
        return Delivery(payload.repository.full_name, None)
    if payload.issue.pull_request is not None or (payload.comment and payload.comment.is_marked):
        return None
    return Delivery(payload.repository.full_name, payload.issue.number)
