"""The report as one page that loads nothing and runs nothing."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from crashlab.model import Diagnosis, cleaned

from . import phrases as phrases
from .drawing import draw
from .escaping import code_spans, printable

if TYPE_CHECKING:
    import jinja2

_TEMPLATES = Path(__file__).parent / "templates"


def render_html(diagnoses: Sequence[Diagnosis]) -> str:
    title = cleaned(diagnoses[0].title) if len(diagnoses) == 1 else f"{len(diagnoses)} crashes"
    page = _templates().get_template("page.html")
    return page.render(title=title, fragments=map(html_fragment, diagnoses), stylesheet=stylesheet())


def html_fragment(diagnosis: Diagnosis) -> str:
    """One diagnosis as an `<article class="crashlab">`, for a page that has `stylesheet()`."""
    return _templates().get_template("diagnosis.html").render(diagnosis=cleaned(diagnosis))


@cache
def stylesheet() -> str:
    return (_TEMPLATES / "report.css").read_text(encoding="utf-8")


@cache
def _templates() -> "jinja2.Environment":
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    templates.globals.update(phrases=phrases, draw=draw, code_spans=code_spans)
    return templates
