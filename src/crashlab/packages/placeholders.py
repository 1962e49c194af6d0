"""Wheels that take a package's place while uv resolves, so that no index is asked for its name."""

import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

from .cache import cache_folder, digest


@dataclass(frozen=True)
class Placeholder:
    """It is never installed. Given a release's version and metadata, it brings what that requires."""

    name: str
    pin: str | None = None
    metadata: str | None = None

    def requirement(self) -> str:
        version = self.pin or "0"
        stem = f"{self.name.replace('-', '_')}-{version}"
        wheel = cache_folder("placeholders") / digest(self) / f"{stem}-py3-none-any.whl"
        if not wheel.exists():
            wheel.parent.mkdir(exist_ok=True)
            metadata = self.metadata or f"Metadata-Version: 2.1\nName: {self.name}\nVersion: {version}\n"
            with tempfile.TemporaryDirectory(dir=wheel.parent) as scratch:
                draft = Path(scratch, wheel.name)
                with zipfile.ZipFile(draft, "w") as archive:
                    archive.writestr(f"{stem}.dist-info/METADATA", metadata)
                draft.replace(wheel)
        return f"{self.name} @ {wheel.as_uri()}"
