"""Choosing indexes as the user's own uv, pip or Poetry would."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from crashlab.model import InputError, canonical_name

from .declarations import Declarations, IndexSource
from .index_settings import Index, IndexSettings, Tie
from .lock_files import Locked
from .pins import holds_here
from .poetry import poetry_login
from .tool_settings import Settings, merged, uv_variable_settings
from .urls import is_remote, local_path, login_in, without_login
from .uv import public_index_url

_FLAT = {"format": "flat"}
_INDEX_OPTIONS = ("format", "authenticate", "ignore-error-codes", "cache-control", "exclude-newer")
# What bears on how packages are reached, chosen and built. The rest could send an installation elsewhere.
_PASSED_ON = re.compile(
    r"no-index|index-strategy|keyring-provider|offline|allow-insecure-host|native-tls|system-certs|tls-ca-store"
    r"|(https?|no)-proxy|(exclude-newer|prerelease|config-settings|no-build|no-build-isolation)(-package)?"
    r"|resolution|dependency-metadata|(exclude|build-constraint|extra-build)-dependencies"
    r"|extra-build-variables|torch-backend|preview(-features)?"
)


def choose_indexes(declared: Declarations, installed: Mapping[str, str] | None = None) -> IndexSettings:
    """`installed` gives the versions that are in use, which decide between a lock's entries for a package."""
    variables = uv_variable_settings(declared.folder, declared.uv_settings.get("index", []))
    settings = _as_uv_or_pip(declared, variables)
    if declared.poetry_indexes:
        settings = _as_poetry(declared.poetry_indexes, settings)
    located = [each for each in (*declared.requirements, *declared.located, *declared.overrides) if each.url]
    names = {canonical_name(each.name) for each in located if holds_here(_markers(each.marker), None)}
    names |= {each.name for each in declared.locked if each.url and holds_here(each.markers, None)}
    return replace(
        settings,
        ties=_ties(declared, settings, variables, installed or {}),
        own=frozenset(declared.own),
        located=frozenset(names),
    )


def _markers(marker: object) -> tuple[str, ...]:
    return (str(marker),) if marker else ()


def _as_uv_or_pip(declared: Declarations, variables: Settings) -> IndexSettings:
    """uv's settings lead. pip's count where uv's say nothing, or where the user may well install with pip."""
    uv, file, pip = [variables, declared.uv_settings], declared.file_settings, declared.pip_settings
    named = [table for table in _index_tables(uv) if table.get("default") or not table.get("explicit")]
    uv_names_any = bool(named) or any(layer.get("find-links") or layer.get("no-index") for layer in uv)
    if declared.for_uv:
        file_names_any = bool(_index_tables([file]) or file.get("no-index"))
        return _as_uv([*uv, file]) if uv_names_any or file_names_any else _as_pip(file, pip, uv)
    if declared.installed_by_pip and (_index_tables([pip]) or pip.get("no-index")):
        return _as_pip(file, pip, [])
    # Whichever tool reads it, a file that names its index was written to have no other.
    if not uv_names_any or file.get("index-url") or file.get("no-index"):
        return _as_pip(file, pip, uv)
    if any(table.get("default") for table in named):
        return _as_uv([*uv, file])
    return _as_uv([*uv, file, pip])


def _as_uv(layers: list[Settings]) -> IndexSettings:
    tables = _index_tables(layers)
    default = next((table for table in tables if table.get("default")), None) or {"url": public_index_url()}
    general = None if default.get("explicit") else _index(default)
    extra = [_index(table) for table in tables if not table.get("default") and not table.get("explicit")]
    return _settings([*extra, general] if general else extra, general, merged(*layers))


def _as_pip(file: Settings, pip: Settings, uv: list[Settings]) -> IndexSettings:
    if "index-url" in file:
        pip = {name: value for name, value in pip.items() if name != "extra-index-url"}
    both = merged(file, pip)
    general = _index({"url": both.get("index-url") or public_index_url()})
    extra = [_index({"url": url}) for url in both.get("extra-index-url", ())]
    # pip takes the best release from any index, and of two with one version that on the later index. uv
    # takes the earlier, and gives up a version if its wheels there do not fit. A folder's wheels are seldom
    # for every Python, so it comes last.
    remote = [index for index in reversed(extra) if is_remote(index.url)]
    strategy = {"index-strategy": "unsafe-best-match"} if extra else {}
    return _settings([*remote, general, *extra], general, merged(*uv, both, strategy))


def _as_poetry(tables: list[Settings], machine: IndexSettings) -> IndexSettings:
    """Poetry goes on to the next source if one has no release that fits."""
    indexes = [_source_index(table, machine) for table in tables if not table["explicit"]]
    searched = tuple(filter(None, indexes))
    return replace(
        machine,
        searched=searched,
        general=machine.general if machine.general in searched else None,
        links=(),
        options={**machine.options, "index-strategy": "unsafe-first-match"},
    )


def _settings(searched: list[Index], general: Index | None, given: Settings) -> IndexSettings:
    options = {name: value for name, value in given.items() if _PASSED_ON.fullmatch(name)}
    if scoped := [each for each in given.get("override-dependencies", ()) if isinstance(each, dict)]:
        options["override-dependencies"] = scoped
    certificates = {"SSL_CERT_FILE": given.get("cert"), "SSL_CLIENT_CERT": given.get("client-cert")}
    if given.get("no-index"):
        searched, general = [], None
    return IndexSettings(
        searched=tuple(index for n, index in enumerate(searched) if not index.is_among(searched[:n])),
        general=general,
        links=tuple(dict.fromkeys(_index({"url": url, **_FLAT}) for url in given.get("find-links", ()))),
        options=options,
        variables={name: path for name, path in certificates.items() if path and name not in os.environ},
    )


def _index_tables(layers: list[Settings]) -> list[Settings]:
    """In uv's order. Of two with one name, the first counts."""
    tables: list[Settings] = []
    for layer in layers:
        tables += layer.get("index", ())
        tables += [{"url": url} for url in layer.get("extra-index-url", ())]
        tables += [{"url": layer["index-url"], "default": True}] if layer.get("index-url") else []
    by_name: dict[object, Settings] = {}
    for number, table in enumerate(tables):
        by_name.setdefault(table.get("name") or number, table)
    return list(by_name.values())


def _index(table: Settings) -> Index:
    login = login_in(table["url"])
    if name := table.get("name"):
        prefix = f"UV_INDEX_{re.sub(r'[^A-Z0-9]', '_', name.upper())}"
        named = os.environ.get(f"{prefix}_USERNAME", ""), os.environ.get(f"{prefix}_PASSWORD", "")
        login = named if any(named) else login or poetry_login(name)
    options = {key: table[key] for key in _INDEX_OPTIONS if key in table}
    return Index(without_login(table["url"]), login, options)


def _source_index(table: Settings, settings: IndexSettings) -> Index | None:
    """Poetry names the public index without a URL. This machine may have a mirror of it."""
    return _index(table) if table["url"] else settings.general or next(iter(settings.searched), None)


def _ties(
    declared: Declarations, settings: IndexSettings, variables: Settings, installed: Mapping[str, str]
) -> dict[str, tuple[Tie, ...]]:
    """`[tool.uv.sources]` comes before the lock, since uv would lock again."""
    if settings.options.get("no-index"):
        return {}
    ties: dict[str, list[Tie]] = {}
    locked: dict[str, list[Locked]] = {}
    for entry in declared.locked:
        locked.setdefault(entry.name, []).append(entry)
    for source in declared.index_sources:
        # Nothing says which extras are in use. The lock and what is installed may.
        if source.optional and source.package in locked:
            continue
        if index := _source_index(_table_named(source, declared, variables), settings):
            ties.setdefault(source.package, []).append(Tie(index, source.markers))
    tables = _index_tables([variables, declared.uv_settings, declared.file_settings, declared.pip_settings])
    tables += [table for source in declared.index_sources for table in source.defined]
    known = [*settings.searched, *settings.links]
    known += [_index(table) for table in (*tables, *declared.poetry_indexes) if table["url"]]
    for package, entries in locked.items():
        in_use = [entry for entry in entries if entry.version == installed.get(package)] or entries
        ties.setdefault(package, []).extend(_locked_ties(in_use, known, settings))
    return {package: tuple(found) for package, found in ties.items() if found}


def _table_named(source: IndexSource, declared: Declarations, variables: Settings) -> Settings:
    for table in (*variables.get("index", ()), *source.defined, *declared.uv_settings.get("index", ())):
        if table.get("name") == source.index_name:
            return dict(table)
    if source.index_name == "pypi" and not declared.for_uv:
        return {"url": None}
    raise InputError(
        f"{source.package} is to come from the index '{source.index_name}', which is not defined.",
        "Define that index beside the source. crashlab will not look for the package elsewhere.",
    )


def _locked_ties(entries: list[Locked], known: list[Index], settings: IndexSettings) -> Iterator[Tie]:
    for entry in entries:
        if entry.registry is None:
            continue
        recorded, public = _index({"url": entry.registry}), Index(public_index_url())
        configured = next((index for index in known if index.is_among([recorded])), None)
        if recorded.is_among([public]):
            continue
        # The settings have moved to other indexes of the user's choice, and uv would lock again on those.
        if configured is None and settings.searched and not public.is_among(settings.searched):
            continue
        if not is_remote(recorded.url) and any(local_path(recorded.url).glob("*.whl")):
            recorded = replace(recorded, options=_FLAT)
        yield Tie(configured or recorded, entry.markers if len(entries) > 1 else ())
