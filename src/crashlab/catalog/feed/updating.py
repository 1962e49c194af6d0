"""Taking a feed from its URL. Nothing replaces the installed rules before every check has passed."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit
from urllib.request import url2pathname

import httpx
from tuf.api import exceptions
from tuf.api.metadata import Metadata, Root  # type: ignore[attr-defined]
from tuf.ngclient.config import UpdaterConfig
from tuf.ngclient.fetcher import FetcherInterface
from tuf.ngclient.updater import Updater

from crashlab.model import InputError, cleaned
from crashlab.storage import AccessDenied, exclusively, open_destination
from crashlab.version import __version__

from .bundle import TARGET, Bundle, decode, select
from .installed import Source, install

LARGEST_BUNDLE = 20_000_000
# Each update starts from the pinned root, so tuf's limit of 256 would be one on a feed's whole life.
_MOST_ROOTS = 10_000
_RETRY_PAUSES = (0.5, 2)
_PASSING_FAULTS = (429, 500, 502, 503, 504)
_ALTERED = "it was altered, or is not signed under the pinned root"
# The first that fits is the reason given.
_REFUSALS = (
    (exceptions.ExpiredMetadataError, "it has expired", "Ask its publisher to re-sign it; check this clock."),
    (exceptions.BadVersionNumberError, "it was rolled back", "Check the mirror or cache in between."),
    (exceptions.UnsignedMetadataError, _ALTERED, "Check the URL and the root with its publisher."),
    (exceptions.LengthOrHashMismatchError, "it was altered", "Tell its publisher."),
    (exceptions.DownloadLengthMismatchError, "it was altered", "Tell its publisher."),
    (exceptions.DownloadError, "it cannot be fetched", "Check the URL and the network."),
    (exceptions.RepositoryError, "it is invalid", "Check the URL, or tell its publisher."),
)


class _WebFetcher(FetcherInterface):
    """In place of tuf's own, which would follow a redirect to a host that the user did not name."""

    def _fetch(self, url: str) -> Iterator[bytes]:
        headers = {"User-Agent": f"crashlab/{__version__}"}
        try:
            with (
                httpx.Client(headers=headers, timeout=30) as client,
                closing(_persist(client, url)) as response,
            ):
                if response.status_code != 200:
                    moved = f", moved to {response.headers['location']}" if response.next_request else ""
                    status = response.status_code
                    raise exceptions.DownloadHTTPError(f"{status} for {response.url.path}{moved}", status)
                yield from response.iter_bytes()
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise exceptions.DownloadError(str(error) or type(error).__name__) from error


def _persist(client: httpx.Client, url: str) -> httpx.Response:
    """The reply, with its body unread. Like tuf's own fetcher, this tries again after a passing fault."""
    request = client.build_request("GET", url)
    for pause in _RETRY_PAUSES:
        with suppress(httpx.NetworkError, httpx.RemoteProtocolError):
            response = client.send(request, stream=True)
            if response.status_code not in _PASSING_FAULTS:
                return response
            response.close()
        time.sleep(pause)
    return client.send(request, stream=True)


class _StoreFetcher(FetcherInterface):
    """A feed in a folder or a private bucket."""

    def __init__(self, url: str) -> None:
        self._prefix = f"{url}/"
        self._store = open_destination(url2pathname(urlsplit(url).path) if url.startswith("file:") else url)

    def _fetch(self, url: str) -> Iterator[bytes]:
        name = url.removeprefix(self._prefix)
        try:
            content = self._store.read(name)
        except AccessDenied as error:
            # tuf asks for the next root until there is none, and takes a 403 for that.
            raise exceptions.DownloadHTTPError(error.reason, 403) from error
        if content is None:
            raise exceptions.DownloadHTTPError(f"there is no {name}", 404)
        yield content


def update(folder: Path, source: Source) -> None:
    """Install the feed in `folder`, or raise InputError and leave the installed one as it is."""
    refused = f"The feed at {cleaned(source.url)} was refused"
    kept = "The rules in force are unchanged."
    try:
        # tuf's cache of trusted metadata is for one updater at a time.
        with exclusively(folder / "lock"):
            bundle = decode(_download(_updater(folder, source)), Bundle, TARGET)
            select(bundle)
            install(folder, source, bundle)
    except (exceptions.RepositoryError, exceptions.DownloadError) as error:
        _, reason, next_step = next(refusal for refusal in _REFUSALS if isinstance(error, refusal[0]))
        raise InputError(f"{refused}: {reason} ({cleaned(str(error))}). {kept}", next_step) from error
    except InputError as error:
        raise InputError(f"{refused}. {error.reason} {kept}", error.next_step) from error
    except OSError as error:
        raise InputError(f"Cannot keep the feed in {folder}: {error}.", "Check CRASHLAB_DATA.") from error


def _updater(folder: Path, source: Source) -> Updater:
    url = source.url.rstrip("/")
    fetcher = _WebFetcher() if url.startswith(("http://", "https://")) else _StoreFetcher(url)
    try:
        trusted = _trusted_folder(folder, source.root.encode())
        trusted.mkdir(exist_ok=True)
        return Updater(
            str(trusted),
            f"{url}/metadata/",
            target_base_url=f"{url}/targets/",
            fetcher=fetcher,
            config=UpdaterConfig(max_root_rotations=_MOST_ROOTS),
            bootstrap=source.root.encode(),
        )
    except exceptions.RepositoryError as error:
        raise InputError(
            "The pinned root is not a signed TUF root.", "Pin the N.root.json that its publisher gave you."
        ) from error


def _trusted_folder(folder: Path, pinned: bytes) -> Path:
    """Where tuf remembers this feed's newest versions and revoked keys, which another feed would overwrite.

    A feed is known by its chain of roots, since it may be at several addresses and be pinned by any root.
    """
    root = Metadata[Root].from_bytes(pinned)
    for known in sorted(folder.glob(f"trusted*/root_history/{root.signed.version}.root.json")):
        with suppress(exceptions.RepositoryError):
            if Metadata[Root].from_bytes(known.read_bytes()).signed == root.signed:
                return known.parent.parent
    return folder / f"trusted-{hashlib.sha256(root.signed_bytes).hexdigest()[:12]}"


def _download(updater: Updater) -> bytes:
    target = updater.get_targetinfo(TARGET)
    if target is None or target.length > LARGEST_BUNDLE:
        raise exceptions.RepositoryError(f"it has no {TARGET} of at most {LARGEST_BUNDLE:,} bytes")
    with TemporaryDirectory() as scratch:
        return Path(updater.download_target(target, f"{scratch}/{TARGET}")).read_bytes()
