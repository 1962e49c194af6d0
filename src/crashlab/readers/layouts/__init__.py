"""Other tools' layouts, each rewritten into CPython's so that one parser reads them all."""

from . import condensed, debugger, faulthandler, fragments, ipython, pytest, rendered, rich


def as_cpython(lines: list[str]) -> list[str]:
    text = "\n".join(lines)
    for layout in (rich, faulthandler, debugger, fragments, rendered, ipython, pytest, condensed):
        if layout.may_be_in(text):
            lines = layout.rewrite(lines)
    return lines
