"""What a pyproject.toml says of a project's packages, whether it was written for uv, pip or Poetry."""

import os
from pathlib import Path
from typing import Any

from crashlab.model import canonical_name

from .config_files import as_list, table
from .poetry import poetry_indexes, poetry_requirements
from .tool_settings import Settings, checked, is_true, merged
from .urls import repository_url, within


def project_name(document: dict[str, Any]) -> str | None:
    name = table(document, "project").get("name") or table(document, "tool", "poetry").get("name")
    return canonical_name(str(name)) if name else None


def lists_its_dependencies(document: dict[str, Any]) -> bool:
    """Whether the dependencies can be known without building the package."""
    if table(document, "tool", "poetry") or table(document, "tool", "setuptools", "dynamic", "dependencies"):
        return True
    return "project" in document and "dependencies" not in as_list(table(document, "project").get("dynamic"))


def dependencies_of(document: dict[str, Any], extras: frozenset[str]) -> object:
    project = table(document, "project")
    listed = project.get("dependencies") or poetry_requirements(table(document, "tool", "poetry"), extras)
    if not isinstance(listed, list):
        return listed
    wanted = set(map(canonical_name, extras))
    optional = table(project, "optional-dependencies").items()
    return [*listed, *(text for name, texts in optional if canonical_name(name) in wanted for text in texts)]


def default_groups(document: dict[str, Any]) -> list[str]:
    """What `uv run` installs besides the dependencies."""
    uv = table(document, "tool", "uv")
    groups = merged(table(document, "dependency-groups"), {"dev": as_list(uv.get("dev-dependencies"))})
    default = uv.get("default-groups", ["dev"])
    names = list(groups) if default == "all" else [*as_list(default)]
    requirements = []
    for name in names:
        for entry in as_list(groups.get(name)):
            if not isinstance(entry, dict):
                requirements.append(str(entry))
            elif entry.get("include-group") not in names:
                names.append(entry.get("include-group"))
    return requirements


def uv_sources(document: dict[str, Any]) -> dict[str, Any]:
    if is_true(os.environ.get("UV_NO_SOURCES")):
        return {}
    return table(document, "tool", "uv", "sources")


def indexes_defined_in(document: dict[str, Any], folder: Path) -> list[Settings]:
    indexes = {"index": table(document, "tool", "uv").get("index", [])}
    defined = checked(indexes, folder, f"[tool.uv] in {folder}")["index"]
    return [*defined, *poetry_indexes(table(document, "tool", "poetry"))]


def source_url(source: dict[str, Any], folder: Path) -> str | None:
    if "git" in source:
        revision = source.get("rev") or source.get("tag") or source.get("branch")
        return repository_url(str(source["git"]), revision, source.get("subdirectory"))
    if "url" in source:
        return within(str(source["url"]), source.get("subdirectory"))
    if "path" in source and (folder / str(source["path"])).is_file():
        return (folder / str(source["path"])).resolve().as_uri()
    return None
