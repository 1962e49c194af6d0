"""Where a project begins."""

import tempfile
from pathlib import Path


def is_common_ground(folder: Path) -> bool:
    """Whether what lies in a folder belongs to no one project, as in the home folder."""
    return folder in (Path.home().resolve(), Path(tempfile.gettempdir()).resolve(), Path(folder.anchor))
