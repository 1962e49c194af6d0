"""An S3-compatible bucket, configured by the usual AWS_* variables."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import PurePosixPath

import obstore
from obstore.exceptions import BaseError, PermissionDeniedError
from obstore.store import S3Store

from crashlab.model import InputError, cleaned

from .caching import Caching
from .errors import AccessDenied

_CONTENT_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".json": "application/json",
    ".xml": "application/atom+xml; charset=utf-8",
}
_CREDENTIALS = (
    ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"),
    ("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"),
    ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",),
    ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
    ("AWS_METADATA_ENDPOINT",),
)


class Bucket:
    def __init__(self, address: str) -> None:
        self._address = cleaned(address)
        bucket, _, prefix = address.removeprefix("s3://").partition("/")
        if not bucket:
            raise InputError(f"{self._address} names no bucket.", "Give it as s3://BUCKET/PREFIX.")
        # Left without credentials, obstore asks the cloud's metadata address: a host that nobody named.
        anonymous = os.environ.get("AWS_SKIP_SIGNATURE", "").lower() == "true"
        if not (anonymous or any(all(map(os.environ.get, names)) for names in _CREDENTIALS)):
            raise InputError(
                f"There are no credentials for {self._address}.",
                "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and AWS_ENDPOINT_URL unless it is on AWS.",
            )
        endpoint = os.environ.get("AWS_ENDPOINT_URL") or os.environ.get("AWS_ENDPOINT", "")
        with self._explained():
            self._store = S3Store(
                bucket,
                prefix=prefix.strip("/") or None,
                client_options={"allow_http": endpoint.startswith("http://")},
                retry_config={"max_retries": 4, "retry_timeout": timedelta(minutes=1)},
            )

    def names(self) -> set[str]:
        with self._explained():
            return {entry["path"] for batch in obstore.list(self._store) for entry in batch}

    def read(self, name: str) -> bytes | None:
        with self._explained():
            try:
                return bytes(obstore.get(self._store, name).bytes())
            except FileNotFoundError:
                return None

    def write(self, name: str, content: bytes, caching: Caching) -> None:
        content_type = _CONTENT_TYPES.get(PurePosixPath(name).suffix, "text/plain; charset=utf-8")
        attributes = {"Content-Type": content_type, "Cache-Control": caching.value}
        with self._explained():
            obstore.put(self._store, name, content, attributes=attributes, use_multipart=False)

    def delete(self, name: str) -> None:
        with self._explained(), suppress(FileNotFoundError):
            obstore.delete(self._store, name)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError, ValueError) as error:
            detail = cleaned(str(error).partition("\n")[0])[:300]
            kind = AccessDenied if isinstance(error, PermissionDeniedError) else InputError
            raise kind(
                f"Cannot use the bucket {self._address}: {detail}",
                "Check that it exists, and the AWS_* settings for its endpoint, region and credentials.",
            ) from error
