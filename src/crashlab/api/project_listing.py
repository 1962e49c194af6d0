"""The files that a diagnosis with a project depends on."""

from pathlib import Path

from crashlab.code.python_files import python_files

_DECLARATIONS = ("*.toml", "*.lock", "*.txt", "requirements/*.txt", "langgraph.json", ".python-version")


def project_files(folder: Path) -> list[Path]:
    """The code under an absolute folder, and the files that declare what it runs on."""
    declarations = [file for pattern in _DECLARATIONS for file in folder.glob(pattern)]
    return sorted(file for file in (*python_files(folder, (), folder, []), *declarations) if file.is_file())
