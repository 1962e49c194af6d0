"""Building and signing a feed: a TUF repository with consistent snapshots and one target."""

import time
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from tuf.api.exceptions import RepositoryError
from tuf.api.metadata import Metadata, MetaFile, Snapshot, TargetFile, Targets, Timestamp  # type: ignore[attr-defined]

from crashlab.model import InputError, cleaned
from crashlab.storage import Caching, open_destination

from .bundle import TARGET, Bundle
from .keys import Keys, in_days
from .updating import LARGEST_BUNDLE

_Role = TypeVar("_Role", Snapshot, Targets, Timestamp)
_TARGETS_DAYS = 365


class Publication(Struct, frozen=True):
    rules: int | None
    """None when the feed was only signed again."""
    root: Path
    """The file for subscribers to pin."""
    created_keys: bool
    expiries: dict[str, datetime]


class Publisher:
    def __init__(self, address: str, keys: Path) -> None:
        if "://" not in address and keys.resolve().is_relative_to(Path(address).expanduser().resolve()):
            raise InputError(
                f"The keys in {keys} would be published with the feed.", "Keep --keys outside its folder."
            )
        self._address = cleaned(address)
        self._destination = open_destination(address)
        self._keys = Keys(keys)

    def publish(self, bundle: Bundle, *, days: float, rotate: Sequence[str] = ()) -> Publication:
        content = msgspec.json.encode(bundle)
        if len(content) > LARGEST_BUNDLE:
            raise InputError(
                f"The rules take {len(content):,} bytes. Subscribers refuse more than {LARGEST_BUNDLE:,}.",
                "Publish fewer or smaller rules.",
            )
        self._check_ownership()
        created = not self._keys.roots()
        if created:
            self._keys.create()
        for name in rotate:
            self._keys.rotate(name)

        version = self._next_version()
        target = TargetFile.from_data(TARGET, content, ["sha256"])
        targets = Targets(version, expires=in_days(max(days, _TARGETS_DAYS)), targets={TARGET: target})
        signed = self._signed(targets, "targets")
        files = {
            f"targets/{target.hashes['sha256']}.{TARGET}": content,
            f"metadata/{version}.targets.json": signed,
        }
        expiries = self._release(files, targets, signed, version, days)
        return Publication(len(bundle.built_in | bundle.added), self._pin(), created, expiries)

    def resign(self, *, days: float) -> Publication:
        """Vouch again for the rules that are there. Needs only the timestamp key."""
        if not self._keys.roots():
            raise InputError(f"There are no keys in {self._keys.folder}.", "Give --keys the feed's folder.")
        self._check_ownership()
        timestamp, _ = self._verified(Timestamp, "timestamp.json")
        snapshot, _ = self._verified(Snapshot, "snapshot.json", timestamp.snapshot_meta)
        targets, signed = self._verified(Targets, "targets.json", snapshot.meta["targets.json"])
        if targets.is_expired():
            raise InputError("The signature on the rules has expired.", "Publish again, without --resign.")
        expiries = self._release({}, targets, signed, self._next_version(), days)
        return Publication(None, self._pin(), False, expiries)

    def _release(
        self, files: dict[str, bytes], targets: Targets, signed_targets: bytes, version: int, days: float
    ) -> dict[str, datetime]:
        root = self._keys.root()
        if root.is_expired():
            raise InputError("The feed's root has expired.", "Publish with --rotate root.")
        expires = in_days(days)
        described = MetaFile.from_data(targets.version, signed_targets, ["sha256"])
        snapshot = Snapshot(version, expires=expires, meta={"targets.json": described})
        signed = self._signed(snapshot, "timestamp")
        timestamp = Timestamp(
            version, expires=expires, snapshot_meta=MetaFile.from_data(version, signed, ["sha256"])
        )
        # A new root voids what the old keys signed, so it comes just before the timestamp that mends that.
        roots = {f"metadata/{n}.root.json": each for n, each in enumerate(self._keys.roots(), 1)}
        signed_timestamp = self._signed(timestamp, "timestamp")
        for name, content in {**files, f"metadata/{version}.snapshot.json": signed, **roots}.items():
            self._destination.write(name, content, Caching.FOREVER)
        # The only file that ever changes, and the last: subscribers see the old feed or the new one, whole.
        self._destination.write("metadata/timestamp.json", signed_timestamp, Caching.NEVER)
        return {"timestamp": expires, "targets": targets.expires, "root": root.expires}

    def _check_ownership(self) -> None:
        roots = self._keys.roots()
        first = self._destination.read("metadata/1.root.json")
        if first is not None and [first] != roots[:1]:
            raise InputError(
                f"{self._address} holds a feed that was not made with the keys in {self._keys.folder}.",
                "Give --keys that feed's folder, or publish somewhere else.",
            )
        if self._destination.read(f"metadata/{len(roots) + 1}.root.json") is not None:
            raise InputError(
                f"The feed's keys were rotated after {self._keys.folder} was copied.",
                "Copy the current key folder.",
            )

    def _next_version(self) -> int:
        """The time, so that versions rise even where the feed is built afresh for each deployment.

        What a replaced timestamp key signed does not count, since a thief may have run the versions up.
        Subscribers forget those too.
        """
        try:
            previous = self._verified(Timestamp, "timestamp.json")[0].version
        except InputError:
            previous = 0
        version = max(previous + 1, int(time.time()))
        # Caches may keep these files for good, so no name is used twice.
        while self._destination.read(f"metadata/{version}.snapshot.json") is not None:
            version += 1
        return version

    def _verified(
        self, kind: type[_Role], name: str, described: MetaFile | None = None
    ) -> tuple[_Role, bytes]:
        """Metadata from the destination, where whoever can write may have changed it or put an older one."""
        if described:
            name = f"{described.version}.{name}"
        content = self._destination.read(f"metadata/{name}") or b""
        try:
            if described:
                described.verify_length_and_hashes(content)
            metadata = Metadata[Any].from_bytes(content)
            self._keys.root().verify_delegate(kind.type, metadata.signed_bytes, metadata.signatures)
            if isinstance(metadata.signed, kind):
                return metadata.signed, content
        except RepositoryError:
            pass
        raise InputError(
            f"{self._address} has no metadata/{name} signed with these keys.",
            "Publish again, without --resign.",
        )

    def _signed(self, role: Snapshot | Targets | Timestamp, key: str) -> bytes:
        metadata = Metadata[Any](role)
        metadata.sign(self._keys.signer(key))
        return metadata.to_bytes()

    def _pin(self) -> Path:
        return self._keys.folder / f"{len(self._keys.roots())}.root.json"
