"""Which indexes serve which package. Installing and listing releases both follow this one account."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from .pins import holds_here
from .urls import host_of, is_remote, local_path, same_place, without_secrets


@dataclass(frozen=True)
class Index:
    url: str
    """A URL without credentials, or an absolute path."""
    login: tuple[str, str] | None = field(default=None, repr=False, compare=False)
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """The rest of its table in uv's settings, such as `format` and `authenticate`."""

    @property
    def flat(self) -> bool:
        """Whether it is one page or folder of files, as for `--find-links`."""
        return self.options.get("format") == "flat"

    @property
    def label(self) -> str:
        """For a report. Some services put the token in the path."""
        return host_of(self.url) if is_remote(self.url) else self.url

    def is_among(self, indexes: Iterable["Index"]) -> bool:
        return any(same_place(self.url, other.url) for other in indexes)


class Tie(NamedTuple):
    """That a package comes from this index and no other, wherever one of the markers holds."""

    to: Index
    markers: tuple[str, ...] = ()


@dataclass(frozen=True)
class IndexSettings:
    searched: tuple[Index, ...] = ()
    """For a package without a tie, in order."""
    general: Index | None = None
    """The one of those that serves whatever the others lack: the public index, or its mirror."""
    links: tuple[Index, ...] = ()
    ties: Mapping[str, tuple[Tie, ...]] = field(default_factory=dict)
    own: frozenset[str] = frozenset()
    """The user's own packages. No index is asked for them."""
    located: frozenset[str] = frozenset()
    """The packages that come from an archive or a repository."""
    options: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """The other settings for uv, as in uv.toml."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """What uv takes only from its environment: the paths of certificates."""

    @property
    def first_index_only(self) -> bool:
        """Whether the search ends at the first index that has a package, as uv's does and pip's does not."""
        return bool(self.options.get("index-strategy", "first-index") == "first-index")

    @property
    def indexes(self) -> list[Index]:
        """Every one that is named, once."""
        tied = (tie.to for ties in self.ties.values() for tie in ties)
        return [*dict.fromkeys((*self.searched, *tied, *self.links))]

    def tie(self, package: str, python: str | None = None) -> Index | None:
        return next((tie.to for tie in self.ties.get(package, ()) if holds_here(tie.markers, python)), None)

    def serving(self, package: str, python: str | None = None) -> list[Index]:
        """All that may be asked for a package, in order. None, if it does not come from an index."""
        if package in self.own or package in self.located:
            return []
        tied = self.tie(package, python)
        return [tied] if tied else [*self.searched, *self.links]

    def extended(self, other: "IndexSettings", public: str) -> "IndexSettings":
        """With the indexes and ties that another version of the project's files adds."""

        def added(indexes: Iterable[Index]) -> list[Index]:
            new = (index for index in indexes if not index.is_among(self.indexes))
            return [index for index in new if is_remote(index.url) or local_path(index.url).exists()]

        # A copy that lacks our settings falls back on the public index, which must not come before ours.
        extra = added(index for index in other.searched if index.url != public)
        return replace(
            self,
            searched=(*extra, *self.searched),
            links=(*self.links, *added(other.links)),
            ties={**self.ties, **other.ties},
            own=self.own | other.own,
        )

    def without_secrets(self, text: str) -> str:
        text = without_secrets(text)
        for index in sorted(self.indexes, key=lambda index: -len(index.url)):
            if is_remote(index.url):
                text = text.replace(without_secrets(index.url).rstrip("/"), index.label)
        return text
