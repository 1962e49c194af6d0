"""A release that has no wheel, laid out as its wheel would be. Nothing of it is built, run or written out."""

import io
import posixpath
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO

from .indexes import Unavailable

LARGEST_ARCHIVE = 16 << 20
_MOST_UNPACKED = 128 << 20
_MOST_MEMBERS = 50_000
_KEPT = re.compile(r"\.pyi?$|/PKG-INFO$|\.egg-info/requires\.txt$")
_BESIDE_THE_PACKAGE = re.compile(r"(tests?|docs?|examples?|scripts|benchmarks?)/|(setup|conftest)\.py")


def as_wheel(filename: str, archive: bytes) -> bytes:
    """Its modules under the paths that they are imported by, and its metadata.

    They are stored uncompressed, so that each has the same offset whichever zlib this is.
    """
    try:
        files = dict(_kept_files(filename, archive))
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
        raise Unavailable(f"{filename} is damaged") from error
    requires = min((path for path in files if path.endswith("requires.txt")), key=len, default="")
    root = _import_root(files)
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as packed:
        for path, content in files.items():
            module = path.removeprefix(root)
            if path.startswith(root) and not _BESIDE_THE_PACKAGE.match(module):
                packed.writestr(zipfile.ZipInfo(module), content)
        metadata = _requirements(files.get(requires, b"")) + files.get("PKG-INFO", b"")
        packed.writestr(zipfile.ZipInfo("archive.dist-info/METADATA"), metadata)
    return wheel.getvalue()


def _kept_files(filename: str, archive: bytes) -> Iterator[tuple[str, bytes]]:
    """By their paths below the folder that holds them all."""
    unpacked = 0
    for count, (name, size, stream) in enumerate(_members(filename, archive)):
        unpacked += size
        if unpacked > _MOST_UNPACKED or count > _MOST_MEMBERS:
            raise Unavailable(f"{filename} is too large to unpack")
        if stream and _KEPT.search(name):
            yield posixpath.normpath(name).partition("/")[2], stream.read(size)


def _members(filename: str, archive: bytes) -> Iterator[tuple[str, int, IO[bytes] | None]]:
    if filename.endswith(".zip"):
        with zipfile.ZipFile(io.BytesIO(archive)) as zipped:
            for each in zipped.infolist():
                with zipped.open(each) as stream:
                    yield each.filename, each.file_size, stream
    else:
        with tarfile.open(fileobj=io.BytesIO(archive), mode="r|gz") as tarred:
            for member in tarred:
                yield member.name, member.size, tarred.extractfile(member) if member.isfile() else None


def _import_root(files: dict[str, bytes]) -> str:
    """Setuptools leaves its `.egg-info` beside the packages. Other tools look in `src`, or at the top."""
    marked = (re.match(r"(.*/|)[^/]+\.egg-info/", path) for path in files)
    if roots := [found[1] for found in marked if found]:
        root = min(roots, key=len)
        if any(re.fullmatch(rf"{re.escape(root)}\w+/__init__\.py", path) for path in files):
            return root
    return "src/" if any(path.startswith("src/") for path in files) else ""


def _requirements(requires: bytes) -> bytes:
    """Older setuptools leave them out of the metadata, and list them in sections such as `[extra:marker]`."""
    lines, marker = [], ""
    for line in filter(None, requires.decode(errors="replace").splitlines()):
        if line.startswith("["):
            extra, _, condition = line.strip("[]").partition(":")
            marker = f'; extra == "{extra}"' if extra else f"; {condition}"
        else:
            lines.append(f"Requires-Dist: {line}{marker}\n")
    return "".join(lines).encode()
