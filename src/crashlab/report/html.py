"""The report as one page that loads nothing. Its only script is that of the copy button."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from crashlab.model import Diagnosis, cleaned

from . import phrases as phrases
from .drawing import draw
from .escaping import code_spans, printable
from .prompt import render_prompt

if TYPE_CHECKING:
    import jinja2

_TEMPLATES = Path(__file__).parent / "templates"


def render_html(diagnoses: Sequence[Diagnosis]) -> str:
    title = cleaned(diagnoses[0].title) if len(diagnoses) == 1 else f"{len(diagnoses)} crashes"
    page = _templates().get_template("page.html")
    fragments = map(html_fragment, diagnoses)
    return page.render(title=title, fragments=fragments, stylesheet=stylesheet(), policy=script_policy())


def html_fragment(diagnosis: Diagnosis, *, with_brief: bool = True) -> str:
    """One diagnosis as an `<article class="crashlab">`, for a page that has `stylesheet()`.

    The brief's copy button appears only if the page's content security policy has `script_policy()`.
    """
    brief = render_prompt([diagnosis]) if with_brief and diagnosis.findings else ""
    template = _templates().get_template("diagnosis.html")
    return template.render(diagnosis=cleaned(diagnosis), brief=brief, script=_script())


def script_policy() -> str:
    """The directive that lets the copy button's script run, and no other."""
    digest = base64.b64encode(hashlib.sha256(_script().encode()).digest()).decode()
    return f"script-src 'sha256-{digest}'"


@cache
def _script() -> str:
    return (_TEMPLATES / "copy.js").read_text(encoding="utf-8")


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
