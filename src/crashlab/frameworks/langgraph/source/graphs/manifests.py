"""Which graphs LangGraph's own server runs. It brings a checkpointer, and `langgraph.json` names them."""

import json
from os.path import normpath
from pathlib import Path

from crashlab.code.program import Program

from .graph import Graph


def manifests_above(graph: Graph) -> list[Path]:
    candidates = (folder / "langgraph.json" for folder in graph.builder.module.path.parents[:6])
    return [path for path in candidates if path.is_file()]


def is_served(program: Program, graph: Graph) -> bool:
    """Whether a manifest names the file that builds a graph, or a file that imports that one."""
    named = [ending for manifest in manifests_above(graph) for ending in _named_files(manifest)]
    modules = program.modules if named else ()
    entries = (module for module in modules if module.path.as_posix().endswith(tuple(named)))
    return any(graph.builder.module in program.imported_by(entry) for entry in entries)


def _named_files(manifest: Path) -> list[str]:
    """How the path ends, of each file that holds a served graph."""
    try:
        graphs = list(json.loads(manifest.read_bytes())["graphs"].values())
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return []
    endings = []
    for entry in graphs:
        source = str(entry.get("path") if isinstance(entry, dict) else entry).rpartition(":")[0]
        if source.endswith(".py"):
            endings.append(Path(normpath(manifest.parent / source)).as_posix())
        else:
            package = source.replace(".", "/")
            endings += [f"/{package}.py", f"/{package}/__init__.py"]
    return endings
