"""Taking a feed from its URL. Nothing replaces the installed rules before every check has passed."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit
from urllib.request import url2pathname

import httpx
from tuf.api import exceptions
from tuf.ngclient.fetcher import FetcherInterface
from tuf.ngclient.updater import Updater

from crashlab.model import InputError, cleaned
from crashlab.storage import exclusively, open_destination
from crashlab.version import __version__

from .bundle import TARGET, Bundle, decode, select
from .installed import Source, install

_LARGEST_BUNDLE = 20_000_000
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
            with httpx.stream("GET", url, headers=headers, timeout=30) as response:
                if response.status_code != 200:
                    moved = f", moved to {response.headers['location']}" if response.next_request else ""
                    status = response.status_code
                    raise exceptions.DownloadHTTPError(f"{status} for {response.url.path}{moved}", status)
                yield from response.iter_bytes()
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise exceptions.DownloadError(str(error) or type(error).__name__) from error


class _StoreFetcher(FetcherInterface):
    """A feed in a folder or a private bucket."""

    def __init__(self, url: str) -> None:
        self._prefix = f"{url}/"
        self._store = open_destination(url2pathname(urlsplit(url).path) if url.startswith("file:") else url)

    def _fetch(self, url: str) -> Iterator[bytes]:
        name = url.removeprefix(self._prefix)
        if (content := self._store.read(name)) is None:
            raise exceptions.DownloadHTTPError(f"there is no {name}", 404)
        yield content


def update(folder: Path, source: Source) -> None:
    """Install the feed in `folder`, or raise InputError and leave the installed one as it is."""
    refused = f"The feed at {cleaned(source.url)} was refused"
    kept = "The rules in force are unchanged."
    try:
        # tuf's cache of trusted metadata is for one updater at a time.
        with exclusively(folder / "lock"):
            bundle = decode(_download(_updater(folder / "trusted", source)), Bundle, TARGET)
            select(bundle)
            install(folder, source, bundle)
    except (exceptions.RepositoryError, exceptions.DownloadError) as error:
        _, reason, next_step = next(refusal for refusal in _REFUSALS if isinstance(error, refusal[0]))
        raise InputError(f"{refused}: {reason} ({cleaned(str(error))}). {kept}", next_step) from error
    except InputError as error:
        raise InputError(f"{refused}. {error.reason} {kept}", error.next_step) from error
    except OSError as error:
        raise InputError(f"Cannot keep the feed in {folder}: {error}.", "Check CRASHLAB_DATA.") from error


def _updater(trusted: Path, source: Source) -> Updater:
    url = source.url.rstrip("/")
    fetcher = _WebFetcher() if url.startswith(("http://", "https://")) else _StoreFetcher(url)
    trusted.mkdir(exist_ok=True)
    try:
        return Updater(
            str(trusted),
            f"{url}/metadata/",
            target_base_url=f"{url}/targets/",
            fetcher=fetcher,
            bootstrap=source.root.encode(),
        )
    except exceptions.RepositoryError as error:
        raise InputError(
            "The pinned root is not a signed TUF root.", "Pin the N.root.json that its publisher gave you."
        ) from error


def _download(updater: Updater) -> bytes:
    target = updater.get_targetinfo(TARGET)
    if target is None or target.length > _LARGEST_BUNDLE:
        raise exceptions.RepositoryError(f"it has no {TARGET} of at most {_LARGEST_BUNDLE:,} bytes")
    with TemporaryDirectory() as scratch:
        return Path(updater.download_target(target, f"{scratch}/{TARGET}")).read_bytes()
