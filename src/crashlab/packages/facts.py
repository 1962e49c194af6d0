"""The facts that this package finds."""

from crashlab.model import FactType

_SIDES = dict.fromkeys(("caller", "caller_release", "provider", "provider_release", "move"), str)

LIBRARY_LACKS_NAME = FactType(
    "stack.library-lacks-name",
    "traceback",
    "One library asks another for a module, name or argument that it lacks.",
    missing=str,
    **_SIDES,
)
APP_LACKS_NAME = FactType(
    "stack.app-lacks-name",
    "traceback",
    "The user's code asks a library for a module, name or argument that it lacks.",
    missing=str,
    provider=str,
    provider_release=str,
)
PACKAGE_INVOLVED = FactType(
    "stack.package-involved",
    "traceback",
    "A name or argument is missing, and the traceback shows that a package asks for it or should have it.",
)
OBJECT_LACKS_ATTRIBUTE = FactType(
    "stack.object-lacks-attribute",
    "traceback",
    "A library asks an object for an attribute that it lacks, and the app may have passed that object.",
    missing=str,
    kind=str,
    **_SIDES,
)
LIBRARY_FAILS_ON_IMPORT = FactType(
    "stack.library-fails-on-import",
    "traceback",
    "A library's top-level code fails inside another library, with none of the user's code below the import.",
    **_SIDES,
)
PACKAGE_MISSING = FactType(
    "stack.package-missing", "traceback", "A module of a known package cannot be found."
)
NAME_NEVER_RELEASED = FactType(
    "stack.name-never-released",
    "version",
    "None of the releases that were read has the missing name. Only with `--releases`.",
)
REQUIREMENT_UNMET = FactType(
    "source.requirement-unmet",
    "version",
    "The installed or locked release does not meet a requirement of the project, or of an installed "
    "package. Only in `check`.",
    requirer=str,
    requirement=str,
    package=str,
)
