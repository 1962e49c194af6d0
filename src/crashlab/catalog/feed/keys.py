"""A publisher's folder of private keys, with every root that they have signed."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from securesystemslib.signer import CryptoSigner  # type: ignore[attr-defined]
from tuf.api.exceptions import RepositoryError
from tuf.api.metadata import Metadata, Root  # type: ignore[attr-defined]

from crashlab.model import InputError
from crashlab.storage import write_atomically

# Snapshot and timestamp are renewed together, by the same unattended job, so they share a key.
_ROLES_OF_KEY = {"root": ("root",), "targets": ("targets",), "timestamp": ("snapshot", "timestamp")}
_ROOT_DAYS = 5 * 365


def in_days(days: float) -> datetime:
    return (datetime.now(timezone.utc) + timedelta(days=days)).replace(microsecond=0)


class Keys:
    """Key files are named after their ids, so that an interrupted rotation never overwrites one in use."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._passphrase = os.environ.get("CRASHLAB_KEY_PASSPHRASE", "").encode() or None

    def roots(self) -> list[bytes]:
        """Every root so far, oldest first. Empty before `create`."""
        roots: list[bytes] = []
        with self._explained():
            while (path := self.folder / f"{len(roots) + 1}.root.json").exists():
                roots.append(path.read_bytes())
        return roots

    def root(self) -> Root:
        with self._explained():
            return Metadata[Root].from_bytes(self.roots()[-1]).signed

    def create(self) -> None:
        root = Root(expires=in_days(_ROOT_DAYS), consistent_snapshot=True)
        signers = {name: self._add_key(root, name) for name in _ROLES_OF_KEY}
        self._save(root, [signers["root"]])

    def rotate(self, name: str) -> None:
        """Replace a key in a new root, which subscribers accept because the old root key signs it."""
        root, signers = self.root(), [self.signer("root")]
        for role in _ROLES_OF_KEY[name]:
            for keyid in list(root.roles[role].keyids):
                root.revoke_key(keyid, role)
        replacement = self._add_key(root, name)
        root.version, root.expires = root.version + 1, in_days(_ROOT_DAYS)
        self._save(root, [*signers, replacement] if name == "root" else signers)

    def signer(self, name: str) -> CryptoSigner:
        path = self._key_path(name, self.root().roles[name].keyids[0])
        if not path.exists():
            raise InputError(f"The {name} key {path} is missing.", "Put it there for this command.")
        with self._explained():
            pem = path.read_bytes()
        try:
            key = serialization.load_pem_private_key(pem, self._passphrase if b"ENCRYPTED" in pem else None)
            signer = CryptoSigner(key)
        except (ValueError, TypeError) as error:
            raise InputError(
                f"Cannot unlock the key {path}.", "Check CRASHLAB_KEY_PASSPHRASE, or restore the file."
            ) from error
        if self._key_path(name, signer.public_key.keyid) != path:
            raise InputError(f"{path} holds another key.", "Restore the file.")
        return signer

    def _add_key(self, root: Root, name: str) -> CryptoSigner:
        key = Ed25519PrivateKey.generate()
        signer = CryptoSigner(key)
        lock = serialization.BestAvailableEncryption(self._passphrase) if self._passphrase else None
        pem = key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            lock or serialization.NoEncryption(),
        )
        with self._explained():
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(self._key_path(name, signer.public_key.keyid), pem, 0o600)
        for role in _ROLES_OF_KEY[name]:
            root.add_key(signer.public_key, role)
        return signer

    def _save(self, root: Root, signers: list[CryptoSigner]) -> None:
        metadata = Metadata(root)
        for signer in signers:
            metadata.sign(signer, append=True)
        with self._explained():
            write_atomically(self.folder / f"{root.version}.root.json", metadata.to_bytes())

    def _key_path(self, name: str, keyid: str) -> Path:
        return self.folder / f"{name}-{keyid[:12]}.pem"

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, RepositoryError) as error:
            raise InputError(
                f"Cannot use the keys in {self.folder}: {error}.", "Check --keys, or restore that folder."
            ) from error
